import type { RunSummary } from "../../core/index.ts";
import type { Arrival } from "./inbox.ts";

/** A run whose trace has had no span for this long is stored as incomplete. A later span opens it again. */
export const IDLE_MS = 15 * 60_000;
/** A longer trace is stored as it stands and continued as a new one. */
export const MAX_TRACE_SPANS = 200_000;
/** Under load, a run that is still going is assembled only this often. Many end sooner. */
const BUSY_PAUSE_MS = 10_000;
/** Beyond this many, the oldest traces' runs are stored as incomplete, which bounds memory. */
const MAX_OPEN_TRACES = 250_000;
/** Keeps a flush short when many traces fall due at once, as after a restart. */
const MAX_VISITS = 5000;

/** A trace that has open runs, or is large. Its spans are in the log. */
interface Watched {
  runs: RunSummary[];
  /** How many spans it had when it was last assembled, and how many have come since. */
  size: number;
  unread: number;
  assembledAt: number;
  lastSpanAt: number;
  dueAt: number;
}

/** A trace that is watched before it has been assembled. */
const unassembled = (at: number, dueAt: number): Watched => ({
  runs: [],
  size: 0,
  unread: 0,
  assembledAt: at,
  lastSpanAt: at,
  dueAt,
});

/**
 * How many milliseconds after it was last assembled a trace with new spans is due again. Assembling takes time in
 * proportion to its size, so the larger it is, the longer it waits, unless it has doubled.
 */
function pauseFor({ size, unread }: Watched, mayEndRun: boolean, busy: boolean): number {
  if (size + unread > MAX_TRACE_SPANS) return 0;
  if (mayEndRun) return unread >= size ? 0 : size / 10;
  return Math.max(busy ? BUSY_PAUSE_MS : 0, unread >= size ? 0 : Math.min(size ** 2 / 100, IDLE_MS / 3));
}

/** A trace to assemble from the log, and when its last span came. */
interface Visit {
  traceId: string;
  lastSpanAt: number;
}

/** The traces that will have to be assembled again, and when each is due. */
export class Watchlist {
  openRuns = 0;
  readonly #watched = new Map<string, Watched>();
  #changes = new Map<string, boolean>();
  /** No trace is due before this. */
  #nextDueAt = 0;
  #busy = false;

  /** The traces that an earlier process watched are due at once. */
  constructor(traceIds: readonly string[]) {
    for (const traceId of traceIds) this.#watched.set(traceId, unassembled(0, 0));
  }

  get busy(): boolean {
    return this.#busy;
  }

  /** When the load ends, the traces that it put off get their usual turn. */
  set busy(busy: boolean) {
    if (this.#busy && !busy) {
      for (const watched of this.#watched.values()) {
        if (watched.unread > 0) this.#dueBy(watched, watched.assembledAt + pauseFor(watched, false, false));
      }
    }
    this.#busy = busy;
  }

  has(traceId: string): boolean {
    return this.#watched.has(traceId);
  }

  *runs(): Iterable<RunSummary> {
    for (const { runs } of this.#watched.values()) yield* runs;
  }

  /** Whether new spans are of a watched trace whose turn has not come. They are then counted as unread. */
  postpones({ traceId, size, mayEndRun }: Arrival, now: number): boolean {
    const watched = this.#watched.get(traceId);
    if (!watched) return false;
    watched.unread += size;
    watched.lastSpanAt = now;
    const dueAt = Math.min(watched.dueAt, watched.assembledAt + pauseFor(watched, mayEndRun, this.#busy));
    if (dueAt > now) this.#dueBy(watched, dueAt);
    return dueAt > now;
  }

  /** Starts to watch a trace without assembling it, because of the load. */
  putOff({ traceId, size }: Arrival, now: number): void {
    const watched = unassembled(now, now + BUSY_PAUSE_MS);
    watched.unread = size;
    this.watch(traceId, watched);
  }

  watch(traceId: string, watched: Watched): void {
    const before = this.#watched.get(traceId);
    if (!before) this.#changes.set(traceId, true);
    this.#watched.set(traceId, watched);
    this.openRuns += watched.runs.length - (before?.runs.length ?? 0);
    this.#dueBy(watched, watched.dueAt);
  }

  unwatch(traceId: string): void {
    const watched = this.#watched.get(traceId);
    if (!watched) return;
    this.#watched.delete(traceId);
    this.#changes.set(traceId, false);
    this.openRuns -= watched.runs.length;
  }

  /** The traces to assemble now; with `all`, every one with unread spans too. Those past the limit count as idle. */
  takeDue(now: number, all: boolean): Visit[] {
    const visits: Visit[] = [];
    let left = all ? Number.POSITIVE_INFINITY : MAX_VISITS;
    let excess = this.#watched.size - MAX_OPEN_TRACES;
    if (!all && excess <= 0 && now < this.#nextDueAt) return visits;
    this.#nextDueAt = Number.POSITIVE_INFINITY;
    this.#watched.forEach((watched, traceId) => {
      const due = watched.dueAt <= now || (all && watched.unread > 0);
      if (excess-- > 0) visits.push({ traceId, lastSpanAt: Number.NEGATIVE_INFINITY });
      // After a restart, senders get the whole idle time to deliver what they held back.
      else if (due && left-- > 0) visits.push({ traceId, lastSpanAt: watched.lastSpanAt || now });
      else this.#dueBy(watched, watched.dueAt);
    });
    return visits;
  }

  /** Whether each trace that has come or gone since the last call is now watched. */
  takeChanges(): ReadonlyMap<string, boolean> {
    const changes = this.#changes;
    this.#changes = new Map();
    return changes;
  }

  #dueBy(watched: Watched, time: number): void {
    watched.dueAt = Math.min(watched.dueAt, time);
    this.#nextDueAt = Math.min(this.#nextDueAt, watched.dueAt);
  }
}
