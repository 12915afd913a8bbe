import { useState } from "preact/hooks";
import type { FiltersView } from "../../views.ts";
import { useApi } from "../api.ts";
import { DAY_MS, formatDate, formatTime, orNone } from "../format.ts";
import { go, here, Link, NO_FILTERS, pick, type ViewProps } from "../location.tsx";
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

export function Filters({ query }: ViewProps) {
  const { data } = useApi<FiltersView>("filters", pick(query, ["since", "until", "class"]));
  return (
    <search class="filters">
      <TimeFilter since={query.get("since") ?? undefined} until={query.get("until") ?? undefined} />
      {LABELS.map(([name, title]) => (
        <LabelFilter name={name} title={title} chosen={query.get(name)} {...data?.[name]} />
      ))}
      {isFiltered(query) && <Link to={here(NO_FILTERS)}>Clear</Link>}
      {data?.keptFrom !== undefined && (
        <p class="notice warn">
          This period starts before what is kept: retention has deleted the runs from before{" "}
          {formatTime(data.keptFrom)} UTC.
        </p>
      )}
    </search>
  );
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
  const custom = { since: formatDate(Date.now() - 7 * DAY_MS) };
  const choose = (range: Partial<(typeof ranges)[number]> = custom) =>
    go(here({ since: range.since, until: range.until }));
  const bound = (title: string, name: string, value = "") => (
    <label>
      {title} (UTC)
      <input
        size={16}
        placeholder="YYYY-MM-DD hh:mm"
        key={value}
        defaultValue={value}
        onChange={(event) => go(here({ [name]: event.currentTarget.value || undefined }))}
      />
    </label>
  );
  return (
    <>
      <label>
        Time
        <select value={known} onChange={(event) => choose(ranges[Number(event.currentTarget.value)])}>
          {ranges.map(({ title }, at) => (
            <option value={at}>{title}</option>
          ))}
          <option value={-1}>Custom</option>
        </select>
      </label>
      {known < 0 && [bound("From", "since", since), bound("Until", "until", until)]}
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
    go(here({ [name]: value }));
  }
  if (typing) {
    return (
      <label>
        {title}
        <input
          ref={(input) => input?.focus()}
          placeholder="Its exact name"
          onChange={(event) => choose(event.currentTarget.value || undefined)}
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
