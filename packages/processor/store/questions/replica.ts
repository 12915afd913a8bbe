import type { RunRecord, RunSummary } from "../../../core/index.ts";
import type { StoredRun } from "../records/index.ts";
import type { Retention } from "./retention.ts";

/** A point in the history of a data folder, whose runs and removals are numbered in the order of writing. */
export interface Cursor {
  run: number;
  removal: number;
}

/** How far a reader has come. The time tells if the folder has since gone back, as to a backup. */
export interface Bookmark extends Cursor {
  storedAt: number;
}

export interface Changes {
  added: { number: number; storedAt: number; run: StoredRun }[];
  /** Runs that late spans have revised or merged into others. */
  removed: { number: number; traceId: string }[];
  bookmark: Bookmark;
  more: boolean;
}

/** The runs that one processor has recorded in its data folder. */
export interface Journal {
  /** Names the data folder, for as long as it exists. */
  readonly id: string;
  readonly retention: Retention;
  readonly keptFrom: number | undefined;
  changesAfter(bookmark: Bookmark | undefined): Changes;
}

export interface Replica {
  journal: Journal;
  /** A run stays the same object for as long as it is unchanged. */
  openRuns(): Iterable<RunSummary>;
  /** With their steps so far. */
  openRunsOf(traceId: string): RunRecord[];
}
