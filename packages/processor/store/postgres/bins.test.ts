import fc from "fast-check";
import { expect, it } from "vitest";
import { BINS, readBins } from "./bins.ts";

it("adds up any list of bins, with counts that were taken away", () => {
  const bin = fc.oneof(fc.nat(5), fc.nat(BINS - 1));
  const count = fc.oneof(fc.integer({ min: -2, max: 2 }), fc.integer());
  const check = (entries) => {
    const sums = new Map();
    for (const [bin, count] of entries) sums.set(bin, (sums.get(bin) ?? 0) + count);
    expect(readBins(entries.map(([bin, count]) => count * BINS + bin).join(" "))).toEqual(
      [...sums].filter(([, sum]) => sum !== 0).sort(([a], [b]) => a - b),
    );
  };
  fc.assert(fc.property(fc.array(fc.tuple(bin, count), { maxLength: 30 }), check), { seed: 4 });
});
