import { crc32 } from "node:zlib";
import type { TurnName } from "../../formats/index.ts";
import { type Author, COMMON, inSameRun, isOpen, type Said } from "./authors.ts";
import { eachStretch } from "./plain-text.ts";
import { Recent } from "./recent.ts";

/**
 * A reply is kept as the hashes of overlapping passages, and a quote is two of them in a row. So it is
 * found if it has 191 characters or more, wherever it starts, and never if it has fewer than 160.
 */
const WIDTH = 128;
const STRIDE = 32;
export const SHORTEST_QUOTE = WIDTH + STRIDE;

/** For 4 million characters. */
const PASSAGES_KEPT = 125_000;

interface Passage {
  readonly circle: TurnName;
  /** A second hash, since the rolling one is too short to tell this many apart. */
  readonly check: number;
  author: Author;
}

const checkAt = (text: string, start: number): number => crc32(text.slice(start, start + WIDTH)) | 0;

/** Finds the replies that a text quotes. All text is given as `plain` makes it. */
export class Passages {
  readonly #byHash = new Recent<number, Passage>(PASSAGES_KEPT);

  /** Keeps what is new in a reply: neither copied from its `request` nor written by another run too. */
  add(circle: TurnName, said: Said, reply: string, request: string): void {
    const shared = new Set<number>();
    this.#eachKnown(circle, reply, (passage, start) => {
      if (inSameRun(passage.author, said)) {
        if (passage.author.conversation === said.conversation) passage.author = said;
        return;
      }
      passage.author = COMMON;
      // The shared text may reach to just short of the other run's passages on either side.
      shared.add(Math.floor(start / STRIDE)).add(Math.ceil(start / STRIDE));
    });

    const starts = new Map<number, number>();
    eachStretch(reply, WIDTH, (hash, start) => {
      if (start % STRIDE === 0 && !shared.has(start / STRIDE)) starts.set(hash, start);
    });
    if (starts.size > 0) eachStretch(request, WIDTH, (hash) => starts.delete(hash));
    const salt = crc32(circle);
    for (const [hash, start] of starts)
      this.#byHash.set(hash ^ salt, { circle, check: checkAt(reply, start), author: said });
  }

  quotedIn(circle: TurnName, text: string): Set<Said> {
    const quoted = new Set<Said>();
    const found = new Map<number, Said>();
    this.#eachKnown(circle, text, ({ author }, start) => {
      if (!isOpen(author)) return;
      if (inSameRun(found.get(start - STRIDE), author)) quoted.add(author);
      found.set(start, author);
    });
    return quoted;
  }

  #eachKnown(circle: TurnName, text: string, visit: (passage: Passage, start: number) => void): void {
    const salt = crc32(circle);
    eachStretch(text, WIDTH, (hash, start) => {
      const passage = this.#byHash.get(hash ^ salt);
      if (passage?.circle === circle && passage.check === checkAt(text, start)) visit(passage, start);
    });
  }
}
