import fc from "fast-check";
import { expect, test } from "vitest";
import { anySpan } from "../../../test/support/any-span.ts";
import { ExportRequest } from "../../../test/support/otlp-schema.ts";
import { agentRun, seeded, shuffled, toJson, toProtobuf } from "../../../test/support/spans.ts";
import { chat, span, T0, TRACE, tool } from "../../../test/support/trace.ts";
import { toSpanId } from "../binary/index.ts";
import { MalformedBatchError, readBatch } from "./index.ts";

const json = (value) => readBatch(Buffer.from(JSON.stringify(value)), "json");
const inRequest = (...spans) => ({ resourceSpans: [{ scopeSpans: [{ spans }] }] });

test("protobuf from protobufjs and JSON give the same spans", () => {
  const property = fc.property(fc.array(anySpan, { maxLength: 4 }), (spans) => {
    const expected = readBatch(toProtobuf(spans), "protobuf");
    expect(readBatch(toJson(spans), "json")).toEqual(expected);
    const reversed = (_key, item) =>
      item?.constructor === Object ? Object.fromEntries(Object.entries(item).reverse()) : item;
    expect(readBatch(Buffer.from(JSON.stringify(JSON.parse(toJson(spans)), reversed, 1)), "json")).toEqual(
      expected,
    );
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

test("JSON is read alike whatever order, names and escapes the spans before it had", () => {
  const random = seeded(2);
  const texts = ['{"a":"b\\n\\"c"}', "tab\t/\\\b\f\r", "\u0001é😀", `"${"long ".repeat(300)}`];
  const spans = Array.from({ length: 3000 }, (_, i) => {
    const known = i % 2 ? chat(i) : tool("t", texts[(i >> 1) % 4], texts[(i >> 3) % 4]);
    const unread = { [`gen_ai.usage.${i}`]: 0.5, [`${"k".repeat(i % 150)}`]: [true] };
    const entries = Object.entries({ ...known, ...unread });
    return span("a", [0, 1], Object.fromEntries(i % 3 ? entries : shuffled(entries, random)));
  });
  expect(readBatch(toJson(spans), "json")).toEqual(readBatch(toProtobuf(spans), "protobuf"));
});

test("damaged protobuf is refused or read, and read as protobufjs reads it", () => {
  const whole = toProtobuf(agentRun(seeded(1), { steps: 2, start: T0 }).spans);
  const edits = fc.array(fc.tuple(fc.nat(whole.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 });
  let compared = 0;
  const property = fc.property(edits, fc.option(fc.nat(whole.length), { freq: 2 }), (changes, cut) => {
    const bytes = Buffer.from(whole.subarray(0, cut ?? undefined));
    for (const [at, byte] of changes) bytes[at] = byte;
    let batch, decoded;
    try {
      batch = readBatch(bytes, "protobuf");
    } catch (error) {
      expect(error).toBeInstanceOf(MalformedBatchError);
      return;
    }
    try {
      decoded = ExportRequest.decode(bytes);
    } catch {
      // It looks inside values that we pass over.
      return;
    }
    compared++;
    expect(batch).toEqual(readBatch(ExportRequest.encode(decoded).finish(), "protobuf"));
  });
  fc.assert(property, { seed: 4, numRuns: 4000 });
  expect(compared).toBeGreaterThan(200);
});

test("any JSON in any place is refused or read", () => {
  const request = JSON.parse(
    toJson([span("a/b", [0, 1], tool("t", { a: [1] }), { events: [{ name: "e", at: 1 }] })]),
  );
  const property = fc.property(fc.nat(60), fc.jsonValue({ maxDepth: 2 }), (place, replacement) => {
    let seen = 0;
    const body = JSON.stringify(request, (_key, item) => (seen++ === place ? replacement : item));
    try {
      expect(readBatch(Buffer.from(body), "json").spanCount).toBeGreaterThanOrEqual(0);
    } catch (error) {
      expect(error).toBeInstanceOf(MalformedBatchError);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 3000 });
});

test("errors say what is wrong, and never quote the body", () => {
  expect(() => readBatch(Buffer.from([0x0a, 0x7f, 1]), "protobuf")).toThrow(
    /longer than the message.* at byte 2 of 3/,
  );
  expect(() => json({ resourceSpans: {} })).toThrow('"resourceSpans" must be a list');
  expect(() => readBatch(Buffer.from('{"prompt": secret}'), "json")).toThrow(
    /^Not valid trace JSON: a value was expected, not "s", at byte 11\.$/,
  );
});

test("a request of too many spans is refused", () => {
  const request = { resourceSpans: [{ scopeSpans: [{ spans: Array(200_001).fill({}) }] }] };
  expect(() => json(request)).toThrow("more than 200000 spans");
});

test("an empty request has no spans", () => {
  for (const encoding of ["json", "protobuf"]) expect(readBatch(Buffer.alloc(0), encoding).spanCount).toBe(0);
  expect(json({}).spanCount).toBe(0);
});

test("ids may be in any case or in base64, and spans without valid ones are counted as rejected", () => {
  const spanId = "00000000000000A1";
  const batch = json(
    inRequest(
      { traceId: TRACE.toUpperCase(), spanId },
      {
        traceId: Buffer.from(TRACE, "hex").toString("base64"),
        spanId: Buffer.from(spanId, "hex").toString("base64"),
      },
      { traceId: "0".repeat(32), spanId },
      { traceId: TRACE, spanId: "xyz" },
    ),
  );
  expect(batch).toMatchObject({ spanCount: 4, rejected: 2 });
  expect(batch.spans).toMatchObject(Array(2).fill({ traceId: TRACE, id: toSpanId(spanId.toLowerCase()) }));
});

test("deep nesting is cut short in protobuf and refused in JSON", () => {
  const depth = 100_000;
  const deep = `${'{"arrayValue":{"values":['.repeat(depth)}${"]}}".repeat(depth)}`;
  const body = String(toJson([span("a", [0, 1], tool("t", "HERE"))])).replace('{"stringValue":"HERE"}', deep);
  expect(() => readBatch(Buffer.from(body), "json")).toThrow("nests more than 1000 deep");
  const nested = (leaf) => Array.from({ length: 40 }).reduce((inner) => [inner], leaf);
  const argsOf = (leaf) =>
    readBatch(toProtobuf([span("a", [0, 1], tool("t", nested(leaf)))]), "protobuf").spans[0].call.args;
  expect(argsOf(1)).toBe(argsOf(2));
});

test("JSON is taken exactly when JSON.parse takes it", () => {
  const pieces = fc.constantFrom(...'{}[],:"\\ \n\0-+.0123eEu/né', "true", "null", '"a"', "\\u00e9");
  const edited = fc
    .tuple(fc.json({ maxDepth: 3 }), fc.nat(), fc.nat(1), fc.array(pieces, { maxLength: 2 }))
    .map(([text, at, cut, added]) => [...text].toSpliced(at % (text.length + 1), cut, ...added).join(""));
  const takes = (read) => {
    try {
      return read() !== undefined;
    } catch (error) {
      expect([SyntaxError, MalformedBatchError].some((type) => error instanceof type)).toBe(true);
      return false;
    }
  };
  const property = fc.property(edited, (text) => {
    const body = `{"other":${text}}`;
    expect(takes(() => readBatch(Buffer.from(body), "json"))).toBe(takes(() => JSON.parse(body)));
  });
  fc.assert(property, { seed: 8, numRuns: 5000 });
});

test("no prompt, argument or result text is kept, and names are cut short", () => {
  const spans = [
    span("a", [0, 1], { ...chat(1), "gen_ai.input.messages": "SECRET", "input.value": "SECRET" }),
    span("b", [0, 1], tool("t".repeat(5000), "SECRET", { text: "SECRET" })),
  ];
  const batch = readBatch(toProtobuf(spans), "protobuf");
  expect(JSON.stringify(batch)).not.toContain("SECRET");
  expect(batch.spans[1].name).toHaveLength(256);
});

test("names stay right when there are more of them than are remembered", () => {
  const names = Array.from({ length: 20_000 }, (_, i) => `class-${i}`);
  const spans = names.map((name) => span("a", [0, 1], { "runledger.task_class": name }));
  expect(readBatch(toProtobuf(spans), "protobuf").spans.map(({ labels }) => labels.taskClass)).toEqual(names);
});
