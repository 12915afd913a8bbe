import type { ComponentChildren } from "preact";
import type { Fetched } from "../api.ts";
import { formatCount } from "../format.ts";
import { filtersOf, here, Link, NO_FILTERS, type ViewProps } from "../location.tsx";
import { Sentence } from "./layout.tsx";

export const Problem = ({ message }: { message: string }) => (
  <p class="problem" role="alert">
    <Sentence text={message} />
  </p>
);

/** After an error, what was loaded before stays on the page. */
export function Loaded<View>(props: { from: Fetched<View>; children: (view: View) => ComponentChildren }) {
  const { data, stale, error } = props.from;
  return (
    <div class="stack" aria-busy={stale}>
      {error && (
        <Problem message={data === undefined ? error : `${error} The figures below are not current.`} />
      )}
      {data !== undefined && props.children(data)}
      {data === undefined && !error && <p class="nothing">Loading…</p>}
    </div>
  );
}

export const isFiltered = (query: URLSearchParams): boolean => Object.keys(filtersOf(query)).length > 0;

export const NoRuns = ({ query }: ViewProps) => (
  <p class="nothing">
    {isFiltered(query) ? (
      <>
        No finished runs pass these filters. <Link to={here(NO_FILTERS)}>Clear the filters</Link>
      </>
    ) : (
      "No finished runs are stored."
    )}
  </p>
);

const ROW_LIMITS = [200, 1000];

/** Under a table that has only its first rows. */
export function MoreRows({ shown, count, rest }: { shown: number; count: number; rest: string }) {
  if (shown >= count) return null;
  const limit = ROW_LIMITS.find((rows) => rows > shown);
  return (
    <p class="foot">
      {formatCount(shown)} of {formatCount(count)}.{" "}
      {limit ? <Link to={here({ limit: String(limit) })}>Show more</Link> : rest}
    </p>
  );
}
