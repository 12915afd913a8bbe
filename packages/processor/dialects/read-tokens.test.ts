import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { runsOf, stepOf } from "../../../test/support/foreign-spans.ts";
import { toJson } from "../../../test/support/spans.ts";
import { agent, chat, span } from "../../../test/support/trace.ts";
import { readBatch } from "../read/index.ts";

const usage = (counts) =>
  Object.fromEntries(Object.entries(counts).map(([name, count]) => [`gen_ai.usage.${name}`, count]));
const call =
  (model) =>
  (input, output, counts = {}) =>
    chat(input, output, { "gen_ai.request.model": model, ...usage(counts) });
/** $3 a million in, $15 out, $0.30 read and $3.75 written. */
const sonnet = call("claude-sonnet-4-20250514");
/** $0.30 in and $2.50 out. */
const gemini = call("gemini-2.5-flash");
const gpt = call("gpt-4o");
const BEDROCK = "opentelemetry.instrumentation.bedrock";

describe("whether the input includes the cache", () => {
  const read = { cache_read_input_tokens: 10_000 };
  const standard = { "cache_read.input_tokens": 10_000 };

  test.each([
    [BEDROCK, sonnet(12_000, 100, { ...read, total_tokens: 12_100 }), 0.0405],
    [BEDROCK, sonnet(12_000, 100, standard), 0.0405],
    [
      "@traceloop/instrumentation-anthropic",
      sonnet(12_000, 100, { ...standard, total_tokens: 12_100 }),
      0.0405,
    ],
    ["opentelemetry.instrumentation.anthropic", sonnet(12_000, 100, read), 0.0105],
    ["any", sonnet(12_000, 100, standard), 0.0105],
    ["any", sonnet(12_000, 100, { ...read, total_tokens: 12_100 }), 0.0105],
    ["any", sonnet(12_000, 100, { ...read, total_tokens: 22_100 }), 0.0405],
    [
      "any",
      sonnet(12_000, 100, { ...read, cache_creation_input_tokens: 1000, total_tokens: 13_100 }),
      0.01425,
    ],
    ["any", gpt(12_000, 100, read), 0.0185],
  ])("is known for %s: %j", (scope, attributes, usd) => {
    expect(stepOf(attributes, { scope })).toMatchObject({ usd, basis: "measured" });
  });

  test.each([
    [sonnet(12_000, 100, read), 0.0105],
    [sonnet(2000, 100, read), 0.0105],
    [sonnet(2000, 100, { total_tokens: 12_100 }), 0.0105],
  ])("is a guess, and so an estimate, for %j", (attributes, usd) => {
    expect(stepOf(attributes)).toMatchObject({ usd, basis: "estimated" });
  });

  test("goes by a scope that is written after its spans", () => {
    const request = JSON.parse(toJson([span("call", [0, 1], sonnet(12_000, 100, read), { scope: BEDROCK })]));
    const { scope, spans } = request.resourceSpans[0].scopeSpans[0];
    request.resourceSpans[0].scopeSpans[0] = { spans, scope };
    expect(readBatch(Buffer.from(JSON.stringify(request)), "json").spans[0].call.tokens.input).toBe(12_000);
  });

  test("a guess does not touch a cost that the span states", () => {
    expect(stepOf({ ...sonnet(2000, 100, read), "runledger.cost.usd": 1 })).toMatchObject({
      usd: 1,
      basis: "measured",
    });
  });
});

test.each([
  [gemini(1000, 200, { reasoning_tokens: 100, total_tokens: 1300 }), 0.00105, "measured"],
  [gemini(1000, 200, { total_tokens: 1300 }), 0.00105, "measured"],
  [gemini(1000, 200, { "experimental.reasoning_tokens": 100 }), 0.00105, "measured"],
  [gemini(1000, 300, { "reasoning.output_tokens": 100 }), 0.00105, "measured"],
  [gemini(1000, 300, { reasoning_tokens: 100 }), 0.00105, "estimated"],
  [gemini(1000, 100, { reasoning_tokens: 200 }), 0.00105, "estimated"],
  [gpt(1000, 300, { reasoning_tokens: 100 }), 0.0055, "measured"],
])("reasoning is paid for once: %j", (attributes, usd, basis) => {
  expect(stepOf(attributes)).toMatchObject({ usd, basis });
});

test("with a grand total, the classes come out right whichever parts the sender left out", () => {
  const counts = fc.uniqueArray(fc.integer({ min: 1, max: 50_000 }), { minLength: 5, maxLength: 5 });
  const property = fc.property(counts, fc.boolean(), fc.boolean(), (given, cacheApart, reasoningApart) => {
    const [input, cacheRead, cacheWrite, output, reasoning] = given;
    fc.pre(reasoning !== cacheRead + cacheWrite);
    const attributes = sonnet(
      input + (cacheApart ? 0 : cacheRead + cacheWrite),
      output + (reasoningApart ? 0 : reasoning),
      {
        cache_read_input_tokens: cacheRead,
        cache_creation_input_tokens: cacheWrite,
        reasoning_tokens: reasoning,
        total_tokens: given.reduce((sum, count) => sum + count),
      },
    );
    expect(stepOf(attributes)).toMatchObject({
      basis: "measured",
      tokens: { input, cacheRead, cacheWrite, output, reasoning },
    });
  });
  fc.assert(property, { seed: 1 });
});

describe("a missing count", () => {
  const withoutOutput = (attributes) => ({ ...attributes, "gen_ai.usage.output_tokens": undefined });

  test.each([gpt(null, 100), gpt(100, null), gpt("", 100), gpt(undefined, 100), gpt(null, null), gpt(0, 0)])(
    "leaves the call unpriced: %j",
    (attributes) => expect(stepOf(attributes)).toMatchObject({ basis: "unpriced", cost: 0 }),
  );

  test.each([
    [gpt(null, 100, { prompt_tokens: 1000 }), 0.0035, "measured"],
    [gpt(undefined, 100, { total_tokens: 1100 }), 0.0035, "measured"],
    [withoutOutput(gpt(1000, 0, { total_tokens: 1100 })), 0.0035, "measured"],
    [gpt(1000, 100, { "cache_read.input_tokens": null }), 0.0035, "measured"],
    [call("text-embedding-3-small")(1000, null), 0.00002, "measured"],
    [withoutOutput(gpt(1000)), 0.0025, "estimated"],
  ])("is made up for where that can be done: %j", (attributes, usd, basis) => {
    expect(stepOf(attributes)).toMatchObject({ usd, basis });
  });

  test("costs nothing on a call that failed", () => {
    const [run] = runsOf([
      span("a", [0, 9], agent("a")),
      span("a/call", [1, 2], gpt(null, null), { failed: true }),
    ]);
    expect(run).toMatchObject({ cost: 0, unpricedCalls: 0 });
  });
});

test.each([
  ["anthropic.messages", "anthropic"],
  ["OpenAI", "openai"],
  ["amazon-bedrock", "aws.bedrock"],
  ["AWS", "aws.bedrock"],
  ["azure.responses", "azure.ai.openai"],
  ["google.generative-ai", "gcp.gemini"],
  ["vertex.anthropic.messages", "gcp.vertex_ai"],
  ["groq.chat", "groq"],
  ["langchain", "openai"],
  [undefined, "openai"],
])("the provider %s of gpt-4o is %s", (written, provider) => {
  expect(stepOf({ ...gpt(5, 5), "gen_ai.system": written }).provider).toBe(provider);
});
