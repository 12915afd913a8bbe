import { type CacheMiss, type ModelAdmission, missOf, type Tokens, type Usage } from "../../core/index.ts";
import type { ModelRequest, Transcript } from "../formats/index.ts";
import type { Turn } from "./turns.ts";

/** As many conversations as a run usually has going at once. */
const REMEMBERED_PROMPTS = 16;

export const CACHE_LIFETIME_MS = { "5m": 300_000, "1h": 3_600_000, "12h": 43_200_000 };

/** A prompt that a provider may have cached. It holds no text. */
interface Prompt extends ReturnType<Transcript["head"]> {
  shape: unknown;
  model: string;
  droppedTools: string;
  turns: number;
  history: string;
  lastTurn: string;
  tokens: Tokens;
  sentAt: number;
  endedAt: number;
  lifetimeMs: number;
}

interface Answered {
  request: ModelRequest;
  admission: ModelAdmission;
  before: Turn | undefined;
  usage: Usage;
  sentAt: number;
  endedAt: number;
}

/** The latest prompt of each of a run's conversations, which tells a miss of the cache from a first write. */
export class CachedPrompts {
  readonly #prompts: Prompt[] = [];

  /** Remembers a call, and gives what it paid again of the turn before it. */
  see({ request, admission, before, usage, sentAt, endedAt }: Answered): CacheMiss | undefined {
    const { transcript, shape, exposure } = request;
    if (!transcript) return undefined;
    const { model, price } = admission.call;
    const { tools, system } = transcript.head();
    const prompt = {
      tools,
      system,
      history: transcript.historyHash(transcript.length),
      lastTurn: transcript.lastTurnHash(transcript.length),
      shape,
      model,
      droppedTools: admission.keepCache ? "" : admission.dropTools.join(),
      turns: transcript.length,
      tokens: usage.tokens,
      sentAt,
      endedAt,
      // A cache that was not asked for lasts at least as long as the shortest that can be.
      lifetimeMs: CACHE_LIFETIME_MS[exposure.cacheWrite ?? "5m"],
    };
    const at = this.#prompts.findLastIndex(
      (each) =>
        each.endedAt <= sentAt && (each.shape === before?.measured?.shape || leadsTo(each, transcript)),
    );
    const [earlier] = at < 0 ? [] : this.#prompts.splice(at, 1);
    if (this.#prompts.push(prompt) > REMEMBERED_PROMPTS) this.#prompts.shift();
    return earlier && price && missOf(earlier.tokens, usage, price, causeOf(earlier, prompt, transcript));
  }
}

/** The same request again, or a longer one that has the prompt's last turn in its place. */
function leadsTo({ turns, history, lastTurn }: Prompt, transcript: Transcript): boolean {
  if (transcript.length < turns || transcript.storedHistory) return false;
  return transcript.length === turns
    ? transcript.historyHash(turns) === history
    : transcript.lastTurnHash(turns) === lastTurn;
}

/** The first that applies, since each would cause a miss whatever those after it did. */
function causeOf(earlier: Prompt, prompt: Prompt, transcript: Transcript): CacheMiss["cause"] {
  if (prompt.model !== earlier.model) return "model";
  if (prompt.tools !== earlier.tools || prompt.droppedTools !== earlier.droppedTools) return "tools";
  // A request shows nothing of a history that the provider keeps.
  if (!transcript.storedHistory) {
    if (prompt.system !== earlier.system) return "system";
    if (prompt.turns < earlier.turns || transcript.historyHash(earlier.turns) !== earlier.history)
      return "message";
  }
  return prompt.sentAt - earlier.sentAt > earlier.lifetimeMs ? "expired" : undefined;
}
