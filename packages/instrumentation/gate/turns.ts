import type { CallHistory } from "../../core/index.ts";
import {
  type Hash,
  hashOf,
  type MeasuredTurn,
  type ModelRequest,
  type Reply,
  type ToolCall,
} from "../formats/index.ts";
import { Recent } from "../run/recent.ts";

/** What a model call tells of the size of the next. It holds no prompt text. */
export interface Turn {
  measured: MeasuredTurn | undefined;
  /** The model that served it, and how much of its input that model now has cached. */
  model: string;
  cachedTokens: number;
  /** Shared by all the turns of its conversation. */
  history: CallHistory | undefined;
  /** The call of a forced tool, taken for structured output, and how many tool calls its run had made. */
  forced?: { calls: readonly ToolCall[]; toolCalls: number } | undefined;
}

/** Older turns are forgotten: the input of a call that continues one of those is estimated afresh. */
const MAX_TURNS = 20_000;

interface Remembered {
  turn: Turn;
  hashes: readonly Hash[];
  continued: boolean;
}

const failureHash = ({ key }: ModelRequest): Hash => hashOf("failed", key);

/**
 * The latest turns, whose measured usage improves the input estimate of those that follow. Any turn with the
 * same history will do for that, in any run. Which run a call belongs to is for `Joiner` to say.
 */
export class Turns {
  readonly #all = new Recent<Remembered, true>(MAX_TURNS, (oldest) => this.#forget(oldest));
  /** Oldest first. Jobs with equal prompts have equal hashes. */
  readonly #byHash = new Map<Hash, Remembered[]>();

  /**
   * The failed attempt that a request repeats, else the turn that it continues. Of equal turns it takes one
   * that nothing has continued yet, so that equal jobs stay apart. If there is none, it is a fork of the latest.
   */
  before(request: ModelRequest): Turn | undefined {
    const failure = this.#find(failureHash(request));
    let found = failure?.continued ? undefined : failure;
    for (const hash of request.continues()) found ??= this.#find(hash);
    if (found) found.continued = true;
    return found?.turn;
  }

  rememberReply(request: ModelRequest, reply: Reply | undefined, turn: Turn): void {
    const callIds = reply?.toolCalls.map(({ id }) => id).filter(Boolean) ?? [];
    this.#remember(turn, [...(reply ? request.links(reply.id, callIds) : []), request.key]);
  }

  rememberFailure(request: ModelRequest, turn: Turn): void {
    this.#remember(turn, [failureHash(request)]);
  }

  #find(hash: Hash): Remembered | undefined {
    const turns = this.#byHash.get(hash);
    return turns?.findLast(({ continued }) => !continued) ?? turns?.at(-1);
  }

  #remember(turn: Turn, hashes: readonly Hash[]): void {
    const remembered = { turn, hashes, continued: false };
    for (const hash of hashes) {
      const turns = this.#byHash.get(hash);
      if (turns) turns.push(remembered);
      else this.#byHash.set(hash, [remembered]);
    }
    this.#all.set(remembered, true);
  }

  #forget(oldest: Remembered): void {
    for (const hash of oldest.hashes) {
      const turns = this.#byHash.get(hash);
      turns?.shift();
      if (!turns?.length) this.#byHash.delete(hash);
    }
  }
}
