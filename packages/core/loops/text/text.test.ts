import fc from "fast-check";
import { expect, test } from "vitest";
import { gistOfReply, gistOfTool, MAX_GIST_LENGTH } from "./gist.ts";

const gist = (args: string, result: string) =>
  gistOfTool({ args, result, failed: false }, (text) => text, "");

test("any JSON has one gist, however it is spaced", () => {
  const property = fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (value) => {
    const [tight, loose] = [JSON.stringify(value), JSON.stringify(value, null, 2)];
    expect(gist(loose, loose)).toEqual(gist(tight, tight));
  });
  fc.assert(property, { seed: 1 });
});

test("any text keeps its gist when its noise changes, and deep and long ones do no harm", () => {
  const property = fc.property(fc.string({ unit: "binary" }), fc.string(), (args, result) => {
    const [one, other] = [1, 2].map((pid) => gist(args, `Job (pid ${pid}) said: ${result}`));
    expect(one.result).not.toBe("");
    expect(one).toEqual(other);
  });
  fc.assert(property, { seed: 2 });
  const deep = (leaf) => `${"[".repeat(5000)}"pid 1", ${leaf}${"]".repeat(5000)}`;
  expect(gist("", deep(1)).result).not.toBe(gist("", deep(2)).result);
  expect(gist("", "pid 1 ".repeat(MAX_GIST_LENGTH)).result).toBe("");
});

test.each([
  ["at 2026-03-01T10:00:00.123Z", "at 2026-03-02T11:30:09.9Z"],
  ["Done in 1m3s", "Done in 950 ms"],
  ["<Job at 0x7f3a9c001d20>", "<Job at 0x7f3a9c0e44b0>"],
  ["see /tmp/tmpa81kz0", "see /tmp/tmp99xqw1"],
  ['{"state":"idle","timestamp":1767225600}', '{"timestamp":1767225999,"state":"idle"}'],
])("%s is %s but for noise", (one, other) => expect(gistOfReply(one)).toBe(gistOfReply(other)));

test.each([
  ["3 tests failed", "2 tests failed"],
  ["41% done", "42% done"],
  ["due on 2026-03-01", "due on 2026-03-02"],
  ["12 MB read", "13 MB read"],
  ['{"updated":3}', '{"updated":4}'],
  ['{"id":1}', '{"id":2}'],
])("%s is not %s", (one, other) => expect(gistOfReply(one)).not.toBe(gistOfReply(other)));
