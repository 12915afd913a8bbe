import {
  allInput,
  allOutput,
  CallHistory,
  type ModelAdmission,
  type ModelCall,
  type Place,
  type Tokens,
  withCountMargin,
} from "../../../core/index.ts";
import type { RecordedStep } from "./recording.ts";

/** Stands for the settings of a call that went out as it was written. */
const AS_WRITTEN = "";

/** What has happened to a model call since it was first put to the ledger. */
export interface Progress {
  /** The provider has counted its input. */
  counted?: boolean;
  /** It is sent again, after a reply that asked for too many tools. */
  insists?: boolean;
}

/** One conversation in a replay: what the gate would remember of it, and what its provider would have cached. */
export class Conversation {
  readonly #history = new CallHistory();
  /** The model of its latest turn, and what the gate expects that model to read from its cache. */
  #model = "";
  #cachedTokens = 0;
  #settings = AS_WRITTEN;
  /** How much was cached under settings that it has since left. */
  #cachedUnder: Map<string, number> | undefined;
  #input = 0;
  /** How many of the latest reply's recorded tool calls it would still ask for. */
  #toolCallsLeft = Infinity;
  /** The kind of its latest model call, if that would have been its last. */
  #lastIn: string | undefined;
  #over = false;
  /** Whether it would have ended while its recording went on. */
  endedEarly = false;

  /** The call as the gate would describe it now. */
  describe(written: ModelCall, step: RecordedStep, { counted, insists }: Progress): ModelCall {
    // The gate knows when a cache has expired.
    const expired = step.tokens.cacheRead === 0 && written.exposure.cacheWrite !== undefined;
    const cachedOn = (model: string) => (model === this.#model && !expired ? this.#cachedTokens : 0);
    const call = { ...written };
    call.history = this.#history;
    call.insists = insists;
    call.cachedTokens = cachedOn(call.model);
    if (counted) call.inputTokens = call.countedTokens = Math.ceil(withCountMargin(allInput(step.tokens)));
    call.on = (model) => {
      const other = written.on?.(model);
      return other && { ...other, history: this.#history, insists, cachedTokens: cachedOn(model) };
    };
    return call;
  }

  /** What the recorded call would have used as it was admitted: a cap may cut it, and a change empties its cache. */
  usedBy(admission: ModelAdmission, step: RecordedStep): Tokens {
    const { call, capped, outputTokens } = admission;
    let { tokens } = step;
    if (capped && allOutput(tokens) > outputTokens) {
      const reasoning = Math.min(tokens.reasoning, outputTokens);
      tokens = { ...tokens, reasoning, output: outputTokens - reasoning };
    }
    if (step.outcome !== "ok") return tokens;
    const settings = settingsOf(admission, step);
    if (settings !== this.#settings) {
      this.#cachedUnder ??= new Map();
      this.#cachedUnder.set(this.#settings, this.#input);
      tokens = readingAtMost(this.#cachedUnder.get(settings) ?? 0, tokens, call);
    }
    this.#settings = settings;
    this.#input = allInput(tokens);
    this.#model = call.model;
    this.#cachedTokens = this.#history.seeCache(call, tokens);
    return tokens;
  }

  /** Its latest reply may ask for this many tool calls. With none, its loop is over. */
  allow(toolCalls: number, place: Place): void {
    this.#toolCallsLeft = toolCalls;
    this.#lastIn = toolCalls === 0 ? place.kind : undefined;
    this.#over = false;
  }

  /** Whether the agent would get to a recorded step. An ended loop takes up again at a model call of another kind. */
  reaches(step: RecordedStep, place: Place): boolean {
    if (step.type === "model") return !this.#over || place.kind !== this.#lastIn;
    this.#over = this.#lastIn !== undefined;
    this.endedEarly ||= this.#over;
    return this.#toolCallsLeft-- > 0;
  }

  get isOver(): boolean {
    return this.#over;
  }
}

/** The changes to a request that its prompt cache depends on. */
function settingsOf(admission: ModelAdmission, step: RecordedStep): string {
  const { call, dropTools, keepCache, toolsOff, oneTool, thinkingCap } = admission;
  const changes = [
    call.model !== step.name && call.model,
    !keepCache && dropTools.join(),
    call.cachesSettings && (toolsOff ? "no tools" : oneTool && "one tool"),
    call.cachesSettings && thinkingCap,
  ];
  return changes.filter(Boolean).join(" ");
}

/** What is no longer read from the cache is written to it again, or paid for as plain input. */
function readingAtMost(cached: number, tokens: Tokens, { exposure }: ModelCall): Tokens {
  const cacheRead = Math.min(cached, tokens.cacheRead);
  const paidAs = exposure.cacheWrite ? "cacheWrite" : "input";
  return { ...tokens, cacheRead, [paidAs]: tokens[paidAs] + tokens.cacheRead - cacheRead };
}
