import fc from "fast-check";
import { expect, test } from "vitest";
import { ExportRequest } from "../../../test/support/otlp-schema.ts";
import { agentRun, seeded, toJson, toProtobuf } from "../../../test/support/spans.ts";
import { jsonToProtobuf } from "./json-to-protobuf.ts";

const decode = (bytes) =>
  ExportRequest.toObject(ExportRequest.decode(bytes), { longs: String, bytes: String });
const transcodeSpan = (span: string) =>
  decode(jsonToProtobuf(Buffer.from(`\uFEFF{"resourceSpans":[{"scopeSpans":[{"spans":[${span}]}]}]}`)))
    .resourceSpans[0].scopeSpans[0].spans[0];

test("gives what protobufjs gives, for any attributes", () => {
  const [span] = agentRun(seeded(1)).spans;
  const attributes = fc.dictionary(fc.string(), fc.oneof(fc.jsonValue({ maxDepth: 4 }), fc.double()));
  fc.assert(
    fc.property(attributes, fc.string({ unit: "grapheme" }), fc.boolean(), (attributes, name, failed) => {
      const spans = [{ ...span, name, failed, attributes, flags: 257, events: [{ name: "retry", at: 5 }] }];
      expect(decode(jsonToProtobuf(toJson(spans)))).toEqual(decode(toProtobuf(spans)));
    }),
    { seed: 1 },
  );
});

test("keeps every digit of a 64-bit integer, quoted or not", () => {
  const span =
    transcodeSpan(`{"startTimeUnixNano": 1700000000000000001, "endTimeUnixNano": "1700000000000000003",
    "name": "\\"intValue\\": 12345678901234567 ", "attributes": [{"key": "a", "value": {"intValue": -9007199254740993}}]}`);
  expect(span).toEqual({
    name: '"intValue": 12345678901234567 ',
    startTimeUnixNano: "1700000000000000001",
    endTimeUnixNano: "1700000000000000003",
    attributes: [{ key: "a", value: { intValue: "-9007199254740993" } }],
  });
});

test("reads what protobuf's own JSON printers write, and leaves out unknown fields", () => {
  const span =
    transcodeSpan(`{"span_id": "7uGbfsPBsXQ=", "parentSpanId": "EEE19B7EC3C1B174", "constructor": 1,
    "kind": "SPAN_KIND_CLIENT", "status": {"code": "STATUS_CODE_ERROR"}, "traceState": null}`);
  expect(span).toEqual({
    spanId: "7uGbfsPBsXQ=",
    parentSpanId: "7uGbfsPBsXQ=",
    kind: 3,
    status: { code: 2 },
  });
});

test("a value that is too deep or of the wrong type does not cost the span", () => {
  const deep = `${'{"arrayValue":{"values":['.repeat(20_000)}${"]}}".repeat(20_000)}`;
  expect(transcodeSpan(`{"name": "kept", "attributes": [{"key": "a", "value": ${deep}}]}`).name).toBe("kept");
  const fields = fc.constantFrom(
    "traceId",
    "kind",
    "endTimeUnixNano",
    "events",
    "links",
    "status",
    "traceState",
  );
  const odd = fc.oneof(fc.jsonValue(), fc.constant({ toString: 1, valueOf: 1 }));
  fc.assert(
    fc.property(fc.dictionary(fields, odd), (span) => {
      expect(transcodeSpan(JSON.stringify({ ...span, name: "kept" })).name).toBe("kept");
    }),
    { seed: 1 },
  );
});

test("keeps the spans of a request that has the old names for scopes", () => {
  const json = toJson(agentRun(seeded(1)).spans).toString();
  const old = json
    .replace('"scopeSpans"', '"instrumentationLibrarySpans"')
    .replace('"scope"', '"instrumentationLibrary"');
  expect(old).not.toContain('"scope');
  expect(decode(jsonToProtobuf(Buffer.from(old)))).toEqual(decode(jsonToProtobuf(Buffer.from(json))));
});
