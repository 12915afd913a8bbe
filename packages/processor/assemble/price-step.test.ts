import { expect, test } from "vitest";
import { toProtobuf } from "../../../test/support/spans.ts";
import { agent, chat, ourCall, ourRun, ours, span, T0, tool } from "../../../test/support/trace.ts";
import { definePolicy } from "../../core/index.ts";
import { readBatch } from "../read/index.ts";
import { priceStep } from "./price-step.ts";
import { runsOfTrace } from "./runs-of-trace.ts";

const runOf = (spans) =>
  runsOfTrace(readBatch(toProtobuf(spans), "protobuf").spans, definePolicy({})).runs[0].run;
const stepOf = (attributes) => runOf([span("call", [0, 1], attributes)]).steps[0];
const { prices } = definePolicy({ models: { house: { input: 1, output: 2 } } });
const HOUSE = { "gen_ai.request.model": "house" };

test.each([
  chat(100, 10),
  chat(100, 10, { "gen_ai.provider.name": "openai", "openai.response.service_tier": "priority" }),
  chat(100, 10, { "gen_ai.response.model": "deployment-7" }),
  chat(100, 10, { "gen_ai.request.model": "gpt-audio", "llm.token_count.prompt_details.audio": 60 }),
  chat(100, 10, { "gen_ai.request.model": "nobody-knows", "gen_ai.usage.cost": 0.25 }),
])("a stored step gives its own cost again: %j", (attributes) => {
  const step = JSON.parse(JSON.stringify(stepOf(attributes)));
  expect(step.cost).toBeGreaterThan(0);
  expect(priceStep(step, prices, T0)).toEqual({ cost: step.cost, basis: step.basis });
});

test.each([chat(100, 10, HOUSE), ourCall("root", 0, { ...HOUSE, "runledger.cost.basis": "unpriced" })])(
  "a price that is added later prices an unpriced step: %j",
  (attributes) => {
    const step = stepOf(attributes);
    expect(step.basis).toBe("unpriced");
    expect(priceStep(step, prices, T0)).toEqual({ cost: 120_000, basis: "measured" });
  },
);

test.each([
  chat(-5, 10, HOUSE),
  chat(undefined, undefined, { ...HOUSE, "gen_ai.usage.output_tokens": undefined }),
  tool("house"),
])("no price helps a step without believable tokens: %j", (attributes) =>
  expect(priceStep(stepOf(attributes), prices, T0)).toBeUndefined(),
);

test.each([
  [
    "a gateway's own figure",
    { "gen_ai.provider.name": "openrouter", "gen_ai.usage.cost": 0.25 },
    25e7,
    "measured",
  ],
  ["the catalogue, over a tool's figure", { "gen_ai.usage.cost": 0.25 }, 280_000, "measured"],
  [
    "the policy's price of what was asked for",
    { ...HOUSE, "gen_ai.response.model": "gpt-4.1" },
    120_000,
    "measured",
  ],
  ["its family's price", { "gen_ai.request.model": "gpt-9-nano" }, expect.any(Number), "estimated"],
])("a span is charged %s", (_what, attributes, cost, basis) => {
  const step = stepOf(chat(100, 10, { "gen_ai.request.model": "gpt-4.1", ...attributes }));
  expect(priceStep(step, prices, T0)).toEqual({ cost, basis });
});

test("a run has an unknown cost when another instrumentation shows none of its model calls", () => {
  const crew = [span("a", [0, 9], agent("crew")), span("a/t", [1, 2], tool("search"))];
  expect(runOf(crew).costUnknown).toBe(true);
  expect(runOf([...crew, span("a/m", [3, 4], chat(1))]).costUnknown).toBeUndefined();
  const own = [
    span("root", [0, 9], ourRun("root", 0, 0)),
    span("root/t", [1, 2], ours("tool", "root", tool("search"))),
  ];
  expect(runOf(own).costUnknown).toBeUndefined();
});
