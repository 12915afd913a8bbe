import fc from "fast-check";
import { expect, test } from "vitest";
import { MINUTE, processor } from "../../../test/support/assembly.ts";
import { agentRun, inBatches, seeded, shuffled, toProtobuf } from "../../../test/support/spans.ts";
import { agent, chat, idOf, ourCall, ourRun, ours, span, T0, tool } from "../../../test/support/trace.ts";
import { readBatch } from "../read/index.ts";

test.each(["runledger", "gen_ai"])(
  "a %s run is open until its own span comes, across a restart",
  (dialect) => {
    const { spans, cost } = agentRun(seeded(1), { dialect, looping: true, steps: 31, start: T0 });
    const p = processor();
    expect(p.send(spans.slice(0, -1))).toEqual([]);
    p.restart();
    p.wait(1);
    expect(p.open()).toMatchObject([{ status: "open", cost, pathologies: [{ kind: "retry_storm" }] }]);
    expect(p.assembler.openRunsOf(spans[0].traceId)[0].steps).toHaveLength(31);
    expect(p.send(spans.slice(-1))).toMatchObject([{ revised: false, run: { status: "ok", cost } }]);
    expect(p.open()).toEqual([]);
    expect(p.stored()).toHaveLength(1);
  },
);

test("a batch is waiting until its spans are in the store", () => {
  const p = processor();
  p.add([span("a", [0, 1], chat(1))]);
  p.wait(100);
  expect(p.assembler.oldestWaiting).toBe(1);
  expect(p.assembler.flush(p.now, { all: true })).toHaveLength(1);
  expect(p.assembler.oldestWaiting).toBe(Infinity);
});

test("a repeated batch changes nothing, and a late span revises its run", () => {
  const first = [span("a", [0, 9], agent("a")), span("a/x", [1, 2], chat(1))];
  const p = processor();
  p.send(first);
  p.wait(600 * MINUTE);
  p.restart();
  expect(p.send(first)).toEqual([]);
  expect(p.logged()).toBe(1);
  expect(p.send([span("a/http", [1, 2])])).toEqual([]);
  expect(p.send([span("a/y", [3, 4], chat(2))])).toMatchObject([{ revised: true }]);
  expect(p.stored()).toMatchObject([{ modelCalls: 2 }]);
});

test("a run that goes silent is stored as incomplete, and replaced if it ends after all", () => {
  const p = processor();
  p.send([span("a/x", [1, 2], chat(1))]);
  expect(p.wait(14 * MINUTE)).toEqual([]);
  expect(p.wait(MINUTE)).toMatchObject([{ run: { status: "incomplete" } }]);
  expect(p.open()).toEqual([]);
  p.wait(300 * MINUTE);
  p.send([span("a", [0, 9], agent("a"))]);
  expect(p.stored()).toMatchObject([{ status: "ok", spanId: idOf("a"), modelCalls: 1 }]);
});

test("an agent waits a while for a parent in its own process", () => {
  const spans = [span("boss/a", [1, 9], agent("a"), { flags: 0x101 }), span("a/x", [2, 3], chat(1))];
  const [patient, alone] = [processor(), processor()];
  expect(patient.send(spans)).toEqual([]);
  expect(patient.send([span("boss", [0, 20], agent("boss"))])).toMatchObject([
    { run: { taskClass: "boss" } },
  ]);
  alone.send(spans);
  expect(alone.wait(MINUTE)).toMatchObject([{ run: { taskClass: "a", status: "ok" } }]);
});

test("spans without agent work are soon dropped, unless some comes", () => {
  const p = processor();
  p.send([
    span("http", [0, 9], { "http.route": "/ask" }, { kind: 2 }),
    span("db", [0, 1], {}, { traceId: "cd".repeat(16) }),
  ]);
  p.send([span("http/x", [1, 2], chat(1))]);
  p.wait(20 * MINUTE);
  expect(p.logged()).toBe(2);
  p.send([span("http/y", [3, 4], chat(1))]);
  expect(p.stored()).toMatchObject([{ taskClass: "/ask", modelCalls: 2 }]);
  p.wait(p.store.retention.stepsMs + 20 * MINUTE);
  expect(p.logged()).toBe(0);
});

test.each([
  ["ours first", 0],
  ["theirs first", 1],
])("a call that an SDK recorded in another trace is counted once: %s", (_name, first) => {
  const reply = { "gen_ai.response.id": "msg_1" };
  const batches = [
    [span("run", [0, 9], ourRun("run", 1, 1)), span("run/us", [2, 8], ourCall("run", 1, reply))],
    [span("sdk", [1, 9], chat(100, 10, reply), { traceId: "cd".repeat(16) })],
  ];
  const p = processor();
  p.send(batches[first]);
  p.restart();
  p.send(batches[1 - first]);
  expect(p.stored()).toMatchObject([{ cost: 1e9 }]);
});

test("an SDK's span with no response id is known by our step naming it as its caller", () => {
  const traceId = "cd".repeat(16);
  const caller = { "runledger.step.caller_trace_id": traceId, "runledger.step.caller_span_id": idOf("http") };
  const p = processor();
  p.send([span("sdk", [1, 9], chat(100, 10), { traceId }), span("sdk/http", [2, 8], {}, { traceId })]);
  p.send([span("run", [0, 9], ourRun("run", 1, 1)), span("run/us", [2, 8], ourCall("run", 1, caller))]);
  expect(p.stored()).toMatchObject([{ cost: 1e9 }]);
});

test("a worker in another trace is filed with its run", () => {
  const { traceId } = span("run", [0, 0]);
  const elsewhere = ourRun("run/kid", 1, 1, { "runledger.run.root_trace_id": traceId });
  const p = processor();
  p.send([
    span("run", [0, 9], ourRun("run", 1, 1)),
    span("kid", [1, 8], elsewhere, { traceId: "cd".repeat(16) }),
  ]);
  expect(p.stored()).toMatchObject([{ cost: 1e9, workers: [{ name: "kid" }] }]);
});

test("a long run in many small batches is finished promptly and whole", () => {
  const { spans, cost } = agentRun(seeded(2), { dialect: "gen_ai", steps: 10_000, start: T0 });
  const p = processor();
  const finished = inBatches(spans, 50).flatMap(p.send).concat(p.wait(1000));
  expect(finished).toMatchObject([{ revised: false, run: { cost, modelCalls: 5000 } }]);
});

test("under load a run that is still going is assembled every 10 s or when the load ends, and one that ends at once", () => {
  const random = seeded(3);
  const [going, ending] = [1, 2].map(() => agentRun(random, { dialect: "gen_ai", start: T0 }));
  const p = processor();
  const noise = readBatch(toProtobuf([span("db", [0, 1])]), "protobuf").spans;
  const sendUnderLoad = (spans) => {
    p.assembler.add({ spans: Array(5001).fill(noise[0]) }, 0, p.now);
    return p.send(spans);
  };
  expect(sendUnderLoad([...going.spans.slice(0, 5), ...ending.spans.slice(0, 5)])).toEqual([]);
  expect(sendUnderLoad(ending.spans.slice(5))).toMatchObject([{ run: { cost: ending.cost } }]);
  expect(p.open()).toEqual([]);
  p.now += 10_000;
  sendUnderLoad([]);
  expect(p.open()).toMatchObject([{ traceId: going.spans[0].traceId, modelCalls: 3 }]);

  sendUnderLoad(going.spans.slice(5, 9));
  expect(p.open()).toMatchObject([{ modelCalls: 3 }]);
  p.wait(250);
  expect(p.open()).toMatchObject([{ modelCalls: 5 }]);
});

const names = ["a", "b", "c", "d", "e", "f", "g", "h"];
const anyTrace = fc
  .array(
    fc.record({
      parent: fc.constantFrom("", "", "lost/", ...names.map((name) => `${name}/`)),
      times: fc.tuple(fc.nat(300), fc.nat(300)),
      attributes: fc.constantFrom(
        ...[
          {},
          { "http.route": "/r" },
          { "traceloop.span.kind": "task" },
          agent("x"),
          agent("y", chat(9)),
          chat(9),
          chat(9, 1),
          tool("t", "a", "b"),
        ],
        ...[
          ourRun("a", 3, 2),
          ourRun("a/b", 1, 1),
          ourCall("a", 1),
          ourCall("a/b", 1),
          ours("lease", "a", { "runledger.cost.usd": 1 }),
        ],
      ),
      more: fc.record({
        kind: fc.nat(2),
        flags: fc.constantFrom(0, 0x100),
        failed: fc.boolean(),
        scope: fc.constantFrom("p", "q"),
      }),
    }),
    { minLength: 1, maxLength: names.length },
  )
  .map((spans) =>
    spans.map(({ parent, times, attributes, more }, i) => span(parent + names[i], times, attributes, more)),
  );

test("the stored runs do not depend on order, batching, repeats, delays or restarts", () => {
  const property = fc.property(anyTrace, fc.integer(), (spans, seed) => {
    const random = seeded(seed);
    const [clean, rough] = [processor(), processor()];
    clean.send(spans);
    for (const batch of inBatches(shuffled([...spans, ...spans], random), 1 + Math.floor(random() * 3))) {
      rough.send(batch);
      if (random() < 0.2) rough.restart();
      // Spans without agent work are not kept for ever.
      if (random() < 0.2) rough.wait(MINUTE);
    }
    for (const p of [clean, rough]) for (const ms of [1, 20 * MINUTE]) p.wait(ms);
    expect(rough.stored()).toEqual(clean.stored());
    expect(rough.open()).toEqual([]);
    for (const run of clean.stored()) expect(Math.min(run.cost, run.estimatedCost)).toBeGreaterThanOrEqual(0);
    for (const p of [clean, rough]) p.store.close();
  });
  fc.assert(property, { seed: 6, numRuns: 60 });
});
