import type { CallHistory } from "../../core/index.ts";
import {
  type MeasuredTurn,
  type ModelRequest,
  nameOf,
  type Reply,
  type ToolCall,
  type TurnName,
} from "../formats/index.ts";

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
  names: readonly TurnName[];
  continued: boolean;
}

const failureName = ({ key }: ModelRequest): TurnName => nameOf("failed", key);

/**
 * The latest turns, whose measured usage improves the input estimate of those that follow. Any turn with the
 * same history will do for that, in any run. Which run a call belongs to is for `Joiner` to say.
 */
export class Turns {
  readonly #all = new Set<Remembered>();
  /** Oldest first. Jobs with equal prompts have equal names. */
  readonly #byName = new Map<TurnName, Remembered[]>();

  /**
   * The failed attempt that a request repeats, else the turn that it continues. Each turn is continued
   * once, so equal jobs stay apart. A fork joins the turn that it shares.
   */
  before(request: ModelRequest): Turn | undefined {
    const failure = this.#find(failureName(request));
    let found = failure?.continued ? undefined : failure;
    for (const name of request.continues()) found ??= this.#find(name);
    if (found) found.continued = true;
    return found?.turn;
  }

  rememberReply(request: ModelRequest, reply: Reply | undefined, turn: Turn): void {
    const callIds = reply?.toolCalls.map(({ id }) => id).filter(Boolean) ?? [];
    this.#remember(turn, [...(reply ? request.links(reply.id, callIds) : []), request.key]);
  }

  rememberFailure(request: ModelRequest, turn: Turn): void {
    this.#remember(turn, [failureName(request)]);
  }

  #find(name: TurnName): Remembered | undefined {
    const named = this.#byName.get(name);
    return named?.findLast(({ continued }) => !continued) ?? named?.at(-1);
  }

  #remember(turn: Turn, names: readonly TurnName[]): void {
    const remembered = { turn, names, continued: false };
    for (const name of names) {
      const named = this.#byName.get(name);
      if (named) named.push(remembered);
      else this.#byName.set(name, [remembered]);
    }
    if (this.#all.add(remembered).size <= MAX_TURNS) return;
    const oldest = this.#all.values().next().value as Remembered;
    this.#all.delete(oldest);
    for (const name of oldest.names) {
      const named = this.#byName.get(name) as Remembered[];
      named.shift();
      if (named.length === 0) this.#byName.delete(name);
    }
  }
}
