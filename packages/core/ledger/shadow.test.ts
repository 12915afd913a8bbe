import { expect, it } from "vitest";
import { shadowVerdict, spentAfter } from "./shadow.ts";

it.each([
  [["drop_tools", "exhausted"], "limits.tenant", { outcome: "stopped", cause: "limits.tenant" }],
  [["exhausted"], "", { outcome: "stopped", cause: "unknown" }],
  [["loop", "cheaper_model", "drop_tools"], "", { outcome: "degraded", cause: "cheaper_model" }],
  [["overrun", "step_refused", "loop"], "", { outcome: "degraded", cause: "step_refused" }],
  [["overrun", "ungated"], "", undefined],
])("sums up the reasons %j", (reasons, exceeded, verdict) => {
  expect(shadowVerdict(reasons, exceeded)).toEqual(verdict);
});

it("counts the steps that began at or after the first change, and no remark or other event as one", () => {
  const steps = [1, 2, 4, 8].map((cost, n) => ({ cost, startMs: 10 * n }));
  const events = Object.entries({ grant: 0, overrun: 5, drop_tools: 20, exhausted: 30 }).map(
    ([name, atMs]) => ({ name, atMs }),
  );
  expect(spentAfter(["overrun", "drop_tools", "exhausted"], { cost: 15, steps, events })).toBe(12);
  expect(spentAfter(["overrun"], { cost: 15, steps, events })).toBe(0);
});
