import type { TurnName } from "../formats/index.ts";

/** A turn has two names, or one more for each tool call. */
const ENTRIES = 2 ** 17;
const BUCKETS = 2 ** 16;

const NAME = 0;
const SERIAL = 1;
const OLDER = 2;
const FIELDS = 3;

/**
 * Finds the serial numbers that were lately filed under a name. Entries lie in a ring, each linked to the
 * next older in its bucket, so that nothing is ever deleted and the collector has nothing to trace.
 */
export class NameIndex {
  readonly #newest = new Float64Array(BUCKETS);
  readonly #entries = new Float64Array(ENTRIES * FIELDS);
  /** Entries are numbered from 1. */
  #count = 0;

  add(name: TurnName, serial: number): void {
    const bucket = name & (BUCKETS - 1);
    const at = placeOf(++this.#count);
    this.#entries[at + NAME] = name;
    this.#entries[at + SERIAL] = serial;
    this.#entries[at + OLDER] = this.#newest[bucket] as number;
    this.#newest[bucket] = this.#count;
  }

  /**
   * Of the serials from `least` on, the newest that is not used up, else the newest. Older ones that are
   * used up are unlinked on the way, so a name that recurs is not slow to find.
   */
  find(name: TurnName, least: number, isUsedUp: (serial: number) => boolean): number | undefined {
    const entries = this.#entries;
    const overwritten = Math.max(0, this.#count - ENTRIES);
    let found: number | undefined;
    let newer = 0;
    for (let entry = this.#newest[name & (BUCKETS - 1)] as number; entry > overwritten; ) {
      const at = placeOf(entry);
      const serial = entries[at + SERIAL] as number;
      if (serial < least) break;
      entry = entries[at + OLDER] as number;
      if (entries[at + NAME] !== name) newer = at;
      else if (!isUsedUp(serial)) return serial;
      else if (found === undefined) [found, newer] = [serial, at];
      else entries[newer + OLDER] = entry;
    }
    return found;
  }
}

const placeOf = (entry: number): number => (entry & (ENTRIES - 1)) * FIELDS;
