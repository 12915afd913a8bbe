import fc from "fast-check";
import { expect, test } from "vitest";
import { anySpan } from "../../../test/support/any-span.ts";
import { toProtobuf } from "../../../test/support/spans.ts";
import { agent, chat, ourRun, span, TRACE } from "../../../test/support/trace.ts";
import { readBatch } from "../read/index.ts";
import { packSpans } from "./pack-spans.ts";
import { unpackSpans } from "./unpack-spans.ts";

test("any spans come out as they went in, from parts or from the parts end to end", () => {
  const property = fc.property(fc.array(anySpan, { maxLength: 6 }), fc.nat(6), (given, cut) => {
    const read = readBatch(toProtobuf([...given, ...given]), "protobuf").spans;
    const spans = read.map((span) => ({ ...span, traceId: TRACE }));
    const parts = packSpans([spans.slice(0, cut), spans.slice(cut)]);
    expect(unpackSpans(TRACE, parts)).toEqual(spans);
    expect(unpackSpans(TRACE, [{ ...parts[0], end: parts[1].end }])).toEqual(spans);
  });
  fc.assert(property, { seed: 9, numRuns: 200 });
});

test("spans that 0.2.0 logged come out whole", () => {
  const logged = [
    "M5ADAAAAAPnoqXlCAJAA+eipeUJhICAgICAgIARib3NzBWFnZW50AAR0ZXN0AAEABGFjbWUAAAAAADXALQEAEAD56Kl5QgAgAPno",
    "qXlCbSAgICAgICBkAAAAAAAAAAAAAAAKAAAAAAAAAAAAAABlzb1BBwAAAAAAAAAGZ3B0LTRvBmdwdC00bwAAAAFhICAgICAgIAAA",
    "BmdwdC00bwVhZ2VudAAEdGVzdABWwQkAADAA+eipeUIAQAD56Kl5QnQgICAgICAgAWEgICAgICAgAAABdAVhZ2VudAAEdGVzdAAU",
    "gAMCAAAA+eipeUIAkAD56Kl5QnIgICAgICAgAXIFYWdlbnQABHRlc3QAAQFyAAAAAAAAAm9rAAAAAAAAAPC/AAAAAACAqNa5BwAA",
    "AGQAAAoAAQAAAAAAAAAAAA==",
  ].join("");
  const given = [
    span("a", [0, 9], agent("boss", { "runledger.tenant": "acme" })),
    span(
      "a/m",
      [1, 2],
      chat(100, 10, { "gen_ai.usage.cost": 0.5, "llm.token_count.prompt_details.audio": 7 }),
    ),
    span("a/t", [3, 4], { "traceloop.span.kind": "tool" }, { failed: true }),
    span("r", [0, 9], ourRun("r", 2, 1)),
  ];
  const bytes = Buffer.from(logged, "base64");
  const part = { bytes, view: new DataView(bytes.buffer, bytes.byteOffset), start: 0, end: bytes.length };
  expect(unpackSpans(TRACE, [part])).toEqual(readBatch(toProtobuf(given), "protobuf").spans);
});
