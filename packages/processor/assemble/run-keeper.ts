import type { Policy, RunRecord, RunSummary } from "../../core/index.ts";
import {
  createBaselines,
  heldWithoutSteps,
  latestVersions,
  type Store,
  type StoredRun,
  withEarlierPrices,
} from "../store/index.ts";
import { detect } from "./detect.ts";
import { EarlyRuns } from "./early-runs.ts";
import type { LogEntry } from "./log-chunk.ts";
import { versionOf } from "./run-version.ts";
import type { AssembledRun } from "./runs-of-trace.ts";

export interface FinishedRun {
  run: RunSummary;
  /** It was reported before, and late spans have changed it. */
  revised: boolean;
}

// When a trace grows too long, its spans are let go, and its runs get one of these in place of a version.
/** The run had ended, and stays as it was stored. */
export const SEALED = -1;
/** The run was still going, and is replaced by what later spans make of it. */
export const CUT_SHORT = -2;

const NONE: never[] = [];

/** Lets go of a run's steps, which are most of its memory. */
export function dropSteps(run: RunRecord): RunSummary {
  run.steps = run.workers = run.events = NONE;
  return run;
}

/** Keeps the store's runs of a trace up to date with its spans. */
export class RunKeeper {
  readonly #store: Store;
  #policy: Policy;
  readonly #baselineOf: ReturnType<typeof createBaselines>;
  readonly #early = new EarlyRuns();
  #priceVersion: string;
  #finished: FinishedRun[] = [];
  #isHeldWithoutSteps: ReturnType<typeof heldWithoutSteps> | undefined;

  constructor(store: Store, policy: Policy) {
    this.#store = store;
    this.#policy = policy;
    // This loads the catalogue, which would else hold up the first batch.
    this.#priceVersion = policy.prices.version;
    this.#baselineOf = createBaselines(store);
  }

  usePolicy(policy: Policy): void {
    this.#policy = policy;
    this.#priceVersion = policy.prices.version;
  }

  /**
   * Stores the finished runs that have changed, removes those that are no more, and returns the changes.
   *
   * @param stored The version in the store of each of the trace's runs. It is used up.
   */
  update(
    traceId: string,
    finished: AssembledRun[],
    stored: Map<string, number> | undefined,
  ): LogEntry["versions"] {
    const changes: LogEntry["versions"] = [];
    const revisable = [...(stored ?? [])].filter(([, version]) => version > 0).map(([spanId]) => spanId);
    let earlier: StoredRun[] | undefined;
    this.#isHeldWithoutSteps ??= heldWithoutSteps(this.#store);
    for (const assembled of finished) {
      const { spanId } = assembled.run;
      const before = stored?.get(spanId);
      stored?.delete(spanId);
      const version = versionOf(assembled.run);
      if (version === before || before === SEALED) continue;
      // Its spans were sent again after retention had deleted them. New steps in such a trace can make a new run.
      if (before === undefined && this.#isHeldWithoutSteps(assembled.run)) continue;
      earlier ??= revisable.length > 0 ? latestVersions(this.#store, traceId, revisable) : NONE;
      const asPriced = earlier.length > 0 ? withEarlierPrices(assembled.run, earlier) : undefined;
      if (asPriced) assembled.run = asPriced;
      const { run, report } = assembled;
      const priceVersion =
        (asPriced && earlier[0]?.priceVersion) || report?.priceVersion || this.#priceVersion;
      const baseline = this.#baselineOf(run.taskClass);
      detect(assembled, this.#policy, baseline);
      if (before !== undefined) this.#early.forget(run);
      if (baseline) this.#early.sawBaseline(run.taskClass);
      else this.#early.add({ ...assembled, run: { ...run }, priceVersion });
      this.#put(run, priceVersion, before !== undefined);
      changes.push([run.spanId, version]);
    }
    for (const [spanId, version] of stored ?? []) {
      if (version === SEALED || version === CUT_SHORT) continue;
      this.#store.remove({ traceId, spanId });
      this.#early.forget({ traceId, spanId });
      changes.push([spanId, 0]);
    }
    return changes;
  }

  /** What is known so far of a run that is still going. */
  asOpen(assembled: AssembledRun): RunRecord {
    assembled.run.status = "open";
    detect(assembled, this.#policy, this.#baselineOf(assembled.run.taskClass));
    return assembled.run;
  }

  takeFinished(): FinishedRun[] {
    this.#judgeEarlyRuns();
    this.#isHeldWithoutSteps = undefined;
    return this.#finished.splice(0);
  }

  /** A new class's first runs may be outliers, which shows only once the class has a baseline. */
  #judgeEarlyRuns(): void {
    const due = this.#early.takeDue();
    // All are asked for first, since each run that is stored again would have the baselines worked out anew.
    const baselines = due.map(({ run }) => this.#baselineOf(run.taskClass, true));
    for (const [at, early] of due.entries()) {
      const { run } = early;
      const found = run.pathologies.length;
      detect(early, this.#policy, baselines[at]);
      if (run.pathologies.length <= found) continue;
      // Retention may have deleted it since, or `reprice` changed it.
      const [stored] = latestVersions(this.#store, run.traceId, [run.spanId]);
      if (stored?.cost === run.cost && stored.steps.length > 0) this.#put(run, early.priceVersion, true);
    }
  }

  #put(run: RunRecord, priceVersion: string, revised: boolean): void {
    if (revised) this.#store.remove(run);
    this.#store.add(run, priceVersion);
    this.#finished.push({ run: dropSteps(run), revised });
  }
}
