import type { RunStore } from "../store/index.ts";

export interface MovedRunSources {
  store: Pick<RunStore, "read" | "openRunsOf">;
  /** The run that a span is part of: null if it is in none, and undefined if this replica lacks the trace's spans. */
  runHolding(traceId: string, spanId: string): string | null | undefined;
}

/** The query for the run that an address named before more spans came and gave that run another id. */
export async function movedRun(sources: MovedRunSources, query: URLSearchParams) {
  const [trace, span] = [query.get("trace")?.toLowerCase(), query.get("span")?.toLowerCase()];
  if (!trace || !span) return undefined;
  const held = sources.runHolding(trace, span);
  const now = held === undefined ? await onlyRunOf(trace, sources) : held;
  return now && now !== span ? new URLSearchParams({ trace, span: now }) : undefined;
}

async function onlyRunOf(traceId: string, { store }: MovedRunSources): Promise<string | undefined> {
  const runs = [
    ...(await store.openRunsOf(traceId)),
    ...(await store.read((all) => all.dearest({ traceId }, 2))),
  ];
  return runs.length === 1 ? runs[0]?.spanId : undefined;
}
