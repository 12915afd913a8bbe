import { useState } from "preact/hooks";
import type { FiltersView } from "../../filters-view.ts";
import { useApi } from "../api.ts";
import { formatTime, orNone } from "../format.ts";
import { here, Link, NO_FILTERS, narrow, pick, type ViewProps } from "../location.tsx";
import { isFiltered } from "./loaded.tsx";
import { TimeFilter } from "./time-filter.tsx";

const LABELS = [
  ["tenant", "Tenant"],
  ["user", "User"],
  ["entryPoint", "Entry point"],
  ["serviceVersion", "Version"],
] as const;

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
