import type { Policy } from "../../core/index.ts";
import type { Span } from "../dialects/index.ts";
import { readSpanFiles } from "../read/index.ts";
import { baselinesOf, type Store, type StoredRun, temporaryStore } from "../store/index.ts";
import { detect } from "./detect.ts";
import { Inbox, isAgentWork } from "./inbox.ts";
import { type AssembledRun, runsOfTrace } from "./runs-of-trace.ts";
import { SpanLog } from "./span-log.ts";
import { unpackSpans } from "./unpack-spans.ts";

/** Beyond this, spans wait in a temporary file for the rest of their traces. */
const MAX_SPANS_IN_MEMORY = 250_000;

interface ReadOptions {
  policy: Policy;
  /** The total is 0 when it is not known, as with standard input. */
  onProgress?: ((bytesRead: number, bytesTotal: number) => void) | undefined;
}

/**
 * The runs in trace files, folders of them, or `-` for standard input: each run once, whole, and judged
 * against its class's baseline over all the files. Throws `TraceFileError`.
 */
export async function* readTraceFiles(
  paths: readonly string[],
  options: ReadOptions,
): AsyncGenerator<StoredRun> {
  const { policy } = options;
  const store = temporaryStore();
  try {
    const inbox = new Inbox();
    let log: SpanLog | undefined;
    for await (const batch of readSpanFiles(paths, options.onProgress)) {
      inbox.add(batch.spans, 0, 0);
      if (inbox.size <= MAX_SPANS_IN_MEMORY) continue;
      log ??= new SpanLog(store);
      spill(inbox, log, store);
    }
    if (log) spill(inbox, log, store);

    // Baselines take a pass of their own. The runs of a small input are kept for the second.
    const spilled = log;
    const inMemory = [
      ...runsOf(
        [...inbox.arrivals.values()].map(({ traceId, parts }) => unpackSpans(traceId, parts)),
        policy,
      ),
    ];
    const runs = () => (spilled ? runsOf(spilled.traces(), policy) : inMemory.values());
    store.transaction(() => {
      for (const { run } of runs()) store.add(run, "");
    });
    const baselines = baselinesOf(store.select());
    const ownVersion = policy.prices.version;
    for (const assembled of runs()) {
      detect(assembled, policy, baselines.get(assembled.run.taskClass));
      yield Object.assign(assembled.run, { priceVersion: assembled.report?.priceVersion || ownVersion });
    }
  } finally {
    store.close();
  }
}

function spill(inbox: Inbox, log: SpanLog, store: Store): void {
  store.transaction(() => {
    for (const arrival of inbox.arrivals.values()) {
      log.appendSpans(arrival, true, 0);
      inbox.remove(arrival);
    }
    log.write(0);
  });
}

function* runsOf(traces: Iterable<Span[]>, policy: Policy): Generator<AssembledRun> {
  for (const spans of traces) if (spans.some(isAgentWork)) yield* runsOfTrace(spans, policy).runs;
}
