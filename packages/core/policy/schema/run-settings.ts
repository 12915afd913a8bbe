import * as z from "zod/mini";
import { readCount, readDuration, readMoney, readShare } from "../quantities.ts";
import { respellKind } from "../step-kinds.ts";
import {
  about,
  aboveZero,
  count,
  fields,
  flag,
  named,
  oneOf,
  oneOrMore,
  optionalFields,
  period,
  quantity,
  scalar,
  shorthand,
  switchedOff,
  text,
  threshold,
} from "./parts.ts";

const byKind = <Value extends z.ZodMiniType>(value: Value) => named(value, respellKind);
const share = quantity(readShare);
const countLimit = threshold(readCount);
const message = scalar(z.string(), String);
const rung = threshold(readShare);

const ceilings = optionalFields(() => ({
  usd: about("US dollars for the whole run, such as 2 or $0.25.", threshold(readMoney)),
  tokens: about(
    "Tokens for the whole run, such as 200k: one total, or a ceiling per token class.",
    z.union([
      shorthand(countLimit, (total) => ({ total })),
      optionalFields(() => ({
        total: about("All five token classes together.", countLimit),
        input: about("Input tokens that were neither read from a cache nor written to one.", countLimit),
        cacheRead: about("Input tokens read from a prompt cache.", countLimit),
        cacheWrite: about("Input tokens written to a prompt cache.", countLimit),
        output: about("Output tokens, without reasoning.", countLimit),
        reasoning: about("Reasoning tokens.", countLimit),
      })),
    ]),
  ),
  toolCalls: about("Tool calls in the whole run.", countLimit),
  retries: about("Attempts after the first, at models and tools together.", countLimit),
  wallClock: about("Time from the start of the run, such as 90s or 5m.", threshold(readDuration)),
}));

const tool = optionalFields(() => ({
  usd: about("The price of one call.", quantity(readMoney)),
  latency: about("How long a call usually takes.", quantity(readDuration)),
  kind: about(
    "The step kind of its calls, such as retrieval.",
    scalar(z.string(), (name) => respellKind(name.trim())),
  ),
  optional: about("Whether it is dropped when the run's budget gets low.", flag),
  maxCalls: about("Calls of this tool in one run.", countLimit),
}));

const ladder = z.union([
  switchedOff({
    dropTools: Infinity,
    skipReflection: Infinity,
    cheaperModel: Infinity,
    finalAnswer: Infinity,
  }),
  optionalFields(() => ({
    dropTools: about(
      "Once this share is spent, drop optional tools, and slow ones if time is the tightest ceiling.",
      rung,
    ),
    skipReflection: about("Skip reflection once this share is spent.", rung),
    cheaperModel: about("Switch to `ladder.model` once this share is spent.", rung),
    finalAnswer: about("Make a last call, with tools off, once this share is spent.", rung),
    slowTool: about("A tool that takes longer than this is slow.", threshold(readDuration)),
    model: about(
      "The cheaper model: one name, or a map such as { gpt-4.1: gpt-4.1-mini }.",
      z.union([shorthand(text, (name) => new Map([["*", name]])), named(text)]),
    ),
  })),
]);

export const mode = about(
  "In shadow mode a run records what would have been done, and never delays or refuses.",
  oneOf("enforce", "shadow"),
);
export const tools = about("Prices, kinds and limits of tools, by name.", named(tool));

/** What a class, the defaults and code can all set. */
export const runSettings = {
  mode,
  ceilings: about("What one run may use. `off` lifts a ceiling that the defaults set.", ceilings),
  preset: about(
    "`explore` makes retrieval decay. `verify` reserves 25%.",
    oneOrMore(oneOf("explore", "verify")),
  ),
  tools,
  kinds: about(
    "What belongs to each step kind, and the model that serves it.",
    byKind(
      optionalFields(() => ({
        tools: about("Tools whose calls are of this kind.", oneOrMore(text)),
        nodes: about("LangGraph nodes whose steps are of this kind.", oneOrMore(text)),
        agents: about("Agents whose steps are of this kind.", oneOrMore(text)),
        model: about("The model that serves this kind.", text),
      })),
    ),
  ),
  partitions: about(
    "The most of each ceiling that a step kind may spend, by kind.",
    byKind(threshold(readShare)),
  ),
  decay: about(
    "Step kinds whose allowance tapers.",
    byKind(
      z.union([
        switchedOff(false),
        optionalFields(() => ({
          share: about("The kind's share of the budget.", share),
          rate: about(
            "What one round may spend of what is left of that share.",
            quantity(aboveZero(readShare)),
          ),
        })),
      ]),
    ),
  ),
  reserve: about(
    "The share of every ceiling that only verification can spend.",
    z.union([
      shorthand(threshold(readShare), (verification) => ({ verification })),
      fields(() => ({ verification: about("Its share, such as 25%.", threshold(readShare)) })),
    ]),
  ),
  ladder: about("How a run degrades as its tightest ceiling is used up, or off.", ladder),
  confidence: about(
    "The confidence gate: a cheap model first, and a strong one when it is unsure.",
    optionalFields(() => ({
      cheap: about("The model that is asked first.", text),
      strong: about("The model that takes over.", text),
      threshold: about("Escalate under this confidence.", share),
      margin: about("Escalate when the top candidates are this close.", share),
    })),
  ),
  loops: about("What the loop breaker does with a loop.", oneOf("flag", "answer", "stop", "off")),
  keepBack: about("Whether a run keeps back room for a final answer.", flag),
  minOutputTokens: about(
    "A call that cannot be given this many output tokens is refused.",
    z.union([
      shorthand(count, (tokens) => ({ plain: tokens, reasoning: tokens })),
      optionalFields(() => ({
        plain: about("For a call without reasoning.", count),
        reasoning: about("For a call with reasoning.", count),
      })),
    ]),
  ),
  maxWait: about("How long a step waits for room while no call in flight ends.", quantity(readDuration)),
  idle: about("A conversation with no call for this long has ended.", period),
  atCeiling: about(
    "Whether a run at its usd ceiling is made to answer, or waits for a grant.",
    oneOf("answer", "ask"),
  ),
  askFor: about("How long a run waits for a grant.", period),
  exhaustedMessage: about(
    "What a streamed chat ends with when its run is exhausted: one text, or one for each cause.",
    z.union([shorthand(message, (only) => new Map([["default", only]])), named(message)]),
  ),
};

export const overridesSchema = optionalFields(() => runSettings);

/** What code may set for one run, over its task class. */
export type ClassInput = z.input<typeof overridesSchema>;
/**
 * The most that one run may use, as it is written in a policy or given to `withRun`.
 *
 * @example
 * const ceilings: CeilingsInput = { usd: 1, tokens: "200k", toolCalls: 20, wallClock: "5m" };
 */
export type CeilingsInput = z.input<typeof ceilings>;
