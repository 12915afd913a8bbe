import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalText } from "./canonical-text.ts";

const reversed = (_key, value) =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).reverse())
    : value;

test("a value and its JSON are spelt alike, whatever the spacing and the order of keys", () => {
  const anything = fc.anything({
    withDate: true,
    values: [fc.string(), fc.integer(), fc.constant(undefined)],
  });
  const property = fc.property(fc.dictionary(fc.string(), anything), (value) => {
    expect(canonicalText(JSON.stringify(value, reversed, 2))).toBe(canonicalText(value));
  });
  fc.assert(property, { seed: 1 });
});

test("values that differ are spelt differently", () => {
  const values = [
    ["a", "b"],
    ['a,1"b'],
    [1],
    ["1"],
    [[]],
    [{}],
    { a: 11 },
    { a1: 1 },
    [Buffer.of(1)],
    [Buffer.of(2)],
  ];
  expect(new Set(values.map(canonicalText)).size).toBe(values.length);
});

test("a circular value is refused", () => {
  const circular = { list: [] };
  circular.list.push(circular, circular);
  expect(() => canonicalText(circular)).toThrow(/circular/);
});

test("maps and sets differ by what they hold", () => {
  const spelt = (n) => [new Map([["page", n]]), { seen: new Set([n]) }].map(canonicalText);
  expect(new Set([...spelt(1), ...spelt(2)]).size).toBe(4);
  expect(spelt(1)).toEqual(spelt(1));
});
