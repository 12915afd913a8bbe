import { expect, it } from "vitest";
import { modelStep } from "../../../test/support/recorded-run.ts";
import { runOf } from "../../../test/support/stored-runs.ts";
import { definePolicy } from "../../core/index.ts";
import { repriceRun } from "./reprice-run.ts";

const catalogue = definePolicy({}).prices;
const own = definePolicy({ models: { "gpt-4o": { input: 1, output: 1 } } }).prices;
const call = (more) => modelStep(1000, 0, { cost: 9e6, ...more });

it.each([
  ["the processor priced", {}, 2.5e6, 1e6],
  ["its span stated", { priceFacts: { stated: true } }, undefined, 1e6],
  ["the agent estimated", { priceFacts: { stated: true, tokens: "estimated" } }, undefined, undefined],
  ["has no usage", { priceFacts: { tokens: "unknown" } }, undefined, undefined],
  ["was refused", { outcome: "refused" }, undefined, undefined],
])(
  "gives a call that %s the catalogue's price, and the policy's, where it may",
  (_, more, listed, written) => {
    const run = runOf([call(more)]);
    expect([catalogue, own].map((prices) => repriceRun(run, prices)?.cost)).toEqual([listed, written]);
  },
);

it("keeps the spend that no step shows, moves findings with their steps, and is done after one pass", () => {
  const finding = {
    kind: "cycle",
    subject: "",
    steps: [0],
    cost: 4.5e6,
    message: "It looped, at a cost of $0.0045.",
  };
  const run = runOf([call({ priceFacts: { stated: true } })], { cost: 29e6, pathologies: [finding] });
  const repriced = repriceRun(run, own);
  expect(repriced).toMatchObject({
    cost: 21e6,
    pathologies: [{ cost: 5e5, message: "It looped, at a cost of $0.0005." }],
  });
  expect(repriceRun(repriced, own)).toBeUndefined();
});
