import type { RunSummary } from "../../../core/index.ts";
import { hashId, type StoredRun } from "../records/index.ts";
import { KEPT, type Store } from "./store.ts";

/** The latest versions of some of a trace's runs. The search starts at the newest run, where they nearly always are. */
export function latestVersions(store: Store, traceId: string, spanIds: Iterable<string>): StoredRun[] {
  const wanted = new Set(spanIds);
  const hash = hashId(traceId);
  const found: StoredRun[] = [];
  for (const block of store.blocks().reverse()) {
    if (wanted.size === 0) break;
    const traces = block.column("traceHash");
    for (let row = traces.length - 1; row >= 0 && wanted.size > 0; row--) {
      if (traces[row] !== hash || block.first + row < store.oldest) continue;
      const { first, reader } = store.tables.chunkAt(block.first + row);
      const run = reader.run(block.first + row - first);
      if (wanted.delete(run.spanId)) found.push(run);
    }
  }
  return found;
}

/** Makes a test of whether a run is among those whose steps, and so whose spans, retention has deleted. */
export function heldWithoutSteps(store: Store): (run: RunSummary) => boolean {
  const before = store.state<number>(KEPT.stepsFrom) ?? -Infinity;
  const end = store.state<number>(KEPT.oldestSteps) ?? 0;
  return ({ traceId, spanId, startedAt }) => {
    if (startedAt >= before) return false;
    const hash = hashId(traceId);
    return store.blocks().some((block) => {
      if (block.first >= end) return false;
      const [earliest, latest] = block.times.startedAt;
      if (startedAt < earliest || startedAt > latest || !block.column("traceHash").includes(hash))
        return false;
      return store.from(block.first, block.first + 1).where({ traceId, spanId }).size > 0;
    });
  };
}
