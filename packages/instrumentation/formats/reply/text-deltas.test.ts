import fc from "fast-check";
import { expect, test } from "vitest";
import { latin1, parseEvent } from "./framing.ts";
import { joinText } from "./text-deltas.ts";

const textOf = (event) => {
  const { index, text, thought } = parseEvent(event);
  return (!index && !thought && text) || "";
};
const spell = (event) => latin1(Buffer.from(JSON.stringify(event)));

test("the text is what parsing every event gives", () => {
  const event = fc.record({
    id: fc.constantFrom("a", "text"),
    index: fc.constantFrom(0, 0, 0, 1),
    text: fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("a", "text", "id", '"', "\\", '":"', null)),
    thought: fc.constantFrom(undefined, undefined, true),
    padding: fc.string(),
  });
  const agrees = (given) => {
    const events = given.map(({ id, index, text, thought, padding }) =>
      spell({ id, index, text, thought, padding }),
    );
    expect(joinText(events, textOf)).toBe(events.map(textOf).join(""));
  };
  fc.assert(fc.property(fc.array(event, { maxLength: 40, size: "max" }), agrees), { seed: 8, numRuns: 300 });
});

test("of a regular stream only the first delta is parsed", () => {
  const events = Array.from({ length: 500 }, (_, n) => spell({ text: `é${n} `, padding: "x".repeat(n % 7) }));
  const parsed = [];
  const text = joinText(events, (event) => parsed.push(event) && textOf(event));
  expect([text, parsed.length]).toEqual([events.map(textOf).join(""), 2]);
});
