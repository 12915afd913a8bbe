/** A phrase is recognised by this many characters at its start. */
export const START_LENGTH = 32;

/**
 * Adds a character to a hash of the latest 32. Each step shifts the older ones a bit further, so the
 * 33rd latest has left the hash with no work to take it out.
 */
const rolled = (hash: number, code: number): number => ((hash << 1) + code) | 0;

/** The hash of a phrase's first characters. */
function startOf(phrase: string): number {
  let hash = 0;
  for (let at = 0; at < START_LENGTH; at++) hash = rolled(hash, phrase.charCodeAt(at));
  return hash;
}

// A Bloom filter, in which a hash sets two bits of one word.
const mixed = (hash: number): number => Math.imul(hash, 0x9e3779b1);
const bitsOf = (mix: number): number => (1 << (mix >>> 9)) | (1 << (mix >>> 4));

/**
 * Finds the places in a text where one of many phrases may start, in one quick pass. It misses none of the
 * latest `limit` phrases. Under one in a hundred other places is given too, so each has to be checked.
 */
export class PhraseFilter {
  readonly #limit: number;
  /** Turns a mixed hash into the index of its word. */
  readonly #shift: number;
  #words: Int32Array;
  /** Has only the phrases added since it was last empty. It replaces `#words` when full, which forgets the older ones. */
  #next: Int32Array;
  #added = 0;

  constructor(limit: number) {
    const indexBits = Math.ceil(Math.log2(Math.max(limit, 1024))) + 1;
    this.#limit = limit;
    this.#shift = 32 - indexBits;
    this.#words = new Int32Array(2 ** indexBits);
    this.#next = new Int32Array(2 ** indexBits);
  }

  add(phrase: string): void {
    const mix = mixed(startOf(phrase));
    const index = mix >>> this.#shift;
    for (const words of [this.#words, this.#next]) words[index] = (words[index] as number) | bitsOf(mix);
    if (++this.#added % this.#limit === 0) [this.#words, this.#next] = [this.#next, this.#words.fill(0)];
  }

  placesIn(text: string): number[] {
    const [words, shift] = [this.#words, this.#shift];
    const places: number[] = [];
    let hash = 0;
    for (let at = 0; at < text.length; at++) {
      hash = rolled(hash, text.charCodeAt(at));
      const mix = mixed(hash);
      const bits = bitsOf(mix);
      if (((words[mix >>> shift] as number) & bits) === bits && at + 1 >= START_LENGTH)
        places.push(at + 1 - START_LENGTH);
    }
    return places;
  }
}
