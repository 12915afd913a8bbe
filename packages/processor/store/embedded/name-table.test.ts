import fc from "fast-check";
import { expect, it } from "vitest";
import { NameTable } from "./name-table.ts";

it("numbers names in the order in which they are first seen", () => {
  const property = fc.property(
    fc.array(fc.string({ maxLength: 2 }), { maxLength: 1000, size: "max" }),
    (names) => {
      const table = new NameTable();
      const distinct = [...new Set(names)];
      expect(names.map((name) => table.codeOf(name))).toEqual(names.map((name) => distinct.indexOf(name)));
      expect(table.names).toEqual(distinct);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 20 });
});
