import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { startHttpBackend } from "./otlp-backend.ts";
import { startProcessor } from "./processor.ts";
import { agentRun, inBatches, seeded, shuffled, toProtobuf } from "./spans.ts";

/** Spans are shuffled within groups of this many runs. */
const RUNS_PER_GROUP = 2000;

/**
 * Sends runs shuffled, a tenth of their spans twice, to a processor that is killed again and again while its
 * backend is down for a third of the time. Expects what a clean pass gives, and every span at the backend.
 */
export async function expectNothingLost({ runs, kills }: { runs: number; kills: number }) {
  const random = seeded(runs);
  const missing = new Set();
  const costs = new Map();
  const bodies = inBatches(Array.from({ length: runs }), RUNS_PER_GROUP).flatMap((group) => {
    const spans = group.flatMap((_, index) => {
      const run = agentRun(random, {
        dialect: index % 2 ? "gen_ai" : "runledger",
        taskClass: `class-${index % 3}`,
      });
      costs.set(run.spans[0].traceId, run.cost / 1e9);
      for (const { spanId } of run.spans) missing.add(spanId);
      return run.spans;
    });
    return inBatches(shuffled([...spans, ...spans.filter(() => random() < 0.1)], random), 512).map(
      toProtobuf,
    );
  });

  const summaries = new Map();
  const backend = await startHttpBackend({
    onSpans(spans) {
      for (const span of spans) {
        missing.delete(span.spanId);
        if (span.attributes["runledger.type"] !== "summary") continue;
        // A crash may repeat a delivery. It must then be the very same span.
        const text = JSON.stringify(span);
        summaries.set(span.traceId, (summaries.get(span.traceId) ?? new Set()).add(text));
      }
    },
  });
  const args = ["--forward", backend.url];
  let processor = await startProcessor({ args });
  let next = 0;
  let allowed = 0;
  const sender = async () => {
    while (next < bodies.length) {
      while (next >= allowed && next < bodies.length) await sleep(5);
      const body = bodies[next++];
      while (body && !(await processor.post(body).catch(() => undefined))?.ok) await sleep(20);
    }
  };
  const senders = Array.from({ length: 4 }, sender);
  for (let kill = 1; kill <= kills; kill++) {
    if (kill === Math.ceil(kills / 3)) await backend.down();
    if (kill === Math.ceil((2 * kills) / 3)) await backend.up();
    allowed = (bodies.length * kill) / (kills + 1);
    // Some kills land among requests, and some while runs are being stored.
    await sleep(random() * 2000);
    await processor.kill();
    processor = await startProcessor({ args, data: processor.data });
  }
  allowed = bodies.length;
  await Promise.all(senders);
  await processor.settled(300_000);

  expect(missing.size).toBe(0);
  const report = await processor.report();
  expect(report.runs).toHaveLength(runs);
  const wrong = report.runs.filter(
    (run) => run.usd !== costs.get(run.traceId) || run.modelCalls + run.toolCalls !== 15,
  );
  expect(wrong).toEqual([]);
  expect([...summaries.values()].filter((versions) => versions.size === 1)).toHaveLength(runs);
}
