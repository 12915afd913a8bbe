import { expect, test } from "vitest";
import { startGrpcBackend, startHttpBackend } from "./support/otlp-backend.ts";
import { eventually, startProcessor } from "./support/processor.ts";
import { agentRun, seeded, toProtobuf } from "./support/spans.ts";

const random = seeded(4);
const idsOf = (spans) => spans.map((span) => span.spanId).sort();
const plain = (name, attributes = {}) => ({ ...agentRun(random).spans[0], name, attributes });
const forwardingTo = (destination, settings = {}) =>
  startProcessor({ policy: { processor: { forward: [destination], ...settings } } });

test.each([
  ["HTTP 401", startHttpBackend, { status: 401 }],
  ["HTTP 404", startHttpBackend, { status: 404 }],
  ["HTTP 500", startHttpBackend, { status: 500 }],
  ["gRPC 16", startGrpcBackend, { code: 16 }],
])("%s pauses a destination, and every batch arrives whole when it is back", async (cause, start, answer) => {
  let refusing = true;
  let refused = 0;
  const backend = await start({ answer: () => refusing && ++refused && answer });
  const processor = await forwardingTo(backend.url);
  const batches = Array.from({ length: 40 }, () => [plain("a"), plain("b")]);
  for (const spans of batches) await processor.send(spans);
  await eventually(() => expect(refused).toBeGreaterThan(4));
  expect(await processor.metric("runledger_forward_paused")).toBe(1);
  expect(refused).toBeLessThan(batches.length);

  refusing = false;
  await processor.settled();
  expect(idsOf(backend.spans())).toEqual(idsOf(batches.flat()));
  expect(backend.accepted).toHaveLength(batches.length);
  expect(await processor.metric("runledger_forward_paused")).toBe(0);
  expect(await processor.metric("runledger_forward_skipped_bytes_total")).toBe(0);
  expect(processor.logs().filter(({ destination }) => destination)).toMatchObject([
    { msg: expect.stringContaining("paused"), error: expect.stringContaining(cause) },
    { msg: "a destination is back" },
  ]);
});

test("a paused destination's batches wait through a restart, and keep their order", async () => {
  let refused = 0;
  const backend = await startHttpBackend({
    answer: ({ headers }) => headers.authorization !== "new" && ++refused && { status: 403 },
  });
  const policy = (authorization) => ({
    processor: { forward: [{ url: backend.url, headers: { authorization }, queue: { concurrency: 1 } }] },
  });
  const first = await startProcessor({ policy: policy("revoked") });
  const names = ["1", "2", "3", "4"];
  for (const name of names) await first.send([plain(name)]);
  await eventually(() => expect(refused).toBeGreaterThan(1));
  await first.stop();
  await (await startProcessor({ policy: policy("new"), data: first.data })).settled();
  expect(backend.spans().map(({ name }) => name)).toEqual(names);
});

test.each([1, 8])("batches that fail while others pass are halved, with %i at once", async (concurrency) => {
  const backend = await startHttpBackend({
    answer: ({ spans }) => spans.some(({ name }) => name === "poison") && { status: 500 },
  });
  const processor = await forwardingTo({ url: backend.url, queue: { concurrency } });
  const batches = [["a", "b", "poison", "c", "d", "e"], ["f"], ["g"]].map((names) =>
    names.map((name) => plain(name)),
  );
  for (const spans of batches) await processor.send(spans);
  await eventually(() =>
    expect(
      backend
        .spans()
        .map(({ name }) => name)
        .sort(),
    ).toEqual([..."abcdefg"]),
  );
  expect(await processor.metric("runledger_forward_paused")).toBe(0);
});

test("more failing batches than may be in flight hold up no other", async () => {
  const backend = await startHttpBackend({
    answer: ({ spans }) => spans[0].name === "poison" && { status: 500 },
  });
  const processor = await forwardingTo({ url: backend.url, queue: { concurrency: 2 } });
  for (const name of ["poison", "poison", "poison", "good"]) await processor.send([plain(name)]);
  await eventually(() => expect(backend.spans()).toMatchObject([{ name: "good" }]));
});

test("past half of the spool a paused destination skips its oldest batches, and spend is still recorded", async () => {
  let refusing = true;
  const backend = await startHttpBackend({ answer: () => refusing && { status: 401 } });
  const processor = await forwardingTo(backend.url, { maxSpoolSize: "1MiB" });
  const runs = Array.from({ length: 40 }, () => agentRun(random, { promptBytes: 5000 }).spans);
  for (const spans of runs) await eventually(() => processor.send(spans));
  await eventually(async () => expect(await processor.metric("runledger_runs_total")).toBe(runs.length));

  refusing = false;
  await processor.settled();
  const arrived = new Set(idsOf(backend.spans()));
  const firstKept = runs.findIndex(([span]) => arrived.has(span.spanId));
  const bytesOf = (batches) => batches.reduce((sum, spans) => sum + toProtobuf(spans).length, 0);
  expect([...arrived]).toEqual(idsOf(runs.slice(firstKept).flat()));
  expect(bytesOf(runs.slice(firstKept))).toBeGreaterThan(0.4 * 2 ** 20);
  // Summary spans are skipped too.
  const skipped = await processor.metric("runledger_forward_skipped_bytes_total");
  expect(skipped / bytesOf(runs.slice(0, firstKept))).toSatisfy((ratio) => ratio >= 1 && ratio < 1.05);
  expect(JSON.stringify(processor.logs())).toContain("skipping its oldest batches");
});

test("a destination that only asks for less skips nothing", async () => {
  let throttling = true;
  const backend = await startHttpBackend({ answer: () => throttling && { status: 429 } });
  const processor = await forwardingTo(backend.url, { maxSpoolSize: "1MiB" });
  const spans = Array.from({ length: 9 }, () => plain("large", { text: "x".repeat(100_000) }));
  for (const span of spans) await processor.send([span]);
  await eventually(async () =>
    expect(await processor.metric(`runledger_forwarded_batches_total{destination=`)).toBeGreaterThan(4),
  );
  throttling = false;
  await processor.settled();
  expect(idsOf(backend.spans())).toEqual(idsOf(spans));
});

test("a destination that fails at random gets every span once", async () => {
  const chance = seeded(9);
  const statuses = [401, 404, 413, 429, 500, 503];
  const backend = await startHttpBackend({
    answer({ spans }) {
      const status = chance() < 0.3 && statuses[Math.floor(chance() * statuses.length)];
      return status && (status !== 413 || spans.length > 1) && { status };
    },
  });
  const processor = await forwardingTo(backend.url);
  const batches = Array.from({ length: 60 }, () => ["a", "b", "c"].map((name) => plain(name)));
  await Promise.all(batches.map((spans) => processor.send(spans)));
  await processor.settled(50_000);
  expect(idsOf(backend.spans())).toEqual(idsOf(batches.flat()));
});
