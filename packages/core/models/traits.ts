import type { ModelPrice } from "../prices/index.ts";
import { type Fact, MODEL_FACTS } from "./facts.ts";

type Facts = { [Name in keyof typeof MODEL_FACTS]: (typeof MODEL_FACTS)[Name]["otherwise"] };

/** What a model's name tells about it. */
export interface ModelTraits extends Facts {
  /** As `claudeVersion` gives it. */
  claude: number;
  /** GPT's version, likewise. */
  gpt: number;
  gemini: boolean;
}

const factOf = <T>({ rules, otherwise }: Fact<T>, name: string): T =>
  rules.find(([pattern]) => pattern.test(name))?.[1] ?? otherwise;

/** Such as 4.5; 0 for other models. */
export function claudeVersion(model: string): number {
  const version = /claude-(?:[a-z]+-)?(\d)(?:[-.](\d)\b)?/i.exec(model);
  return version ? Number(`${version[1]}.${version[2] ?? 0}`) : 0;
}

/** Whether a change of tool choice or thinking budget empties the model's prompt cache. */
export const cachesSettings = (model: string): boolean => claudeVersion(model) > 0;

export function traitsOf(model: string): ModelTraits {
  const name = model.toLowerCase();
  const facts = Object.entries<Fact<unknown>>(MODEL_FACTS).map(([key, fact]) => [key, factOf(fact, name)]);
  return {
    ...(Object.fromEntries(facts) as Facts),
    claude: claudeVersion(name),
    gpt: Number(/gpt-(\d(\.\d)?)/.exec(name)?.[1] ?? 0),
    gemini: name.includes("gemini"),
  };
}

const documentedLimit = (model: string) => factOf(MODEL_FACTS.outputLimit, model.toLowerCase());

/** The most that the model writes in one reply, by the policy or else by its maker. A higher cap is rejected. */
export const outputLimit = (model: string, price?: ModelPrice): number | undefined =>
  price?.maxOutputTokens ?? documentedLimit(model) ?? (price && documentedLimit(price.model));

/** The allowance for output that the model's cap does not bound. */
export const uncappedOutput = (model: string, reasons: boolean): number =>
  factOf(MODEL_FACTS.uncappedOutput, model.toLowerCase())[reasons ? 1 : 0];
