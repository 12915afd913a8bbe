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

test("a large one stays within its limit, close to it, and says what it forgets", () => {
  const forgotten = [];
  const recent = new Recent(10_000, (key) => forgotten.push(key));
  const keys = Array.from({ length: 25_001 }, (_, index) => index);
  for (const key of keys) recent.set(key, true);
  expect(recent.size).toSatisfy((size) => size > 9900 && size <= 10_000);
  expect([...forgotten, ...recent.keys()]).toEqual(keys);
});
