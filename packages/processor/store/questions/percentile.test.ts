import fc from "fast-check";
import { expect, it } from "vitest";
import { times } from "../../../../test/support/stored-runs.ts";
import { percentile, spreadOf } from "./percentile.ts";

it("takes percentiles by nearest rank, as a sort would", () => {
  const values = fc.array(fc.oneof(fc.nat(3), fc.nat()), { minLength: 1, maxLength: 2000, size: "max" });
  const check = (list, percent) => {
    const sorted = list.toSorted((a, b) => a - b);
    const at = (p) => sorted[Math.ceil((p * list.length) / 100) - 1];
    expect(percentile(Float64Array.from(list), percent / 100)).toBe(at(percent));
    expect(spreadOf(Float64Array.from(list))).toMatchObject({
      p50: at(50),
      p95: at(95),
      p99: at(99),
      max: at(100),
    });
  };
  fc.assert(fc.property(values, fc.integer({ min: 1, max: 100 }), check), { seed: 3 });
  expect(percentile(Float64Array.from(times(100, (n) => n + 1)), 0.07)).toBe(7);
  expect(spreadOf(Float64Array.of(0, 0, 5)).ratio).toBeNull();
});
