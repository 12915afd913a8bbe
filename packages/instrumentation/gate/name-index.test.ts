import fc from "fast-check";
import { expect, test } from "vitest";
import { NameIndex } from "./name-index.ts";

/** All in one bucket. */
const NAMES = [5, 5 + 2 ** 20, 5 + 2 ** 40];

test("it finds what a search of the whole list would", () => {
  const move = fc.tuple(fc.constantFrom("add", "take"), fc.constantFrom(...NAMES));
  const agrees = (moves) => {
    const index = new NameIndex();
    const filed = [];
    const used = new Set();
    for (const [what, name] of moves) {
      if (what === "add") {
        index.add(name, filed.push(name) - 1);
        continue;
      }
      const least = Math.max(0, filed.length - 8);
      const serials = [...filed.keys()].filter((serial) => serial >= least && filed[serial] === name);
      const found = index.find(name, least, (serial) => used.has(serial));
      expect(found).toBe(serials.findLast((serial) => !used.has(serial)) ?? serials.at(-1));
      used.add(found);
    }
  };
  fc.assert(fc.property(fc.array(move, { maxLength: 60, size: "max" }), agrees), { seed: 8, numRuns: 200 });
});

test("the oldest names give way to new ones", () => {
  const index = new NameIndex();
  for (let serial = 0; serial < 300_000; serial++) index.add(serial * 7, serial);
  const found = [0, 100_000, 200_000, 299_999].map((serial) => index.find(serial * 7, 0, () => false));
  expect(found).toEqual([undefined, undefined, 200_000, 299_999]);
});
