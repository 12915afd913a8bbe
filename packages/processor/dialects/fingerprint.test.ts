import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalText } from "../../core/index.ts";
import { fingerprint, fingerprintText } from "./fingerprint.ts";

const of = (text: string, trace = "t") => fingerprintText(fingerprint(text, trace));

const reversed = (_key, value) =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).reverse())
    : value;

test("the spacing of JSON and the order of its keys make no difference", () => {
  const property = fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (value) => {
    expect(of(JSON.stringify(value, reversed, 2))).toBe(of(JSON.stringify(value)));
  });
  fc.assert(property, { seed: 1 });
});

test("two texts share a fingerprint exactly when they share their canonical text", () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(1, 11, "1", "", " ", '"', "\\", "a,b", "{", null),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom("a", "b"), tie("value")),
    ),
  }));
  const texts = fc.sample(value, { seed: 2, numRuns: 20_000 }).map((item) => JSON.stringify([item]));
  const pairs = new Set(texts.map((text) => `${of(text)} ${canonicalText(text)}`));
  expect(new Set(texts.map((text) => of(text))).size).toBe(pairs.size);
  expect(new Set(texts.map(canonicalText)).size).toBe(pairs.size);
});

test("plain text, broken JSON and deep nesting are told apart as they stand", () => {
  const texts = [
    "a b",
    "ab",
    "[x] a b",
    "[x] ab",
    '{"a":1',
    '{"a":2',
    "}",
    `${'{"a":'.repeat(9999)}1`,
    "x".repeat(99_999),
  ];
  expect(new Set(texts.map((text) => of(text))).size).toBe(texts.length);
});

test("fingerprints cannot be compared across traces", () => {
  expect(of("secret", "one")).not.toBe(of("secret", "two"));
  expect(of("")).toBe("");
});
