// What the ledger does for a step, beside starting and ending one span of the OpenTelemetry SDK.
import { trace } from "@opentelemetry/api";
import { admitModel, definePolicy, Hold, Ledger, modelAmount, settleModel } from "../dist/core/index.js";
import { startHostSdk } from "./agent/contenders.mjs";
import { printRow, seededRandom, sideBySide } from "./measure.mjs";

await startHostSdk(() => {});
const tracer = trace.getTracer("bench");
const attributes = Object.fromEntries(
  Array.from({ length: 15 }, (_, index) => [`attribute.${index}`, index % 2 ? index : `value ${index}`]),
);

const policy = definePolicy({ defaults: { ceilings: { usd: 1e6, tokens: 1e12, toolCalls: 50 } } });
const ledger = new Ledger({ policy: policy.forClass("bench"), now: 0 });
const place = { kind: "generation" };
const moment = { now: 1, mayWait: true };
const price = policy.prices.find({ model: "gpt-4.1", provider: "openai", at: Date.parse("2026-12-01") });

const random = seededRandom(1);
const steps = Array.from({ length: 256 }, () => {
  const input = Math.ceil(random() * 20_000);
  const tokens = { input, cacheRead: 0, cacheWrite: 0, output: Math.ceil(random() * 1000), reasoning: 0 };
  const cost = price.cost({ tokens }).total;
  const call = {
    model: "gpt-4.1",
    price,
    inputTokens: input,
    cachedTokens: 0,
    exposure: {},
    maxOutputTokens: 1024,
    outputLimit: 32_768,
    leastOutputTokens: 1,
    choices: 1,
    reasons: false,
    tools: [],
    retry: false,
  };
  const result = { cost, tokens, answered: true, measured: true, cut: false, toolCalls: 0, durationMs: 1 };
  return { call, result, worst: modelAmount(cost * 2, tokens, 0), used: modelAmount(cost, tokens, 0) };
});

const us = await sideBySide(
  {
    span() {
      for (const _ of steps) tracer.startSpan("chat", { attributes }).end();
    },
    hold() {
      for (const { worst, used } of steps) new Hold(ledger.accountsFor(place), worst, true).settle(used);
    },
    admit() {
      for (const { call, result } of steps)
        settleModel(ledger, place, admitModel(ledger, place, call, moment), result, 1);
    },
  },
  { calls: 100, warmUpRounds: 3 },
);
const beside = us.span / steps.length;
printRow({ work: "Hold and settle, beside a span", ours: us.hold / steps.length, beside });
printRow({ work: "Whole admission and settling, beside a span", ours: us.admit / steps.length, beside });
