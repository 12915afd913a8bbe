import type { TurnName } from "../../formats/index.ts";
import type { Conversation } from "../../run/conversation.ts";
import { Recent } from "./recent.ts";

/** One reply, or one call that got none. It holds no text. */
export interface Said {
  readonly conversation: Conversation;
  readonly at: number;
  readonly asksTools: boolean;
  /** A later call has taken it up. */
  continued: boolean;
}

/** In place of an author: more than one run has it, so it joins nothing. */
export const COMMON = "common";
export type Author = Said | typeof COMMON;

export const isOpen = (author: Author | undefined): author is Said =>
  author !== undefined && author !== COMMON && author.conversation.open !== undefined;

export const inSameRun = (author: Author | undefined, said: Said): author is Said =>
  author !== undefined && author !== COMMON && author.conversation.root === said.conversation.root;

/** A reply takes two to five. Each keeps what is left of an ended conversation alive. */
const NAMES_KEPT = 40_000;

/** Who wrote what, by its name. */
export class Authors {
  readonly #byName = new Recent<TurnName, Author>(NAMES_KEPT);

  of(name: TurnName): Author | undefined {
    return this.#byName.get(name);
  }

  /** For what any number of calls may carry. */
  add(name: TurnName, said: Said): void {
    const earlier = this.of(name);
    this.set(name, !earlier || inSameRun(earlier, said) ? said : COMMON);
  }

  /** For what only the next call may carry. Once that call has come, another run may say the same. */
  addUntilContinued(name: TurnName, said: Said): void {
    const earlier = this.of(name);
    if (earlier !== COMMON && earlier?.continued) this.set(name, said);
    else this.add(name, said);
  }

  set(name: TurnName, author: Author): void {
    this.#byName.set(name, author);
  }
}
