import { useEffect } from "preact/hooks";
import type { RunList, StoredRunList } from "../../run-list.ts";
import { useApi } from "../api.ts";
import { counted, formatCount, inWords } from "../format.ts";
import { filtersOf, go, here, Link, pick, type ViewProps } from "../location.tsx";
import { Filters } from "../parts/filters.tsx";
import { Card, Choice, Title } from "../parts/layout.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { Pages } from "../parts/pages.tsx";
import { OpenRunTable, RunTable } from "../parts/runs.tsx";

const SORTS = { cost: "Cost", startedAt: "Start", durationMs: "Time", steps: "Steps" };

export function RunListPage({ query }: ViewProps) {
  const target = {
    ...filtersOf(query),
    ...pick(query, ["class", "id", "status", "sort", "ascending", "page"]),
  };
  const stored = useApi<StoredRunList>("runs", target);
  const open = useApi<RunList>("open-runs", target);
  const id = query.get("id");
  const status = query.get("status") ?? "";

  // A search with one match goes straight to it.
  const searched = id && !status && !query.has("page") && !stored.stale && !open.stale;
  const found = searched && stored.data && open.data ? [...open.data.runs, ...stored.data.runs] : [];
  const only = found.length === 1 ? found[0] : undefined;
  useEffect(() => only && go({ trace: only.traceId, span: only.spanId }, { replace: true }), [only]);

  const statuses = (list: StoredRunList) => {
    const withCount = (title: string, runs = 0) => `${title} (${formatCount(runs)})`;
    const all = list.statuses.reduce((sum, { runs }) => sum + runs, 0);
    return {
      "": withCount("Finished", all),
      ...(status && { [status]: withCount(inWords(status)) }),
      ...Object.fromEntries(
        list.statuses.map((each) => [each.status, withCount(inWords(each.status), each.runs)]),
      ),
      open: withCount("Open", open.data?.count),
    };
  };
  return (
    <>
      <Title text={id ? `Runs with an id like ${id}` : "Runs"}>
        <Filters query={query} withClass />
      </Title>
      <Loaded from={stored}>
        {(list) => {
          const openMatches = (id && !status && open.data?.runs) || [];
          const onlyOpen = status === "open" || (openMatches.length > 0 && list.count === 0);
          const shown = onlyOpen ? open.data : list;
          const Rows = onlyOpen ? OpenRunTable : RunTable;
          return (
            <>
              {!onlyOpen && openMatches.length > 0 && (
                <Card title="Open runs">
                  <OpenRunTable runs={openMatches} query={query} />
                </Card>
              )}
              <Card
                id="runs"
                title={onlyOpen ? "Open runs" : "Finished runs"}
                note={shown && counted(shown.count, "run")}
              >
                <div class="actions choices">
                  <Choice label="Status" name="status" options={statuses(list)} />
                  <Sorting ascending={query.has("ascending")} />
                </div>
                {shown && shown.runs.length > 0 && <Rows runs={shown.runs} query={query} />}
                {shown?.count === 0 && (
                  <p class="nothing">{id ? NO_SUCH_ID : "No runs pass these filters."}</p>
                )}
                {shown && Math.max(shown.page, shown.pages) > 1 && <Pages of="runs" {...shown} />}
              </Card>
            </>
          );
        }}
      </Loaded>
    </>
  );
}

const NO_SUCH_ID =
  "No run has an id that begins like this. Its spans may not have arrived yet, or it may be older than the " +
  "retention period. A worker is found by its trace id.";

const Sorting = ({ ascending }: { ascending: boolean }) => (
  <span class="actions">
    <Choice label="Sort by" name="sort" options={SORTS} />
    <Link
      class="button"
      title="Reverse the order"
      to={here({ ascending: ascending ? undefined : "1", page: undefined })}
    >
      {ascending ? "↑ Least" : "↓ Most"}
    </Link>
  </span>
);
