import type { Pace } from "../../core/index.ts";
import {
  type MeasuredTurn,
  type ModelRequest,
  nameOfId,
  type ToolCall,
  type TurnName,
} from "../formats/index.ts";
import type { Conversation } from "../runs/conversation.ts";
import { NameIndex } from "./name-index.ts";

/** A model call that a later one may continue or, if it failed, repeat. It holds no prompt text. */
export interface Turn {
  conversation: Conversation | undefined;
  measured: MeasuredTurn | undefined;
  /** The model that served it, and how much of its input that model now has cached. */
  model: string;
  cachedTokens: number;
  /** Shared by all the turns of its conversation. */
  pace: Pace | undefined;
  /** The call of a forced tool, taken for structured output, and how many tool calls its run had made. */
  forced?: { calls: readonly ToolCall[]; toolCalls: number } | undefined;
}

/** Older turns are forgotten: a call that continues one of those starts a new conversation. */
const MAX_TURNS = 20_000;

/** By serial number, in a ring. Jobs with equal prompts have equal names. */
const turns: Turn[] = [];
const continued = new Uint8Array(MAX_TURNS);
const names = new NameIndex();
let count = 0;
let latestFailure = -1;

const isContinued = (serial: number): boolean => continued[serial % MAX_TURNS] === 1;
const failureName = ({ key }: ModelRequest): TurnName => nameOfId("failed", key);

/**
 * The failed attempt that a request repeats, else the turn that it continues. Each turn is continued
 * once, so equal jobs stay apart. A fork joins the turn that it shares.
 */
export function turnBefore(request: ModelRequest): Turn | undefined {
  const oldest = Math.max(0, count - MAX_TURNS);
  const failure = latestFailure < oldest ? undefined : names.find(failureName(request), oldest, isContinued);
  if (failure !== undefined && !isContinued(failure)) return take(failure);
  for (const name of request.continues()) {
    const serial = names.find(name, oldest, isContinued);
    if (serial !== undefined) return take(serial);
  }
  return undefined;
}

export function rememberReply(request: ModelRequest, links: readonly TurnName[], turn: Turn): void {
  const serial = remember(turn);
  for (const name of links) names.add(name, serial);
  names.add(request.key, serial);
}

export function rememberFailure(request: ModelRequest, turn: Turn): void {
  latestFailure = remember(turn);
  names.add(failureName(request), latestFailure);
}

function take(serial: number): Turn | undefined {
  continued[serial % MAX_TURNS] = 1;
  return turns[serial % MAX_TURNS];
}

function remember(turn: Turn): number {
  turns[count % MAX_TURNS] = turn;
  continued[count % MAX_TURNS] = 0;
  return count++;
}
