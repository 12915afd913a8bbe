import { crc32 } from "node:zlib";
import { type Hash, hashOf } from "../../formats/index.ts";
import { Recent } from "../../run/recent.ts";
import { type Authors, type Exchange, HASHES_KEPT, isOpen } from "./authors.ts";
import { plain, type RequestText, squeezed } from "./plain-text.ts";

/** Anything shorter, such as a greeting, may well have been written for somebody else too. */
export const LONG_REPLY = 200;
/** This many short replies in a row may add up to a long one. */
export const MOST_IN_A_ROW = 4;

/** A long reply takes at least two of the hashes that are kept. */
const STARTS_KEPT = HASHES_KEPT / 2;

/** The first of a text's characters that `squeezed` keeps, and those between them. */
const START = /^(?:[\s\p{P}`]*[^\s\p{P}`]){0,24}/u;

const startKey = (caller: Hash, text: string): number =>
  crc32(squeezed(START.exec(text)?.[0] ?? ""), crc32(caller)) | 0;

/** The hash of as few of these replies, from the first on, as make a long one. */
function hashIfLong(caller: Hash, texts: readonly string[]): Hash | undefined {
  let length = 0;
  for (const [index, text] of texts.slice(0, MOST_IN_A_ROW).entries()) {
    length += text.length;
    if (length >= LONG_REPLY) return hashOf(caller, ...texts.slice(0, index + 1).map(squeezed));
  }
  return undefined;
}

/** Finds the run that wrote a long reply, wherever in a history it stands. Replies are given latest first. */
export class LongReplies {
  readonly #authors: Authors;
  /** How the known replies start, so that a long history of unknown ones need not be read. */
  readonly #starts = new Recent<number, true>(STARTS_KEPT);

  constructor(authors: Authors) {
    this.#authors = authors;
  }

  /** @param earlier The conversation's own replies before this one. */
  add(exchange: Exchange, reply: string, earlier: readonly string[], request: RequestText): void {
    const { caller } = exchange;
    const hash = hashIfLong(caller, [reply, ...earlier]);
    if (!hash || (reply.length >= LONG_REPLY && request.all.includes(plain(reply)))) return;
    this.#authors.add(hash, exchange);
    this.#starts.set(startKey(caller, reply), true);
  }

  find(caller: Hash, replies: readonly string[]): Exchange | undefined {
    for (const [index, reply] of replies.entries()) {
      if (!this.#starts.get(startKey(caller, reply))) continue;
      const hash = hashIfLong(caller, replies.slice(index, index + MOST_IN_A_ROW));
      const author = hash === undefined ? undefined : this.#authors.get(hash);
      if (isOpen(author)) return author;
    }
    return undefined;
  }
}
