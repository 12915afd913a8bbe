import { log } from "../log.ts";
import type { Spool } from "../spool/index.ts";
import { QueuedBatch } from "./queued-batch.ts";

/** No further batch is taken out of the spool while this much is in memory. */
const MAX_HELD = { bytes: 32 * 2 ** 20, batches: 1000 };

/** What one destination has yet to take: the batches in memory, and the spool after them. */
export class Backlog {
  /** Oldest first. */
  batches: QueuedBatch[] = [];
  /** The sequence of the last batch taken out of the spool. */
  taken: number;
  skippedBytes = 0;
  readonly #spool: Spool;
  readonly #destination: string;
  readonly #id: string;

  /** `id` is this processor's name in `via`. */
  constructor(spool: Spool, destination: string, id: string) {
    this.#spool = spool;
    this.#destination = destination;
    this.#id = id;
    // A new destination starts with whatever is waiting, so correcting a URL loses nothing.
    this.taken = Math.max(spool.tail, spool.marks.get(destination) ?? 0);
  }

  /** The destination needs no batch up to this sequence. */
  get done(): number {
    return this.batches[0]?.place.start ?? this.taken;
  }

  /** The next batch of the spool, if there is one and room for it. Suspect batches alone never use up the room. */
  take(): QueuedBatch | undefined {
    if (this.taken >= this.#spool.head) return undefined;
    const { batches } = this;
    const full = batches.length >= MAX_HELD.batches || sizeOf(batches) >= MAX_HELD.bytes;
    const spooled =
      full && batches.some(({ suspect }) => !suspect) ? undefined : this.#spool.after(this.taken);
    if (!spooled) return undefined;
    const { body, encoding, sequence } = spooled;
    const via = spooled.via ? `${this.#id},${spooled.via}` : this.#id;
    const batch = new QueuedBatch({ body, encoding, via }, { start: sequence - body.length, end: sequence });
    batches.push(batch);
    this.taken = sequence;
    return batch;
  }

  /** Takes a batch off the list, and puts these in its place. If it was skipped while it was being sent, so are they. */
  replace(batch: QueuedBatch, by: QueuedBatch[] = []): void {
    const at = this.batches.indexOf(batch);
    if (at >= 0) this.batches.splice(at, 1, ...by);
    else this.#countSkipped(sizeOf(by));
  }

  /** Skips the batches that are more than `bytes` behind the newest. `only` limits that to some of those in memory. */
  skipBeyond(bytes: number, only?: (batch: QueuedBatch) => boolean): void {
    const floor = this.#spool.head - bytes;
    if (this.done >= floor) return;
    const isSkipped = (batch: QueuedBatch) => batch.place.end <= floor && (!only || only(batch));
    let skipped = sizeOf(this.batches.filter((batch) => isSkipped(batch) && !batch.sending));
    this.batches = this.batches.filter((batch) => !isSkipped(batch));
    if (!only && this.taken < floor) {
      const start = Math.max(this.taken, this.#spool.startAfter(floor));
      skipped += start - this.taken;
      this.taken = start;
    }
    this.#countSkipped(skipped);
  }

  #countSkipped(bytes: number): void {
    if (bytes === 0) return;
    this.skippedBytes += bytes;
    log.error("a destination's queue is full; skipping its oldest batches", {
      destination: this.#destination,
      bytes,
    });
  }
}

const sizeOf = (batches: QueuedBatch[]): number =>
  batches.reduce((sum, { payload }) => sum + payload.body.length, 0);
