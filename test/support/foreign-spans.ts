import { expect } from "vitest";
import { definePolicy, toUsd } from "../../packages/core/index.ts";
import { runsOfTrace } from "../../packages/processor/assemble/runs-of-trace.ts";
import { readBatch } from "../../packages/processor/read/index.ts";
import { type TestSpan, toJson, toProtobuf } from "./spans.ts";
import { span } from "./trace.ts";

const policy = definePolicy({});

/** The runs in these spans, which must be the same from protobuf and from JSON in the opposite order. */
export function runsOf(spans: TestSpan[]) {
  const [runs, again] = [
    readBatch(toProtobuf(spans), "protobuf"),
    readBatch(Buffer.from(toJson(spans.toReversed())), "json"),
  ].map((batch) => runsOfTrace(batch.spans, policy).runs.map(({ run }) => run));
  expect(again).toEqual(runs);
  return runs;
}

/** The step that one span gives, with its cost in dollars as `usd`. */
export function stepOf(attributes: object, more: Partial<TestSpan> = {}) {
  const [step] = runsOf([span("call", [0, 1], attributes, more)])[0].steps;
  return { ...step, usd: toUsd(step.cost) };
}
