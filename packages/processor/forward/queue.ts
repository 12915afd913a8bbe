import type { Spool } from "../spool/index.ts";
import { Backlog } from "./backlog.ts";
import { Client } from "./client.ts";
import type { Destination } from "./destination.ts";
import { Pause } from "./pause.ts";
import type { QueuedBatch } from "./queued-batch.ts";
import type { Failure } from "./sender.ts";

/** Where batches must arrive in order, a later one is tried only after the oldest has failed this often. */
const IN_ORDER_FAILURES = 4;

export interface QueueOptions {
  destination: Destination;
  spool: Spool;
  maxSpoolBytes: number;
  /** This processor's name in `via`. */
  id: string;
  /** Called after each attempt, and when a wait is over. It should call `sendDue`. */
  onChange(): void;
}

/**
 * Sends one destination its batches, several at once and oldest first. A failure pauses it, and it is then
 * probed with one batch at a time: the oldest, and if that fails a later one. When the later one passes,
 * the fault was the oldest's own, which is then halved until the rest of it passes too.
 */
export class Queue {
  readonly name: string;
  readonly client: Client;
  readonly backlog: Backlog;
  readonly pause: Pause;
  readonly #options: QueueOptions;
  #sending = 0;
  /** When the latest attempt that was accepted began. */
  #passedAt = Number.NEGATIVE_INFINITY;
  /** Whether the next probe of a paused destination is a later batch, and not the oldest. */
  #probeLater = false;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(options: QueueOptions) {
    const { destination, spool, id } = options;
    this.#options = options;
    this.name = destination.name;
    this.client = new Client(destination);
    this.backlog = new Backlog(spool, this.name, id);
    this.pause = new Pause(this.name);
  }

  /** Whether it is sending or about to, and so is worth waiting for. */
  get catchingUp(): boolean {
    const { backlog, pause } = this;
    const left =
      backlog.taken < this.#options.spool.head || backlog.batches.some((batch) => !batch.lastFailure);
    return !pause.cause && (left || this.#sending > 0);
  }

  /** Sends what is due, as far as there is room. */
  sendDue(): void {
    if (this.#closed) return;
    this.#skip();
    const now = performance.now();
    const { pause, backlog } = this;
    const room = pause.cause ? 1 : this.#options.destination.concurrency;
    while (this.#sending < room && now >= pause.until) {
      const batch = pause.cause ? this.#probe() : this.#next(now);
      if (!batch) break;
      void this.#send(batch);
    }
    clearTimeout(this.#timer);
    const waits = backlog.batches.filter((batch) => batch.suspect).map(({ dueAt }) => dueAt);
    const wakeAt = Math.min(...[pause.until, ...waits].filter((at) => at > now));
    if (Number.isFinite(wakeAt)) this.#timer = setTimeout(this.#options.onChange, wakeAt - now + 1).unref();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.client.close();
  }

  /** A destination that turns batches away must leave room in the spool, or spend would go unrecorded. */
  #skip(): void {
    const { destination, maxSpoolBytes } = this.#options;
    this.backlog.skipBeyond(destination.maxBacklogBytes);
    if (this.pause.unavailable) this.backlog.skipBeyond(maxSpoolBytes / 2);
    else this.backlog.skipBeyond(maxSpoolBytes / 2, (batch) => batch.suspect && isTurnedAway(batch));
  }

  #next(now: number): QueuedBatch | undefined {
    const { backlog } = this;
    return (
      backlog.batches.find(({ sending, suspect, dueAt }) => !sending && (!suspect || dueAt <= now)) ??
      backlog.take()
    );
  }

  #probe(): QueuedBatch | undefined {
    const { backlog } = this;
    const [oldest, ...later] = backlog.batches.filter(({ suspect }) => !suspect);
    if (!this.#probeLater) return oldest ?? backlog.take() ?? backlog.batches[0];
    return (
      backlog.take() ?? later.toSorted((a, b) => a.failures - b.failures)[0] ?? oldest ?? backlog.batches[0]
    );
  }

  async #send(batch: QueuedBatch): Promise<void> {
    const { client, backlog, pause } = this;
    const isProbe = pause.cause !== undefined;
    const startedAt = performance.now();
    batch.sending = true;
    this.#sending++;
    const outcome = await client.send(batch.payload);
    if (this.#closed) return;
    batch.sending = false;
    this.#sending--;
    if (outcome.kind === "retryable" || outcome.kind === "unavailable") this.#fail(batch, outcome, isProbe);
    else {
      pause.end();
      const halves = outcome.kind === "too_large" ? batch.halves() : [];
      if (outcome.kind === "delivered") this.#passedAt = Math.max(this.#passedAt, startedAt);
      else if (halves.length === 0) client.giveUp(batch.payload, outcome.cause);
      backlog.replace(batch, halves);
    }
    this.#options.onChange();
  }

  #fail(batch: QueuedBatch, failure: Failure, isProbe: boolean): void {
    const { client, backlog, pause } = this;
    batch.fail(failure, this.#passedAt);
    pause.keepQuiet(failure.retryMs);
    if (isProbe || (!pause.cause && !batch.suspect)) {
      this.#probeLater = isProbe && !this.#probeLater && this.#mayOvertake(batch, failure);
      pause.fail(failure, this.#probeLater);
    }
    const halves = batch.shouldSplit ? batch.halves() : [];
    if (halves.length > 0) backlog.replace(batch, halves);
    else if (batch.hopeless) {
      client.giveUp(batch.payload, failure.cause);
      backlog.replace(batch);
    } else {
      // It stays where it is, unless it was skipped while it was being sent. Then this counts it.
      backlog.replace(batch, [batch]);
    }
  }

  #mayOvertake(oldest: QueuedBatch, { retryMs }: Failure): boolean {
    const { destination, spool } = this.#options;
    const { taken, batches } = this.backlog;
    if (taken >= spool.head && batches.every((batch) => batch === oldest || batch.suspect)) return false;
    return (
      destination.concurrency > 1 ||
      (isTurnedAway(oldest) && !retryMs && oldest.failures >= IN_ORDER_FAILURES)
    );
  }
}

const isTurnedAway = ({ lastFailure }: QueuedBatch): boolean => lastFailure?.kind === "unavailable";
