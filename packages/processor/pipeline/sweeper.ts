import { log } from "../log.ts";
import type { Spool } from "../spool/index.ts";

/** Under load, new batches overwrite dropped ones within moments, and erasing would only cost CPU. */
const BUSY_BYTES_PER_MS = 4000;
const ERASE_EVERY_MS = { quiet: 500, busy: 30_000 };

/** Removes from the spool what nobody needs any more, since other instrumentations' spans hold prompts. */
export class Sweeper {
  readonly #spool: Spool;
  /** The head when the load was last measured. */
  #measured: { sequence: number; at: number; load: keyof typeof ERASE_EVERY_MS };
  #erasedAt = Number.NEGATIVE_INFINITY;
  /** True at first: a crash may have come between a drop and its erasure. */
  #dirty = true;

  constructor(spool: Spool) {
    this.#spool = spool;
    this.#measured = { sequence: spool.head, at: performance.now(), load: "quiet" };
  }

  /** Drops the batches up to `sequence`. `final` erases them whatever it costs. */
  sweep(sequence: number, final = false): void {
    const spool = this.#spool;
    const now = performance.now();
    const load = this.#load(now);
    try {
      if (spool.drop(sequence)) this.#dirty = true;
      if (this.#dirty && (final || now - this.#erasedAt >= ERASE_EVERY_MS[load])) {
        this.#erasedAt = now;
        spool.erase();
        this.#dirty = false;
      }
    } catch (error) {
      log.error("cannot drop delivered batches from the spool", { error });
    }
  }

  #load(now: number): keyof typeof ERASE_EVERY_MS {
    const { sequence, at } = this.#measured;
    const { head } = this.#spool;
    if (now - at >= 1000) {
      const load = (head - sequence) / (now - at) > BUSY_BYTES_PER_MS ? "busy" : "quiet";
      this.#measured = { sequence: head, at: now, load };
    }
    return this.#measured.load;
  }
}
