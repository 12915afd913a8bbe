import { crc32 } from "node:zlib";
import { type Hash, hashOf } from "../../formats/index.ts";
import { Recent } from "../../run/recent.ts";
import { Authors, type Exchange, inSameRun, isOpen } from "./authors.ts";
import { LONG_REPLY } from "./long-replies.ts";
import { type PhraseFilter, START_LENGTH } from "./phrase-filter.ts";
import type { RequestText } from "./plain-text.ts";

/** Arguments with fewer words are names, paths and search terms, which anyone may type. */
const LEAST_WORDS = 5;
/** Some scripts put no spaces between words. */
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|\S+/gu;
/** Each is looked for in the whole request. */
const MOST_PER_REPLY = 100;
const STARTS_KEPT = 20_000;

/** A longer argument is found by its passages. */
const isSentence = (text: string): boolean =>
  text.length >= START_LENGTH && text.length < LONG_REPLY && (text.match(WORD)?.length ?? 0) >= LEAST_WORDS;

const withoutFullStop = (text: string): string => text.replace(/[.?!。]$/, "");

const startKey = (caller: Hash, text: string, start = 0): number =>
  crc32(text.slice(start, start + START_LENGTH), crc32(caller)) | 0;

/** Finds the pending tool calls of which a text quotes a whole argument. All text is given as `plain` makes it. */
export class Sentences {
  readonly #authors = new Authors();
  /** The lengths of the sentences that start alike, which say where in a text each would end. */
  readonly #lengths = new Recent<number, readonly number[]>(STARTS_KEPT);
  readonly #filter: PhraseFilter;

  /** @param filter Is given each sentence that is kept. */
  constructor(filter: PhraseFilter) {
    this.#filter = filter;
  }

  add(exchange: Exchange, args: readonly string[], request: RequestText): void {
    const { caller } = exchange;
    for (const sentence of args.map(withoutFullStop).filter(isSentence).slice(0, MOST_PER_REPLY)) {
      const hash = hashOf(caller, sentence);
      // A model that asks for the same again has its own earlier call in the request.
      if (!inSameRun(this.#authors.get(hash), exchange) && request.all.includes(sentence)) continue;
      this.#authors.addUntilContinued(hash, exchange);
      this.#filter.add(sentence);
      const key = startKey(caller, sentence);
      this.#lengths.set(key, [...new Set(this.#lengths.get(key)).add(sentence.length)]);
    }
  }

  /** @param places Those that the filter finds in the text. */
  quotedIn(caller: Hash, text: string, places: readonly number[]): Exchange[] {
    const quoted: Exchange[] = [];
    for (const start of places) {
      for (const length of this.#lengths.get(startKey(caller, text, start)) ?? []) {
        const author = this.#authors.get(hashOf(caller, text.slice(start, start + length)));
        if (isOpen(author) && !author.continued) quoted.push(author);
      }
    }
    return quoted;
  }
}
