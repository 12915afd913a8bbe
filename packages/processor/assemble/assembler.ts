import type { Policy, RunRecord, RunSummary } from "../../core/index.ts";
import type { SpanBatch } from "../read/index.ts";
import type { Store } from "../store/index.ts";
import { type Arrival, Inbox } from "./inbox.ts";
import { packSpans } from "./pack-spans.ts";
import type { PackedSpans } from "./packed-spans.ts";
import { runHolding } from "./run-holding.ts";
import { CUT_SHORT, dropSteps, type FinishedRun, RunKeeper, SEALED } from "./run-keeper.ts";
import { type AssembledRun, runsOfTrace } from "./runs-of-trace.ts";
import { holdsWork, SpanLog } from "./span-log.ts";
import { unpackSpans } from "./unpack-spans.ts";
import { IDLE_MS, MAX_TRACE_SPANS, Watchlist } from "./watchlist.ts";
import { withoutCopies } from "./without-copies.ts";

/** A trace's spans are gathered until it has been quiet for `QUIET_MS`, and for `GATHER_MS` at most. */
const QUIET_MS = 700;
const GATHER_MS = 1500;
/** A run that has ended waits this long after its trace's last span for a parent in the same process. */
const PARENT_WAIT_MS = 30_000;
const EXPIRE_EVERY_MS = 60_000;

const MAX_GATHERED_SPANS = 40_000;
/** At least this many spans are taken out of a crowded inbox at a time, so that many share the cost of a commit. */
const RELIEF_SPANS = 8000;
/** With more spans than this in memory, the assembler is busy: open runs lag, and a reader of the store is not kept waiting. */
const BUSY_SPANS = 5000;
/** A trace this large stays on the watchlist after its runs end, so that late spans are assembled in groups. */
const LARGE_TRACE_SPANS = 1000;
/** Enough of the log to recognise a reply whose twin arrives just after a restart. */
const RECALLED_ENTRIES = 2000;

/** How long a run's trace must have had no span for the run to be stored. */
const waitOf = ({ ended }: AssembledRun): number =>
  ended === "yes" ? Number.NEGATIVE_INFINITY : ended === "likely" ? PARENT_WAIT_MS : IDLE_MS;

/**
 * Turns batches of spans into runs in the store. Spans are in memory for a second or so, and from then on in
 * the log, from which a trace is assembled afresh whenever more of it comes.
 */
export class Assembler {
  readonly #store: Store;
  #policy: Policy;
  readonly #log: SpanLog;
  readonly #keeper: RunKeeper;
  readonly #inbox = new Inbox();
  readonly #watchlist: Watchlist;
  #storedOpenRuns = -1;
  #expiredAt = Number.NEGATIVE_INFINITY;

  constructor({ store, policy }: { store: Store; policy: Policy }) {
    this.#store = store;
    this.#policy = policy;
    this.#log = new SpanLog(store);
    this.#keeper = new RunKeeper(store, policy);
    this.#watchlist = new Watchlist(this.#log.openTraces());
    for (const span of this.#log.newestSpans(RECALLED_ENTRIES)) this.#inbox.replies.see(span);
  }

  /** For what is assembled from now on. */
  usePolicy(policy: Policy): void {
    this.#policy = policy;
    this.#keeper.usePolicy(policy);
  }

  /** Takes a batch into memory. Giving the same spans again changes nothing. */
  add(batch: SpanBatch, sequence: number, now: number): void {
    this.#inbox.add(batch.spans, sequence, now);
  }

  /** Whether so many spans are in memory that `flush` should not wait for its turn. */
  get crowded(): boolean {
    return this.#inbox.size > MAX_GATHERED_SPANS;
  }

  /** Makes the spans in memory due at the next `flush`, if they are few. Returns whether it did. */
  hurry(): boolean {
    const { size, arrivals } = this.#inbox;
    if (size === 0 || size > BUSY_SPANS) return false;
    for (const arrival of arrivals.values()) arrival.firstAt = Number.NEGATIVE_INFINITY;
    return true;
  }

  /** The oldest batch with spans that are not in the store yet; `Infinity` if there is none. */
  get oldestWaiting(): number {
    return this.#inbox.arrivals.values().next().value?.sequence ?? Number.POSITIVE_INFINITY;
  }

  openRuns(): Iterable<RunSummary> {
    return this.#watchlist.runs();
  }

  /** A trace's open runs with their steps, which are read from the log. */
  openRunsOf(traceId: string): RunRecord[] {
    if (!this.#watchlist.has(traceId)) return [];
    const [chunks = []] = this.#log.find([traceId]);
    const { spans, versions } = this.#log.load(traceId, chunks);
    const { runs } = runsOfTrace(spans, this.#policy);
    return runs
      .filter(({ run }) => (versions?.get(run.spanId) ?? CUT_SHORT) === CUT_SHORT)
      .map((open) => this.#keeper.asOpen(open));
  }

  /** The run that a span is part of: null if it is in none, and undefined if the log lacks the trace. */
  runHolding(traceId: string, spanId: string): string | null | undefined {
    const [chunks = []] = this.#log.find([traceId]);
    const spans = chunks.length > 0 ? this.#log.load(traceId, chunks).spans : [];
    return spans.length > 0 ? (runHolding(spans, spanId) ?? null) : undefined;
  }

  /**
   * Stores what is due, or with `all` everything in memory, in one transaction, and returns the runs that
   * finished. If that transaction fails, make a new assembler and give it the batches again.
   */
  flush(now: number, { all = false }: { all?: boolean } = {}): FinishedRun[] {
    return this.#store.transaction(() => {
      const watchlist = this.#watchlist;
      watchlist.busy = this.#inbox.size > BUSY_SPANS && !all;
      this.#receive(this.#takeDue(now, all), now);
      this.#log.write(now);
      this.#revisit(now, all);
      this.#log.write(now);
      this.#log.setOpen(watchlist.takeChanges());
      if (watchlist.openRuns !== this.#storedOpenRuns) this.#store.openRuns = watchlist.openRuns;
      this.#storedOpenRuns = watchlist.openRuns;
      if (now - this.#expiredAt >= EXPIRE_EVERY_MS) {
        // A trace with no agent work is kept for the idle time, in case some follows. Other spans are kept a little
        // longer than their run's steps, so that a batch that is sent again is known as a repeat.
        this.#log.expire(now - IDLE_MS, now - this.#store.retention.stepsMs - IDLE_MS);
        this.#expiredAt = now;
      }
      return this.#keeper.takeFinished();
    });
  }

  #takeDue(now: number, all: boolean): Arrival[] {
    const inbox = this.#inbox;
    const room = this.crowded ? MAX_GATHERED_SPANS - RELIEF_SPANS : MAX_GATHERED_SPANS;
    const due: Arrival[] = [];
    for (const arrival of inbox.arrivals.values()) {
      // A clock that was set back must not hold spans up.
      const waited = Math.abs(now - arrival.lastAt) >= QUIET_MS || now - arrival.firstAt >= GATHER_MS;
      if (!all && !waited && inbox.size <= room) continue;
      inbox.remove(arrival);
      due.push(arrival);
    }
    return due;
  }

  #receive(arrivals: Arrival[], now: number): void {
    const pressing: Arrival[] = [];
    for (const arrival of arrivals) {
      if (this.#watchlist.postpones(arrival, now)) this.#log.appendSpans(arrival, true, now);
      else pressing.push(arrival);
    }
    const logged = this.#log.find(pressing.map(({ traceId }) => traceId));
    for (let i = 0; i < pressing.length; i++) this.#place(pressing[i] as Arrival, logged[i] as number[], now);
  }

  /** Assembles a trace, or only logs its spans: if it has no agent work, or load puts off a run that is still going. */
  #place(arrival: Arrival, chunks: number[], now: number): void {
    const { traceId, parts, hasWork, mayEndRun, size } = arrival;
    const watchlist = this.#watchlist;
    if (!mayEndRun && hasWork && watchlist.busy && chunks.length === 0 && size <= MAX_TRACE_SPANS) {
      watchlist.putOff(arrival, now);
      this.#log.appendSpans(arrival, true, now);
    } else if (hasWork || chunks.some(holdsWork) || watchlist.has(traceId)) {
      this.#assemble(traceId, { parts, chunks, lastSpanAt: now }, now);
    } else this.#log.appendSpans(arrival, false, now);
  }

  #revisit(now: number, all: boolean): void {
    const visits = this.#watchlist.takeDue(now, all);
    const logged = this.#log.find(visits.map(({ traceId }) => traceId));
    for (const [i, { traceId, lastSpanAt }] of visits.entries()) {
      this.#assemble(traceId, { parts: [], chunks: logged[i] as number[], lastSpanAt }, now);
    }
  }

  #assemble(
    traceId: string,
    given: { parts: PackedSpans[]; chunks: number[]; lastSpanAt: number },
    now: number,
  ): void {
    const { chunks, lastSpanAt } = given;
    const fresh = unpackSpans(traceId, given.parts);
    const history = chunks.length > 0 ? this.#log.load(traceId, chunks) : undefined;
    const unseen = history ? withoutCopies(fresh, history.spans) : fresh;
    if (fresh.length > 0 && unseen.length === 0 && !this.#watchlist.has(traceId)) return;
    const { runs, size } = runsOfTrace(history ? history.spans.concat(unseen) : fresh, this.#policy);

    const overlong = size > MAX_TRACE_SPANS;
    const quietMs = overlong ? IDLE_MS : now - lastSpanAt;
    const open = runs.filter((run) => quietMs < waitOf(run));
    const finished = open.length === 0 ? runs : runs.filter((run) => quietMs >= waitOf(run));
    const versions = this.#keeper.update(traceId, finished, history?.versions);

    if (overlong) {
      const sealed = runs.map(({ run, ended }): [string, number] => [
        run.spanId,
        ended === "no" ? CUT_SHORT : SEALED,
      ]);
      this.#log.append({ traceId, parts: [], versions: sealed, restarts: true }, true, now);
    } else if (unseen.length + versions.length > 0) {
      if (history?.beforeWork.length) {
        this.#log.appendSpans({ traceId, parts: history.beforeWork }, true, now);
      }
      const parts = unseen.length === fresh.length ? given.parts : packSpans([unseen]);
      this.#log.append({ traceId, parts, versions, restarts: false }, true, now);
    }

    if (open.length > 0 || (size > LARGE_TRACE_SPANS && quietMs < IDLE_MS)) {
      const dueAt = lastSpanAt + open.reduce((wait, run) => Math.min(wait, waitOf(run)), IDLE_MS);
      const summaries = open.map((run) => dropSteps(this.#keeper.asOpen(run)));
      this.#watchlist.watch(traceId, {
        runs: summaries,
        size,
        unread: 0,
        assembledAt: now,
        lastSpanAt,
        dueAt,
      });
    } else this.#watchlist.unwatch(traceId);
  }
}
