import { Digest } from "../dialects/index.ts";
import type { JsonCursor } from "./json-cursor.ts";

const SLOTS = 1024;
const WORD = 8;
const MAX_WORDS = 16;
/** How many followers a phrase remembers: models, tools and agents each have their own attributes. */
const WAYS = 4;

const digest = new Digest();

/**
 * Remembers pieces of JSON, what each meant, and which came after which. A sender writes the same names in the
 * same order in span after span, and comparing with what is expected is far quicker than parsing. An
 * expectation is always checked byte for byte, so a wrong or overwritten one only costs time.
 */
export class Phrases<Meaning> {
  /**
   * Each phrase in words of eight bytes, of which the last may overlap the one before. They are compared as doubles,
   * which is exact because JSON has no zero bytes.
   */
  private readonly words = new Float64Array(SLOTS * MAX_WORDS);
  private readonly lengths = new Uint8Array(SLOTS);
  private readonly meanings = new Array<Meaning | undefined>(SLOTS).fill(undefined);
  private readonly followers = new Uint16Array(SLOTS * WAYS);
  private last = 0;

  /** If a phrase that has followed the last one comes next, passes it and gives its meaning. */
  passExpected(json: JsonCursor): Meaning | undefined {
    const { words, lengths, followers } = this;
    const { view, pos } = json;
    const left = json.bytes.length - pos;
    for (let way = 0; way < WAYS; way++) {
      const slot = followers[this.last * WAYS + way] as number;
      const length = lengths[slot] as number;
      if (length === 0 || length > left) continue;
      const lastAt = pos + length - WORD;
      let word = slot * MAX_WORDS;
      let at = pos;
      for (; at < lastAt && view.getFloat64(at, true) === words[word]; at += WORD) word++;
      if (at < lastAt || view.getFloat64(lastAt, true) !== words[word]) continue;
      json.pos = pos + length;
      this.last = slot;
      return this.meanings[slot];
    }
    return undefined;
  }

  /** Takes what the cursor has passed since `start` as the phrase that came instead. */
  learn({ view, pos: end }: JsonCursor, start: number, meaning: Meaning): void {
    const length = end - start;
    if (length < WORD || length > WORD * MAX_WORDS) return;
    const { words, followers } = this;
    const slot = digest.ofBytes(view, start, end).low & (SLOTS - 1);
    for (let at = start, word = slot * MAX_WORDS; at < end; at += WORD) {
      words[word++] = view.getFloat64(Math.min(at, end - WORD), true);
    }
    this.lengths[slot] = length;
    this.meanings[slot] = meaning;
    const first = this.last * WAYS;
    for (let way = first + WAYS - 1; way > first; way--) followers[way] = followers[way - 1] as number;
    followers[first] = slot;
    this.last = slot;
  }
}
