import { bytesOf } from "./bytes.ts";

/**
 * A fast hash in two 32-bit lanes, for text that is only ever compared. It is not cryptographic.
 * Dense on purpose: every attribute key of every span passes through it.
 */
export class Digest {
  high = 0;
  low = 0;

  /** Starts again from these bytes. Each lane takes every other word, and the lanes are then crossed. */
  ofBytes(view: DataView, start: number, end: number): this {
    const length = end - start;
    if (length < 8) return this.ofFew(view, start, end);
    let high = length ^ 0x1b873593;
    let low = length;
    const last = end - 8;
    for (let at = start; at < last; at += 8) {
      const mixed = mixHigh(high, view.getInt32(at, true));
      high = mixLow(low, view.getInt32(at + 4, true));
      low = (mixed + high) | 0;
    }
    // The last two words may overlap those before them.
    const mixed = mixHigh(high, view.getInt32(last, true));
    this.high = mixLow(low, view.getInt32(last + 4, true));
    this.low = (mixed + this.high) | 0;
    return this;
  }

  private ofFew(view: DataView, start: number, end: number): this {
    this.reset(end - start);
    if (end - start >= 4) return this.add(view.getInt32(start, true)).add(view.getInt32(end - 4, true));
    for (let at = start; at < end; at++) this.add(view.getUint8(at));
    return this;
  }

  /** Starts again from this text's UTF-8. */
  ofText(text: string): this {
    const { view, start, end } = bytesOf(text);
    return this.ofBytes(view, start, end);
  }

  reset(high = 0x1b873593, low = 0): this {
    this.high = high;
    this.low = low;
    return this;
  }

  /** Takes in the low 32 bits of a number. */
  add(word: number): this {
    this.high = mixHigh(this.high, word);
    this.low = mixLow(this.low, word);
    return this;
  }

  /** Takes in two characters at a time. */
  addText(text: string): this {
    const { length } = text;
    let { high, low } = this;
    for (let i = 1; i < length; i += 2) {
      const word = (text.charCodeAt(i - 1) << 16) | text.charCodeAt(i);
      high = mixHigh(high, word);
      low = mixLow(low, word);
    }
    return this.reset(high, low).add(length & 1 ? (text.charCodeAt(length - 1) << 16) ^ length : length);
  }

  /** 52 bits of the hash, never 0. */
  toNumber(): number {
    return (this.high >>> 12) * 2 ** 32 + (this.low >>> 0) || 1;
  }
}

const mixHigh = (lane: number, word: number): number => {
  const product = Math.imul(lane ^ word, 0x85ebca6b);
  return product ^ (product >>> 15);
};

const mixLow = (lane: number, word: number): number => {
  const product = Math.imul((lane + word) | 0, 0xc2b2ae35);
  return product ^ (product >>> 13);
};
