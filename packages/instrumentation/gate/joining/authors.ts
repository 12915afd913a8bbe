import type { Hash } from "../../formats/index.ts";
import type { Conversation } from "../../run/conversation.ts";
import { Recent } from "../../run/recent.ts";

/** One call and its reply, if it got one. It holds no text. */
export interface Exchange {
  /** From `callerOf`. */
  readonly caller: Hash;
  readonly conversation: Conversation;
  readonly at: number;
  readonly asksTools: boolean;
  /** A later call has taken it up. */
  continued: boolean;
}

/** The author of a text or id that more than one run has produced. Such a text joins nothing. */
export const COMMON = "common";

/** Where a text or id came from. */
export type Author = Exchange | typeof COMMON;

export const isOpen = (author: Author | undefined): author is Exchange =>
  author !== undefined && author !== COMMON && author.conversation.open !== undefined;

export const inSameRun = (author: Author | undefined, exchange: Exchange): author is Exchange =>
  author !== undefined && author !== COMMON && author.conversation.root === exchange.conversation.root;

/** A reply takes two to five. Each keeps what is left of an ended conversation in memory. */
export const HASHES_KEPT = 40_000;

/** The author of each text or id, by its hash. */
export class Authors extends Recent<Hash, Author> {
  constructor() {
    super(HASHES_KEPT);
  }

  /** For what any number of calls may carry. */
  add(hash: Hash, exchange: Exchange): void {
    const earlier = this.get(hash);
    this.set(hash, !earlier || inSameRun(earlier, exchange) ? exchange : COMMON);
  }

  /** For what only the next call may carry. Once that call has come, another run may say the same. */
  addUntilContinued(hash: Hash, exchange: Exchange): void {
    const earlier = this.get(hash);
    if (earlier !== COMMON && earlier?.continued) this.set(hash, exchange);
    else this.add(hash, exchange);
  }
}
