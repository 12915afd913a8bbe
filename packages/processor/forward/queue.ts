import type { Spool } from "../spool/index.ts";
import { Backlog } from "./backlog.ts";
import { Courier } from "./courier.ts";
import type { Destination } from "./destination.ts";
import type { Parcel } from "./parcel.ts";
import { Pause } from "./pause.ts";
import type { Failure } from "./sender.ts";

/** Where batches must arrive in order, a later one is tried only after the oldest has failed this often. */
const IN_ORDER_FAILURES = 4;

export interface QueueOptions {
  destination: Destination;
  spool: Spool;
  maxSpoolBytes: number;
  /** This processor's name in `via`. */
  id: string;
  /** Called after each attempt, and when a wait is over. It should call `pump`. */
  onChange(): void;
}

/**
 * Sends one destination its batches, several at once and oldest first. A failure pauses it, and it is then
 * probed with one batch at a time: the oldest, and if that fails a later one. When the later one passes,
 * the fault was the oldest's own, which is then halved until the rest of it passes too.
 */
export class Queue {
  readonly name: string;
  readonly courier: Courier;
  readonly backlog: Backlog;
  readonly pause: Pause;
  readonly #options: QueueOptions;
  #sending = 0;
  /** When the latest attempt that was accepted began. */
  #passedAt = Number.NEGATIVE_INFINITY;
  #probeLater = false;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(options: QueueOptions) {
    const { destination, spool, id } = options;
    this.#options = options;
    this.name = destination.name;
    this.courier = new Courier(destination);
    this.backlog = new Backlog(spool, this.name, id);
    this.pause = new Pause(this.name);
  }

  /** Whether it is sending or about to, and so is worth waiting for. */
  get catchingUp(): boolean {
    const { backlog, pause } = this;
    const left =
      backlog.taken < this.#options.spool.head || backlog.parcels.some((parcel) => !parcel.lastFailure);
    return !pause.cause && (left || this.#sending > 0);
  }

  /** Sends what is due, as far as there is room. */
  pump(): void {
    if (this.#closed) return;
    this.#skip();
    const now = performance.now();
    const { pause, backlog } = this;
    const room = pause.cause ? 1 : this.#options.destination.concurrency;
    while (this.#sending < room && now >= pause.until) {
      const parcel = pause.cause ? this.#probe() : this.#next(now);
      if (!parcel) break;
      void this.#send(parcel);
    }
    clearTimeout(this.#timer);
    const waits = backlog.parcels.filter((parcel) => parcel.suspect).map(({ dueAt }) => dueAt);
    const wakeAt = Math.min(...[pause.until, ...waits].filter((at) => at > now));
    if (Number.isFinite(wakeAt)) this.#timer = setTimeout(this.#options.onChange, wakeAt - now + 1).unref();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.courier.close();
  }

  /** A destination that turns batches away must leave room in the spool, or spend would go unrecorded. */
  #skip(): void {
    const { destination, maxSpoolBytes } = this.#options;
    this.backlog.skipBeyond(destination.maxBacklogBytes);
    if (this.pause.unavailable) this.backlog.skipBeyond(maxSpoolBytes / 2);
    else this.backlog.skipBeyond(maxSpoolBytes / 2, (parcel) => parcel.suspect && isTurnedAway(parcel));
  }

  #next(now: number): Parcel | undefined {
    const { backlog } = this;
    return (
      backlog.parcels.find(({ sending, suspect, dueAt }) => !sending && (!suspect || dueAt <= now)) ??
      backlog.take()
    );
  }

  #probe(): Parcel | undefined {
    const { backlog } = this;
    const [oldest, ...later] = backlog.parcels.filter(({ suspect }) => !suspect);
    if (!this.#probeLater) return oldest ?? backlog.take() ?? backlog.parcels[0];
    return (
      backlog.take() ?? later.toSorted((a, b) => a.failures - b.failures)[0] ?? oldest ?? backlog.parcels[0]
    );
  }

  async #send(parcel: Parcel): Promise<void> {
    const { courier, backlog, pause } = this;
    const isProbe = pause.cause !== undefined;
    const startedAt = performance.now();
    parcel.sending = true;
    this.#sending++;
    const outcome = await courier.send(parcel.payload);
    if (this.#closed) return;
    parcel.sending = false;
    this.#sending--;
    if (outcome.kind === "retryable" || outcome.kind === "unavailable") this.#fail(parcel, outcome, isProbe);
    else {
      pause.end();
      const halves = outcome.kind === "too_large" ? parcel.halves() : [];
      if (outcome.kind === "delivered") this.#passedAt = Math.max(this.#passedAt, startedAt);
      else if (halves.length === 0) courier.giveUp(parcel.payload, outcome.cause);
      backlog.replace(parcel, halves);
    }
    this.#options.onChange();
  }

  #fail(parcel: Parcel, failure: Failure, isProbe: boolean): void {
    const { courier, backlog, pause } = this;
    parcel.fail(failure, this.#passedAt);
    pause.keepQuiet(failure.retryMs);
    if (isProbe || (!pause.cause && !parcel.suspect)) {
      this.#probeLater = isProbe && !this.#probeLater && this.#mayOvertake(parcel, failure);
      pause.fail(failure, this.#probeLater);
    }
    const halves = parcel.shouldSplit ? parcel.halves() : [];
    if (halves.length > 0) backlog.replace(parcel, halves);
    else if (parcel.hopeless) {
      courier.giveUp(parcel.payload, failure.cause);
      backlog.replace(parcel);
    } else backlog.replace(parcel, [parcel]);
  }

  #mayOvertake(oldest: Parcel, { retryMs }: Failure): boolean {
    const { destination, spool } = this.#options;
    const { taken, parcels } = this.backlog;
    if (taken >= spool.head && parcels.every((parcel) => parcel === oldest || parcel.suspect)) return false;
    return (
      destination.concurrency > 1 ||
      (isTurnedAway(oldest) && !retryMs && oldest.failures >= IN_ORDER_FAILURES)
    );
  }
}

const isTurnedAway = ({ lastFailure }: Parcel): boolean => lastFailure?.kind === "unavailable";
