import { expect, it } from "vitest";
import { modelStep, recordedRun, toolLoop } from "../../../../test/support/recorded-run.ts";
import { definePolicy, parsePolicy } from "../../../core/index.ts";
import { Replayer } from "../index.ts";
import { policyText } from "./policy-text.ts";
import { suggestForClass } from "./suggest.ts";

const history = (count, more = () => ({ success: 1 })) =>
  Array.from({ length: count }, (_, n) => recordedRun(toolLoop(n + 1), more(n)));
const suggest = (runs, { keep = 0.9, taskClass = "research", policy = definePolicy({}) } = {}) =>
  suggestForClass(taskClass, runs, { policy, keep });

function replayed(runs, text) {
  const replayer = new Replayer(parsePolicy(text, "suggested.yaml"));
  for (const run of runs) replayer.add(run);
  return replayer.total;
}

it("writes a policy whose replay keeps the chosen share, and no more than it needs to", () => {
  const runs = [...history(39), recordedRun(toolLoop(200), { success: 0 })];
  const suggestion = suggest(runs);
  const total = replayed(runs, policyText("", [suggestion], 0.9));
  expect(total.successVerdicts.untouched).toBe(36);
  expect(total.saved).toBe(suggestion.chosen.totals.saved);
  expect(suggestion.chosen.limit).toBeGreaterThan(runs[35].cost * 1.05);
  const saved = suggestion.curve.map((point) => point.totals.saved);
  expect(saved).toEqual(saved.toSorted((a, b) => b - a));
});

it("finds the lowest round ceiling among many runs, and each row of its curve is what replay gives", () => {
  const runs = Array.from({ length: 120 }, (_, n) =>
    recordedRun([...toolLoop(n % 3), modelStep(1000 + ((n * 7919) % 50_000))], { success: 1 }),
  );
  const under = (limit) => replayed(runs, `defaults: { ceilings: { usd: ${limit / 1e9} } }`);
  const { chosen, curve } = suggest(runs);
  expect(under(chosen.limit).verdicts.untouched).toBe(109);
  expect(under(chosen.limit - 1e6).verdicts.untouched).toBeLessThan(109);
  for (const { limit, totals } of curve) expect(totals).toEqual(under(limit));
});

it("leaves more room where the policy reserves a tail", () => {
  const runs = history(20).map((run) =>
    recordedRun([...toolLoop(run.toolCalls), modelStep(10, 10, { kind: "verification" })], { success: 1 }),
  );
  const reserved = suggest(runs, {
    policy: definePolicy({ defaults: { reserve: { verification: "50%" } } }),
  });
  expect(reserved.chosen.limit).toBeGreaterThan(suggest(runs).chosen.limit * 1.9);
});

it("says when the sample is small, or success is unknown", () => {
  expect(suggest(history(4)).notes.join()).toMatch(/Only 4 runs.*at least 9/);
  const unknown = suggest(history(20, () => ({})));
  expect(unknown.notes.join()).toMatch(/Success is unknown for 20 runs/);
  expect(unknown.basis.runs).toBe(20);
  expect(suggest(history(20, () => ({ success: 0 }))).notes.join()).toMatch(/No run succeeded/);
  expect(suggest([recordedRun([], { modelCalls: 2 })]).chosen).toBeUndefined();
});

it("puts the ceiling on tokens where a USD ceiling would refuse the model", () => {
  const runs = history(20).map((run) =>
    recordedRun(
      run.steps.map((step) => ({ ...step, name: "house", cost: 0, basis: "unpriced" })),
      { success: 1 },
    ),
  );
  const text = policyText("", [suggest(runs)], 0.9);
  expect(text).toMatch(/house has no price/);
  expect(replayed(runs, text).successVerdicts.untouched).toBe(19);
});

it("keeps the rest of a policy, and replaces only its own earlier comments", () => {
  const base = [
    "\uFEFF# Ours",
    "models: { house: { input: $3, output: 12 } }",
    "defaults: { ceilings: &usual { usd: 9, toolCalls: 500 } }",
    "classes:",
    "  research:",
    "    # Keep this",
    "    ceilings: *usual",
    "  other: { ceilings: { usd: 7 } }",
  ].join("\r\n");
  const suggestion = suggest(history(20));
  const text = policyText(base, [suggestion], 0.9);
  const policy = parsePolicy(text, "suggested.yaml");
  expect(policy.forClass("research").ceilings).toMatchObject({
    usd: suggestion.chosen.limit,
    toolCalls: 500,
  });
  expect(["other", "any"].map((name) => policy.forClass(name).ceilings.usd)).toEqual([7e9, 9e9]);
  expect(text).toMatch(/# Ours.*input: \$3.*# Keep this/s);
  expect(policyText(text, [suggestion], 0.9)).toBe(text);
});

it.each([
  ["its anchor", "classes:\n  research: &r { ceilings: { usd: 9, toolCalls: 500 } }\n  other: *r"],
  [
    "an anchor inside it",
    "classes:\n  research: { ceilings: { usd: &u 9, toolCalls: 500 } }\n  other: { ceilings: { usd: *u } }",
  ],
  [
    "its anchor, merged",
    "classes:\n  research: &r { ceilings: &c { usd: 9, toolCalls: 500 } }\n  other: { <<: *r }\n  third: { ceilings: *c }",
  ],
  ["a merge", "classes:\n  other: &o { ceilings: { usd: 9, toolCalls: 500 } }\n  research: { <<: [*o] }"],
  [
    "other spellings",
    "Classes:\r\u00a0 research: { CEILINGS: { USD: $9, tool_calls: 500 } }\r  other: { ceilings: { usd: 9 } }",
  ],
])("changes one ceiling of one class, in a file with %s", (_, base) => {
  const suggestion = suggest(history(20));
  const policy = parsePolicy(policyText(base, [suggestion], 0.9), "suggested.yaml");
  expect(policy.forClass("research").ceilings).toMatchObject({
    usd: suggestion.chosen.limit,
    toolCalls: 500,
  });
  for (const name of policy.settings.classes.keys()) {
    if (name !== "research") expect(policy.forClass(name).ceilings.usd).toBe(9e9);
  }
});

it.each([
  "/a/:id",
  "a: b # c",
  "true",
  "007",
  "*x",
  "two\nlines",
  "\u001b[31m",
  "__proto__",
  "研究",
  " padded ",
])("writes the class name %j as text", (taskClass) => {
  const suggestion = suggest(history(3), { taskClass });
  const text = policyText("", [suggestion], 0.9);
  expect(text).not.toContain("\u001b");
  expect(parsePolicy(text, "suggested.yaml").forClass(taskClass).ceilings.usd).toBe(suggestion.chosen.limit);
});
