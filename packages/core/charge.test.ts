import { expect, test } from "vitest";
import { chargeReply, definePolicy, noTokens, toNanos, toUsd } from "./index.ts";

const { prices } = definePolicy({ models: { house: { input: 1, output: 1 } } });
const usage = { tokens: { ...noTokens(), input: 100_000 } };
const charge = (reply) =>
  chargeReply(prices, { provider: "openai", at: Date.parse("2027-01-01"), model: "", usage, ...reply });

test.each([
  ["the model that answered", { requestModel: "gpt-4o", model: "gpt-4o-2024-05-13" }, 0.5, "measured"],
  ["the policy's price of the model asked for", { requestModel: "house", model: "gpt-4o" }, 0.1, "measured"],
  ["the model asked for, behind a deployment", { requestModel: "gpt-4o", model: "eu-7" }, 0.25, "measured"],
  ["the model asked for, over a family", { requestModel: "gpt-4o", model: "gpt-9" }, 0.25, "measured"],
  [
    "a listed model that answered for a new one",
    { requestModel: "gpt-9", model: "gpt-4o" },
    0.25,
    "measured",
  ],
  ["what the gateway reports", { requestModel: "house", reportedCost: toNanos(7) }, 7, "measured"],
  ["an estimate, without a count", { requestModel: "gpt-4o", estimated: true }, 0.25, "estimated"],
  ["as unpriced, without a price", { requestModel: "mine", model: "mine" }, 0, "unpriced"],
  [
    "its side calls too",
    { requestModel: "gpt-4o", sideCalls: [{ model: "gpt-4.1", usage }] },
    0.45,
    "measured",
  ],
])("a reply is charged %s", (_what, reply, usd, basis) => {
  const { cost, mostCost, ...rest } = charge(reply);
  expect([toUsd(cost), rest.basis, mostCost]).toEqual([usd, basis, undefined]);
});

test("a new model is charged its family's price as an estimate, and may have cost twice that", () => {
  const { cost } = charge({ requestModel: "gpt-6.1-sol" });
  expect(charge({ requestModel: "gpt-6.9-sol" })).toMatchObject({
    cost,
    basis: "estimated",
    mostCost: cost * 2,
  });
});

test.each([
  ["flex", "2026-01-01", 0.0625, "estimated"],
  ["flex", "2027-01-01", 0.0625, "measured"],
  ["default", "2026-01-01", 0.125, "measured"],
])("the %s tier on %s is an estimate only if its prices start later", (serviceTier, day, usd, basis) => {
  const charged = charge({ requestModel: "gpt-5", at: Date.parse(day), usage: { ...usage, serviceTier } });
  expect([toUsd(charged.cost), charged.basis, charged.mostCost]).toEqual([usd, basis, undefined]);
});
