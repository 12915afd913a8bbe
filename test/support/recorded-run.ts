import { addTokens, noTokens } from "../../packages/core/index.ts";

/** A call of `gpt-4o`, at $2.50 and $10 a million tokens. */
export const modelStep = (input = 1000, output = 100, more = {}) => ({
  type: "model",
  name: "gpt-4o",
  kind: "generation",
  cost: input * 2500 + output * 10_000,
  tokens: { ...noTokens(), input, output },
  ...more,
});

export const toolStep = (name = "search", more = {}) => ({ type: "tool", name, kind: "tool", ...more });

/** A tool loop whose context grows by 500 tokens a turn, and then its answer. */
export const toolLoop = (turns: number) => [
  ...Array.from({ length: turns }, (_, turn) => [
    modelStep(1000 + turn * 500),
    toolStep("search", { args: `${turn}`, result: `${turn}` }),
  ]).flat(),
  modelStep(1000 + turns * 500),
];

/** A run as the store gives it. Steps take a second each, in turn, unless they say otherwise. */
export function recordedRun(partialSteps, more = {}) {
  const steps = partialSteps.map((step, at) => ({
    ...{ attempt: 1, startMs: at * 1000, durationMs: 1000, outcome: "ok", cost: 0, basis: "measured" },
    ...{ tokens: noTokens(), held: 0, worker: -1, args: "", result: "", ...step },
  }));
  const tokens = noTokens();
  for (const step of steps) addTokens(tokens, step.tokens);
  const count = (type) => steps.filter((step) => step.type === type).length;
  return {
    ...{ traceId: "trace", spanId: "span", taskClass: "research", status: "ok", success: undefined },
    ...{
      startedAt: Date.UTC(2025, 10, 20),
      ceilings: {},
      unpricedCalls: 0,
      looseCalls: 0,
      events: [],
      refusals: 0,
      workers: [],
    },
    durationMs: Math.max(0, ...steps.map((step) => step.startMs + step.durationMs)),
    cost: steps.reduce((sum, step) => sum + step.cost, 0),
    ...{ tokens, modelCalls: count("model"), toolCalls: count("tool"), steps, ...more },
  };
}
