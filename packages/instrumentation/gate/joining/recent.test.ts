import fc from "fast-check";
import { expect, test } from "vitest";
import { Recent } from "./recent.ts";

test("keeps the entries that were set last, and no others", () => {
  const property = fc.property(fc.array(fc.nat(20), { size: "large" }), (keys) => {
    const recent = new Recent(5);
    for (const key of keys) recent.set(key, true);
    const latestFirst = [...new Set(keys.toReversed())];
    expect(latestFirst.filter((key) => recent.get(key))).toEqual(latestFirst.slice(0, 5));
  });
  fc.assert(property, { seed: 1 });
});
