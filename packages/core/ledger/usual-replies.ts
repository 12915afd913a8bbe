import { allInput, allOutput, type Tokens } from "../usage.ts";

/** Only the latest replies count, so that the figures follow a change of prompt. */
const REPLIES_KEPT = 50;

/** Names come from requests, so there may be any number of them. Those used longest ago are forgotten. */
const MAX_REMEMBERED = 2000;

interface Sent {
  inputTokens: number;
  countedTokens?: number | undefined;
  unseenInput?: boolean | undefined;
  choices: number;
}

/** What the latest finished replies of one model in one task class were like. Undefined until there is one. */
export class UsualReply {
  readonly #replies: { output: number; input: number; cached: number; guessed: number; found: number }[] = [];

  /** The mean output per choice, reasoning included. */
  get output(): number | undefined {
    return this.#replies.length > 0 ? Math.round(this.#total("output") / this.#replies.length) : undefined;
  }

  get longest(): number {
    return Math.max(0, ...this.#replies.map(({ output }) => output));
  }

  /** The tokens that the provider counted for each one that we estimated. */
  get density(): number | undefined {
    return this.#total("guessed") > 0 ? this.#total("found") / this.#total("guessed") : undefined;
  }

  /** The share of input that was read from the prompt cache. */
  get cachedShare(): number {
    return this.#total("cached") / Math.max(1, this.#total("input"));
  }

  see({ inputTokens, countedTokens = inputTokens, unseenInput, choices }: Sent, tokens: Tokens): void {
    const input = allInput(tokens);
    const guessed = unseenInput ? 0 : inputTokens - countedTokens;
    const found = guessed > 0 ? Math.max(0, input - countedTokens) : 0;
    const output = Math.ceil(allOutput(tokens) / choices);
    this.#replies.push({ output, input, cached: tokens.cacheRead, guessed, found });
    if (this.#replies.length > REPLIES_KEPT) this.#replies.shift();
  }

  #total(figure: "output" | "input" | "cached" | "guessed" | "found"): number {
    return this.#replies.reduce((sum, reply) => sum + reply[figure], 0);
  }
}

/** The usual reply of each model in each task class. */
export class UsualReplies {
  readonly #byName = new Map<string, UsualReply>();

  of(taskClass: string, model: string): UsualReply {
    const name = JSON.stringify([taskClass, model]);
    const usual = this.#byName.get(name) ?? new UsualReply();
    this.#byName.delete(name);
    this.#byName.set(name, usual);
    if (this.#byName.size > MAX_REMEMBERED) this.#byName.delete(this.#byName.keys().next().value as string);
    return usual;
  }
}
