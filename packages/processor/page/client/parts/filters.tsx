import { useState } from "preact/hooks";
import type { FiltersView } from "../../views.ts";
import { useApi } from "../api.ts";
import { DAY_MS, formatDate, formatTime, orNone } from "../format.ts";
import { go, here, Link, NO_FILTERS, pick, type Target, type ViewProps } from "../location.tsx";
import { isFiltered } from "./loaded.tsx";

const PERIODS = [
  { since: "1h", title: "Last hour" },
  { since: "6h", title: "Last 6 hours" },
  { since: "24h", title: "Last 24 hours" },
  { since: "7d", title: "Last 7 days" },
  { since: "30d", title: "Last 30 days" },
];

const LABELS = [
  ["tenant", "Tenant"],
  ["user", "User"],
  ["entryPoint", "Entry point"],
  ["serviceVersion", "Version"],
] as const;

/** Other runs start again at their first page. */
const narrow = (changes: Target) => go(here({ ...changes, page: undefined }));

export function Filters({ query, withClass }: ViewProps & { withClass?: boolean }) {
  const among = pick(query, ["since", "until", "clock", "class", "tenant"]);
  const { data } = useApi<FiltersView>("filters", { ...among, classes: withClass ? "1" : undefined });
  return (
    <search class="filters">
      <TimeFilter since={query.get("since") ?? undefined} until={query.get("until") ?? undefined} />
      {withClass && (
        <LabelFilter name="class" title="Task class" chosen={query.get("class")} {...data?.class} />
      )}
      {LABELS.map(([name, title]) => (
        <LabelFilter name={name} title={title} chosen={query.get(name)} {...data?.[name]} />
      ))}
      {isFiltered(query) && <Link to={here({ ...NO_FILTERS, page: undefined })}>Clear</Link>}
      {query.get("clock") === "end" && (
        <p class="notice info">
          <span>
            These runs ended in this period, as alerts count them.{" "}
            <Link to={here({ clock: undefined })}>Go by their start</Link>
          </span>
        </p>
      )}
      {data?.keptFrom !== undefined && (
        <p class="notice warn">
          This period starts before what is kept: retention has deleted the runs from before{" "}
          {formatTime(data.keptFrom)} UTC.
        </p>
      )}
    </search>
  );
}

/** In an address a month ends a period as it begins, and typed it is included. Either way the box shows the last day. */
function lastDay(text: string, monthsIncluded: number): string {
  const [, year, month] = /^(\d{4})-(0[1-9]|1[0-2])$/.exec(text) ?? [];
  return year ? formatDate(Date.UTC(Number(year), Number(month) - 1 + monthsIncluded) - DAY_MS) : text;
}

function TimeFilter({ since, until }: { since: string | undefined; until: string | undefined }) {
  const now = new Date();
  const month = (ahead: number) =>
    new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + ahead)).toISOString().slice(0, 7);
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

interface LabelFilterProps extends Partial<FiltersView["tenant"]> {
  name: string;
  title: string;
  chosen: string | null;
}

/** The list has the commonest values. Where there are more, any of them can be typed. */
function LabelFilter({ name, title, chosen, values = [], more }: LabelFilterProps) {
  const [typing, setTyping] = useState(false);
  const listed = [...new Set(chosen === null ? values : [chosen, ...values])];
  listed.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  function choose(value: string | undefined) {
    setTyping(false);
    narrow({ [name]: value });
  }
  if (typing) {
    return (
      <label>
        {title}
        <input
          ref={(input) => input?.focus()}
          placeholder="Its exact name"
          onChange={(event) => choose(event.currentTarget.value.trim() || undefined)}
          onBlur={() => setTyping(false)}
        />
      </label>
    );
  }
  return (
    <label>
      {title}
      <select
        value={chosen === null ? -1 : listed.indexOf(chosen)}
        onChange={({ currentTarget: { value } }) =>
          value === "other" ? setTyping(true) : choose(listed[Number(value)])
        }
      >
        <option value={-1}>All</option>
        {more && <option value="other">Type a name…</option>}
        {listed.map((value, at) => (
          <option value={at}>{orNone(value)}</option>
        ))}
      </select>
    </label>
  );
}
