import { expect, it } from "vitest";
import { smallHistograms, table } from "./index.ts";

it("aligns a table by what a terminal shows, escapes control characters and shortens a long cell", () => {
  const columns = [{ title: "NAME" }, { title: "N", align: "right" }];
  expect(
    table(columns, [
      ["調査", "1"],
      ["a\u001b[2J\n", "200"],
    ]).split("\n"),
  ).toEqual(["NAME               N", "調査               1", "a\\u{1b}[2J\\u{a}  200", ""]);
  expect(table([{ title: "" }], [[`start${"調".repeat(500)}end`]]).trim()).toMatch(/^start調+…調+end$/);
});

it("draws histograms on one scale, with a lone run visible", () => {
  const bin = (from, runs) => ({ from, to: from * 1.1, runs });
  const { lines } = smallHistograms([
    { bins: [bin(1, 1000), bin(1000, 1)] },
    { bins: [bin(1000, 5)] },
    { bins: [] },
  ]);
  expect(lines).toEqual([`█${" ".repeat(18)}▁`, `${" ".repeat(19)}█`, " ".repeat(20)]);
});
