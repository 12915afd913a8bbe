import { useState } from "preact/hooks";
import { monthStart } from "../../../store/questions/calendar.ts";
import { DAY_MS, formatDate } from "../format.ts";
import { narrow } from "../location.tsx";

const PERIODS = [
  { since: "1h", title: "Last hour" },
  { since: "6h", title: "Last 6 hours" },
  { since: "24h", title: "Last 24 hours" },
  { since: "7d", title: "Last 7 days" },
  { since: "30d", title: "Last 30 days" },
];

/**
 * The Until box shows a month such as `2027-01` as a date, so that the last day is plain. In an address that month is
 * left out, and typed into the box it is included.
 */
function lastDay(text: string, monthsIncluded: number): string {
  const [, year, month] = /^(\d{4})-(0[1-9]|1[0-2])$/.exec(text) ?? [];
  return year ? formatDate(Date.UTC(Number(year), Number(month) - 1 + monthsIncluded) - DAY_MS) : text;
}

export function TimeFilter({ since, until }: { since: string | undefined; until: string | undefined }) {
  const month = (later: number) => formatDate(monthStart(Date.now(), later)).slice(0, 7);
  const ranges: { title: string; since?: string; until?: string }[] = [
    { title: "All time" },
    ...PERIODS,
    { title: "This month", since: month(0) },
    { title: "Last month", since: month(-1), until: month(0) },
  ];
  const known = ranges.findIndex((range) => range.since === since && range.until === until);
  const [custom, setCustom] = useState(false);
  function choose(range: (typeof ranges)[number] | undefined) {
    setCustom(!range);
    if (range) narrow({ since: range.since, until: range.until, clock: undefined });
  }
  const bound = (title: string, name: string, value = "", read = (typed: string) => typed) => (
    <label>
      {title} (UTC)
      <input
        size={16}
        placeholder="YYYY-MM-DD hh:mm"
        key={value}
        defaultValue={value}
        onChange={(event) => narrow({ [name]: read(event.currentTarget.value.trim()) || undefined })}
      />
    </label>
  );
  return (
    <>
      <label>
        Time
        <select
          value={custom ? -1 : known}
          onChange={(event) => choose(ranges[Number(event.currentTarget.value)])}
        >
          {ranges.map(({ title }, at) => (
            <option value={at}>{title}</option>
          ))}
          <option value={-1}>Custom</option>
        </select>
      </label>
      {(custom || known < 0) && [
        bound("From", "since", since),
        bound("Until", "until", until && lastDay(until, 0), (typed) => lastDay(typed, 1)),
      ]}
    </>
  );
}
