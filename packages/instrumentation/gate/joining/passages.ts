import { crc32 } from "node:zlib";
import type { Hash } from "../../formats/index.ts";
import { Recent } from "../../run/recent.ts";
import { type Author, COMMON, type Exchange, inSameRun, isOpen } from "./authors.ts";
import { PhraseFilter } from "./phrase-filter.ts";
import type { RequestText } from "./plain-text.ts";

/**
 * A reply is kept as the checksums of overlapping passages, and a quote is two of them in a row. So it is
 * found if it has 191 characters or more, wherever it starts, and never if it has fewer than 160.
 */
const WIDTH = 128;
const STRIDE = 32;

/** For 4 million characters. */
export const PASSAGES_KEPT = 125_000;

const passageAt = (text: string, start: number): string => text.slice(start, start + WIDTH);

const keyOf = (caller: Hash, passage: string): number => crc32(passage, crc32(caller)) | 0;

/** Finds the replies that a text quotes. All text is given as `plain` makes it. */
export class Passages {
  readonly #authors = new Recent<number, Author>(PASSAGES_KEPT);
  readonly #filter: PhraseFilter;

  /** @param filter Is given each passage that is kept. */
  constructor(filter: PhraseFilter) {
    this.#filter = filter;
  }

  /** Keeps what is new in a reply: neither copied from its request nor written by another run too. */
  add(exchange: Exchange, reply: string, request: RequestText): void {
    if (reply.length < WIDTH + STRIDE) return;
    const { caller } = exchange;
    const shared = this.#revisit(exchange, reply);
    const passages = new Set<string>();
    for (let start = 0; start + WIDTH <= reply.length; start += STRIDE)
      if (!shared.has(start / STRIDE)) passages.add(passageAt(reply, start));
    if (passages.size > 0) removeCopied(passages, request.all);
    for (const passage of passages) this.#keep(caller, passage, exchange);
  }

  /** @param places Those that the filter finds in the text. */
  quotedIn(caller: Hash, text: string, places: readonly number[]): Exchange[] {
    const quoted: Exchange[] = [];
    const found = new Map<number, Exchange>();
    for (const start of places) {
      const author = this.#authors.get(keyOf(caller, passageAt(text, start)));
      // A checksum is too short to keep callers apart by itself.
      if (!isOpen(author) || author.caller !== caller) continue;
      if (inSameRun(found.get(start - STRIDE), author)) quoted.push(author);
      found.set(start, author);
    }
    return quoted;
  }

  /**
   * Updates the known passages that a reply repeats: its conversation's own become the reply's, and other runs'
   * become common. Gives the numbers of the reply's own passages that overlap the common ones.
   */
  #revisit(exchange: Exchange, reply: string): Set<number> {
    const { caller, conversation } = exchange;
    const shared = new Set<number>();
    for (const start of this.#filter.placesIn(reply)) {
      const passage = passageAt(reply, start);
      const author = this.#authors.get(keyOf(caller, passage));
      if (inSameRun(author, exchange)) {
        if (author.conversation === conversation && author !== exchange)
          this.#keep(caller, passage, exchange);
      } else if (author) {
        if (author !== COMMON) this.#keep(caller, passage, COMMON);
        shared.add(Math.floor(start / STRIDE)).add(Math.ceil(start / STRIDE));
      }
    }
    return shared;
  }

  #keep(caller: Hash, passage: string, author: Author): void {
    this.#authors.set(keyOf(caller, passage), author);
    this.#filter.add(passage);
  }
}

function removeCopied(passages: Set<string>, request: string): void {
  const filter = new PhraseFilter(passages.size);
  for (const passage of passages) filter.add(passage);
  for (const start of filter.placesIn(request)) passages.delete(passageAt(request, start));
}
