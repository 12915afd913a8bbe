import fc from "fast-check";
import { expect, test } from "vitest";
import { writer } from "../../../../test/support/joining.ts";
import { PhraseFilter, START_LENGTH } from "./phrase-filter.ts";

const write = writer(1);

test("finds each of the latest phrases wherever it stands, in any script", () => {
  const text = (minLength) => fc.string({ unit: "binary", minLength });
  const phrases = fc.array(text(START_LENGTH), { minLength: 1, maxLength: 30 });
  const property = fc.property(phrases, text(0), text(0), (added, before, after) => {
    const filter = new PhraseFilter(7);
    for (const phrase of added) filter.add(phrase);
    for (const phrase of added.slice(-7))
      expect(filter.placesIn(before + phrase + after)).toContain(before.length);
  });
  fc.assert(property, { seed: 1 });
});

test("gives under one other place in a hundred, however many phrases have passed through it", () => {
  const filter = new PhraseFilter(4096);
  for (let added = 1; added < 5 * 4096; added++) filter.add(write(START_LENGTH));
  expect(filter.placesIn(write(100_000)).length).toBeLessThan(1000);
});
