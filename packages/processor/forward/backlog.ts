import { log } from "../log.ts";
import type { Spool } from "../spool/index.ts";
import { Parcel } from "./parcel.ts";

/** No further batch is taken out of the spool while this much is in memory. */
const MAX_HELD = { bytes: 32 * 2 ** 20, parcels: 1000 };

/** What one destination has yet to take: the parcels in memory, and the spool after them. */
export class Backlog {
  /** Oldest first. */
  parcels: Parcel[] = [];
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
    return this.parcels[0]?.place.start ?? this.taken;
  }

  /** The next batch of the spool, if there is one and room for it. Suspects alone never use up the room. */
  take(): Parcel | undefined {
    if (this.taken >= this.#spool.head) return undefined;
    const { parcels } = this;
    const full = parcels.length >= MAX_HELD.parcels || sizeOf(parcels) >= MAX_HELD.bytes;
    const batch = full && parcels.some(({ suspect }) => !suspect) ? undefined : this.#spool.after(this.taken);
    if (!batch) return undefined;
    const { body, encoding, sequence } = batch;
    const via = batch.via ? `${this.#id},${batch.via}` : this.#id;
    const parcel = new Parcel({ body, encoding, via }, { start: sequence - body.length, end: sequence });
    parcels.push(parcel);
    this.taken = sequence;
    return parcel;
  }

  /** Takes a parcel off the list, and puts these in its place. If it was skipped on its way, so are they. */
  replace(parcel: Parcel, by: Parcel[] = []): void {
    const at = this.parcels.indexOf(parcel);
    if (at >= 0) this.parcels.splice(at, 1, ...by);
    else this.#countSkipped(sizeOf(by));
  }

  /** Leaves out the batches that are more than `bytes` behind the newest; with `only`, just those parcels. */
  skipBeyond(bytes: number, only?: (parcel: Parcel) => boolean): void {
    const floor = this.#spool.head - bytes;
    if (this.done >= floor) return;
    const isSkipped = (parcel: Parcel) => parcel.place.end <= floor && (!only || only(parcel));
    let skipped = sizeOf(this.parcels.filter((parcel) => isSkipped(parcel) && !parcel.sending));
    this.parcels = this.parcels.filter((parcel) => !isSkipped(parcel));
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

const sizeOf = (parcels: Parcel[]): number =>
  parcels.reduce((sum, { payload }) => sum + payload.body.length, 0);
