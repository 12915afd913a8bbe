import { cachesUnasked, type ModelPrice } from "../prices/index.ts";
import { allInput, type Tokens } from "../usage.ts";

/** The changes that a conversation's latest call went out with, and that its prompt cache now depends on. */
export interface Changes {
  oneTool: boolean;
  dropTools: readonly string[];
  /** The output cap that lowered its thinking budget, if one did. */
  thinkingCap: number | undefined;
  /** It was asked for its final answer. */
  final: boolean;
}

/** Growth is judged on this many turns, since a large file that was read long ago says little of the next. */
const RECENT = 10;

/** A provider that caches unasked does so for prompts of at least this many tokens. */
const LEAST_CACHED = 1024;

interface SeenCall {
  estimatedInput: number;
  inputTokens: number;
  outputTokens: number;
  toolCalls: number;
  durationMs: number;
}

/** What the model calls of a run, or of one conversation, have been like: the basis of the room kept back. */
export class CallHistory {
  longestOutput = 0;
  latestOutput = 0;
  /** The most tool calls in one reply. */
  widest = 1;
  fastestMs = 0;
  slowestMs = 0;
  /** When the latest call was sent. */
  latestAt = 0;
  changes: Changes | undefined;
  #input: number | undefined;
  #growths: number[] = [];
  #coldTurns = 0;
  #calls = 0;
  #output = 0;

  /** The most by which a recent call's input estimate was above the input of the call before it. */
  get growth(): number {
    return Math.max(0, ...this.#growths);
  }

  get meanOutput(): number {
    return Math.ceil(this.#output / Math.max(1, this.#calls));
  }

  see(call: SeenCall, now: number): void {
    const first = this.#calls++ === 0;
    if (this.#input !== undefined)
      this.#growths = [call.estimatedInput - this.#input, ...this.#growths].slice(0, RECENT);
    this.latestAt = now - call.durationMs;
    this.#input = call.inputTokens;
    this.#output += call.outputTokens;
    this.longestOutput = Math.max(this.longestOutput, call.outputTokens);
    this.latestOutput = call.outputTokens;
    this.widest = Math.max(this.widest, call.toolCalls);
    this.fastestMs = first ? call.durationMs : Math.min(this.fastestMs, call.durationMs);
    this.slowestMs = Math.max(this.slowestMs, call.durationMs);
  }

  /** Takes note of how a call used its prompt cache. Gives what the next turn is expected to read from there. */
  seeCache({ price }: { price: ModelPrice | undefined }, tokens: Tokens): number {
    const { cacheRead, cacheWrite } = tokens;
    const input = allInput(tokens);
    const unasked = cachesUnasked(price) && input >= LEAST_CACHED;
    // Claude caches only as far as the request marks, and says how far that is.
    const marked = cacheWrite > 0 || price?.model.includes("claude");
    const stored = marked ? cacheRead + cacheWrite : cacheRead > 0 || unasked ? input : 0;
    this.#coldTurns = cacheRead < stored / 2 ? this.#coldTurns + 1 : 0;
    // A prompt that changes near its start is written on every turn, and never read.
    return this.#coldTurns > 1 ? cacheRead : stored;
  }
}
