import {
  type Action,
  chooseAction,
  GENERATION,
  outputLimit,
  quoteActions,
  respellKind,
  toNanos,
  toolKind,
  toUsd,
} from "../../core/index.ts";
import { promptTokens } from "../formats/index.ts";
import type { Run } from "../run/run.ts";
import type { Runtime } from "../run/runtime.ts";

/**
 * A tool call that the run might make.
 *
 * @example
 * run.price({ tool: "web_search", usd: 0.005 });
 */
export interface ToolAction {
  /** Its name, as in the policy's `tools`. */
  tool: string;
  /** The price of one call, in dollars; by default the policy's. */
  usd?: number | undefined;
  /** Its step kind, which decides the share of the budget that it may use. */
  kind?: string | undefined;
}

/**
 * A model call that the run might make.
 *
 * @example
 * run.price({ model: "gpt-4.1", prompt: messages, outputTokens: 500 });
 */
export interface ModelAction {
  /** Its name, as it would be sent to the provider. */
  model: string;
  /** The messages or text to be sent, from which the input is estimated. */
  prompt?: unknown;
  /** The size of the input, if you know it. `prompt` is then not needed. */
  inputTokens?: number | undefined;
  /** The size of the reply. By default that of the run's longest so far, or 1,000 before the first. */
  outputTokens?: number | undefined;
  /** Its step kind, which decides the share of the budget that it may use. */
  kind?: string | undefined;
}

/**
 * What `run.price` takes.
 *
 * @example
 * const plan: PlannedAction[] = [{ tool: "web_search" }, { model: "gpt-4.1", inputTokens: 8000 }];
 */
export type PlannedAction = ToolAction | ModelAction;

/**
 * One of the things that `run.choose` picks from: a call, or several in a row as `actions`.
 *
 * @example
 * const research: Candidate = { actions: [{ tool: "web_search" }, { tool: "crawl" }], gain: 0.6 };
 */
export type Candidate = (PlannedAction | { actions: readonly PlannedAction[] }) & {
  /** What it is expected to be worth, in any unit that all candidates share. */
  gain: number;
};

/**
 * What `run.price` gives. Nothing has been held or sent.
 *
 * @example
 * const { usd, affordable, refusedBy } = run.price({ tool: "crawl" });
 */
export interface Quote {
  /** What it will probably cost, in dollars; `Infinity` if a model has no price. */
  usd: number;
  /** The most that it can cost, which is held against the ceilings while it runs. */
  worstUsd: number;
  /** How long it will probably take, by the policy or by earlier calls; undefined if neither tells. */
  ms: number | undefined;
  /** Whether it would be admitted now, whole, leaving room for a final answer. */
  affordable: boolean;
  /** If not, the ceiling or the rung in the way. */
  refusedBy: string | undefined;
}

const USUAL_OUTPUT_TOKENS = 1000;

export function priceOf(
  runtime: Runtime,
  run: Run,
  planned: PlannedAction | readonly PlannedAction[],
): Quote {
  const actions = [planned].flat().map((each) => actionOf(runtime, run, each));
  const { cost, worst, ms, refusedBy } = quoteActions(run.ledger, actions, runtime.clock.now());
  return { usd: toUsd(cost), worstUsd: toUsd(worst), ms, affordable: refusedBy === undefined, refusedBy };
}

export function chooseFrom<T extends Candidate>(
  runtime: Runtime,
  run: Run,
  candidates: readonly T[],
): T | undefined {
  const described = candidates.map((given) => {
    if (!Number.isFinite(given.gain))
      throw new TypeError(`A candidate's gain must be a number, not ${given.gain}.`);
    const planned = "actions" in given ? given.actions : [given as PlannedAction];
    return { given, gain: given.gain, actions: planned.map((each) => actionOf(runtime, run, each)) };
  });
  return chooseAction(run.ledger, described, runtime.clock.now())?.given;
}

function actionOf(runtime: Runtime, { ledger, policy }: Run, planned: PlannedAction): Action {
  const { tool, model } = Object(planned) as Partial<ToolAction & ModelAction>;
  if (typeof (tool ?? model) !== "string") {
    throw new TypeError(
      'An action names a tool or a model, as in { tool: "search" } or { model: "gpt-4.1", prompt }.',
    );
  }
  const around = planned.kind ? respellKind(planned.kind) : runtime.scope.kind;
  if ("tool" in planned) {
    const { tool: name, usd } = planned;
    const price = usd === undefined ? undefined : toNanos(quantity("usd", usd));
    return {
      kind: toolKind(ledger, name, around),
      tool: { name, price, latencyMs: runtime.latencies.usual(name) },
    };
  }
  const inputTokens = Math.ceil(
    quantity("inputTokens", planned.inputTokens ?? promptTokens(planned.model, planned.prompt)),
  );
  const outputTokens = Math.ceil(
    quantity("outputTokens", planned.outputTokens ?? (ledger.history.longestOutput || USUAL_OUTPUT_TOKENS)),
  );
  const on = (model: string) => ({
    model,
    price: policy.prices.find({ model, provider: "", at: runtime.clock.now() }),
    inputTokens,
    cachedTokens: 0,
    exposure: {},
    maxOutputTokens: outputTokens,
    outputLimit: outputLimit(model),
    leastOutputTokens: 1,
    choices: 1,
    reasons: false,
    tools: [],
    retry: false,
  });
  return {
    kind: around ?? GENERATION,
    model: { ...on(planned.model), on },
    latencyMs: runtime.latencies.usual(planned.model),
  };
}

function quantity(name: string, value: number): number {
  if (Number.isFinite(value) && value >= 0) return value;
  throw new RangeError(`An action's ${name} must be a number, 0 or more, not ${value}.`);
}
