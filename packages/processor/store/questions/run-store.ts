import type { Nanos, RetentionSetting, RunRecord, RunSummary } from "../../../core/index.ts";
import type { StoredRun, StoredSummary } from "../records/index.ts";
import type { Filter, LabelFilter } from "./filter.ts";
import type { GroupSummary, Question, Ranking, SummaryQuestion, Totals } from "./groups.ts";
import type { Replica } from "./replica.ts";

export const RUN_ORDERS = ["cost", "startedAt", "durationMs", "steps"] as const;

/** A part of a list. Runs that tie keep their places from one page to the next. */
export interface RunPage {
  order: (typeof RUN_ORDERS)[number];
  ascending: boolean;
  offset: number;
  limit: number;
}

/** The finished runs of a store at one moment. Ask one thing at a time. */
export interface Runs {
  /** Retention has deleted runs from before this time. Undefined if it has deleted none. */
  readonly keptFrom: number | undefined;
  /** How many runs have begun and are not among these yet. */
  countOpen(): Promise<number>;
  totals(filter: Filter, question: Question): Promise<Ranking<Totals>>;
  /** Totals with distributions, which take several times as long. */
  summarise(filter: Filter, question: SummaryQuestion): Promise<Ranking<GroupSummary>>;
  /** Dearest first. */
  dearest(filter: Filter, limit: number): Promise<StoredSummary[]>;
  list(filter: Filter, page: RunPage): Promise<StoredSummary[]>;
  /** Up to `size` runs, chosen by a hash of their trace ids: at random, and the same each time. */
  sample(filter: Filter, size: number): Promise<StoredRun[]>;
  /** Every run, a page at a time. `summaries` is several times quicker. */
  records(filter: Filter): AsyncIterable<StoredRun[]>;
  summaries(filter: Filter): AsyncIterable<StoredSummary[]>;
}

export interface RunReader {
  read<Answer>(ask: (runs: Runs) => Promise<Answer>): Promise<Answer>;
  close(): Promise<void>;
}

export interface OpenFilter extends LabelFilter, Pick<Filter, "idPrefix"> {
  leastCost?: Nanos;
  startedBefore?: number | undefined;
}

/** The state of the alerts, which one replica at a time may change. */
export interface AlertStore {
  /**
   * Makes this replica the leader for the next few seconds, unless another is. The number, its term, stays the
   * same for as long as no other replica has been the leader.
   */
  claim(): Promise<number | undefined>;
  load(): Promise<unknown>;
  /** Resolves to false, with nothing saved, if that term has ended. */
  save(state: unknown, term: number): Promise<boolean>;
  release(): Promise<void>;
}

/** Where finished runs are kept and asked about: the data folder, or Postgres. */
export interface RunStore extends RunReader {
  /** Takes over what a replica has recorded since the last call. Repeating it, as after a crash, doubles nothing. */
  publish(replica: Replica): Promise<void>;
  /** Replaces the costs of the runs that `reprice` returns. When each was stored stays as it was. */
  reprice(filter: Filter, reprice: (run: StoredRun) => StoredRun | undefined): Promise<void>;
  /** Remembers what `setting` says, and deletes what is past the retention that then holds. */
  expire(setting: RetentionSetting, now: number): Promise<void>;
  openRuns(filter: OpenFilter, limit: number): Promise<{ count: number; dearest: RunSummary[] }>;
  openRunsOf(traceId: string): Promise<RunRecord[]>;
  alertStore(replicaId: string): AlertStore;
}

/** The store cannot be reached for now. The message names the cause, and holds no password. */
export class StoreUnavailable extends Error {}
