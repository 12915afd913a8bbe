import grpc from "@grpc/grpc-js";
import { describe, expect, test } from "vitest";
import { encodeStatus } from "../packages/processor/otlp/index.ts";
import { decodeSpans, startGrpcBackend, startHttpBackend } from "./support/otlp-backend.ts";
import { eventually, startProcessor } from "./support/processor.ts";
import { agentRun, seeded, toJson, toProtobuf } from "./support/spans.ts";

const random = seeded(2);
const idsOf = (spans) => spans.map((span) => span.spanId).sort();
const plain = (name: string) => [{ ...agentRun(random).spans[0], name, attributes: {} }];
const forwardingTo = (...forward) => startProcessor({ policy: { processor: { forward } } });

test("each destination gets every batch, in its own protocol and with its own headers", async () => {
  const [http, protobuf, rpc] = await Promise.all([
    startHttpBackend(),
    startHttpBackend(),
    startGrpcBackend(),
  ]);
  const forward = [
    { url: `${protobuf.url}/otlp/traces`, protocol: "http/protobuf", compression: "gzip" },
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the processor expands it
    { url: rpc.url, compression: "gzip", headers: { "X-Key": "${BACKEND_KEY}" } },
  ];
  const processor = await startProcessor({
    args: ["--forward", http.url.replace("//", "//me:p%40ss@")],
    policy: { processor: { forward } },
    env: { BACKEND_KEY: "k1", RUNLEDGER_TOKEN: "inbound" },
  });
  const [first, second] = [agentRun(random).spans, agentRun(random).spans];
  await processor.send(first);
  await processor.post(toJson(second), { "content-type": "application/json" });
  await processor.settled();

  expect(http.accepted.map(({ body }) => body)).toEqual(
    expect.arrayContaining([toProtobuf(first), toJson(second)]),
  );
  expect(http.accepted[0].headers).toMatchObject({
    ":path": "/v1/traces",
    authorization: `Basic ${btoa("me:p@ss")}`,
  });
  expect(protobuf.accepted[0].headers).toMatchObject({ ":path": "/otlp/traces", "content-encoding": "gzip" });
  expect(rpc.accepted[0].headers).toMatchObject({ "x-key": "k1" });
  for (const backend of [protobuf, rpc]) {
    expect(backend.spans()).toEqual(expect.arrayContaining(decodeSpans(toProtobuf([...first, ...second]))));
    expect(backend.accepted[0].headers.authorization).toBeUndefined();
  }
  expect((await processor.metrics()) + JSON.stringify(processor.logs())).not.toMatch(/p(%40|@)ss/);
});

test("a finished run adds one summary span, whatever comes late, twice or back in", async () => {
  const backend = await startHttpBackend();
  const args = ["--forward", backend.url];
  const processor = await startProcessor({ args });
  const { spans, cost } = agentRun(random, { dialect: "gen_ai", looping: true, steps: 16 });
  const [own, late] = [spans.at(-1), spans.at(-2)];
  await processor.send(spans.filter((span) => span !== late));
  await processor.settled();
  const summaryBatch = backend.accepted.at(-1).body;
  await processor.stop();

  const restarted = await startProcessor({ args, data: processor.data });
  await restarted.send(spans);
  await restarted.settled();
  expect(backend.summaries()).toHaveLength(1);
  expect(backend.summaries()[0]).toMatchObject({
    traceId: own.traceId,
    parentSpanId: own.spanId,
    resource: { "service.name": "agent" },
    attributes: {
      "runledger.task_class": "research",
      "runledger.run.cost_usd": cost / 1e9,
      "runledger.run.model_calls": 8,
      "runledger.run.pathologies": expect.arrayContaining(["retry_storm"]),
    },
  });
  await restarted.post(summaryBatch);
  await restarted.settled();
  expect((await restarted.report()).runs).toMatchObject([{ usd: cost / 1e9, toolCalls: 8 }]);
});

describe("over HTTP", () => {
  test("a status about the destination is retried, and one about the batch blocks nothing", async () => {
    const attempts = new Map();
    const backend = await startHttpBackend({
      answer({ spans: [{ name }] }) {
        attempts.set(name, (attempts.get(name) ?? 0) + 1);
        if (name === "partial") return { body: '{"partialSuccess":{"rejectedSpans":"1"}}' };
        if (name === "empty partial") return { body: '{"partialSuccess":{}}' };
        return attempts.get(name) === 1 && { status: Number(name) };
      },
    });
    const processor = await forwardingTo({ url: backend.url, queue: { concurrency: 1 } });
    const once = ["400", "413", "422", "508", "partial", "empty partial"];
    const twice = ["401", "403", "404", "429", "500", "502", "503", "504"];
    for (const name of [...once, ...twice]) await processor.send(plain(name));
    await processor.settled();
    expect([...attempts]).toEqual([...once.map((name) => [name, 1]), ...twice.map((name) => [name, 2])]);
    expect(await processor.metrics()).toMatch(/outcome="rejected"\} 4\n/);
    expect(await processor.metric("runledger_forward_rejected_spans_total")).toBe(1);
  });

  test("a redirect is not followed, and the log says where it leads", async () => {
    const elsewhere = await startHttpBackend();
    const location = `${elsewhere.url}/v1/traces`;
    const backend = await startHttpBackend({
      answer: () => ({ status: 308, headers: { location: `${location}?key=secret` } }),
    });
    const processor = await forwardingTo(backend.url);
    await processor.send(plain("moved"));
    const error = `HTTP 308 redirects to ${location}; forward to that URL`;
    await eventually(() => expect(processor.logs()).toContainEqual(expect.objectContaining({ error })));
    expect(elsewhere.accepted).toEqual([]);
  });

  test("Retry-After is honoured, and an attempt that hangs is repeated", async () => {
    const times = [];
    const answers = [{ status: 429, headers: { "retry-after": "1" } }, new Promise(() => {})];
    const backend = await startHttpBackend({ answer: () => answers[times.push(performance.now()) - 1] });
    const processor = await forwardingTo({ url: backend.url, timeout: "1s" });
    await processor.send(plain("throttled"));
    await processor.settled();
    expect(times[1] - times[0]).toBeGreaterThan(990);
    expect(backend.accepted).not.toHaveLength(0);
  });
});

describe("over gRPC", () => {
  test("a code about the destination is retried, and one about the batch is not", async () => {
    const attempts = new Map();
    const metadata = new grpc.Metadata();
    metadata.set(
      "grpc-status-details-bin",
      encodeStatus({ code: 8, message: "", retryMs: 1000 }, "protobuf"),
    );
    const backend = await startGrpcBackend({
      answer({ spans: [{ name }] }) {
        attempts.set(name, (attempts.get(name) ?? 0) + 1);
        return (
          attempts.get(name) === 1 && (name === "throttled" ? { code: 8, metadata } : { code: Number(name) })
        );
      },
    });
    const processor = await forwardingTo(backend.url);
    const expected = Object.fromEntries([
      ...[3, 6, 8, 9].map((code) => [code, 1]),
      ...[1, 2, 4, 5, 7, 10, 11, 12, 13, 14, 15, 16, "throttled"].map((code) => [code, 2]),
    ]);
    for (const name of Object.keys(expected)) await processor.send(plain(name));
    await processor.settled();
    expect(Object.fromEntries(attempts)).toEqual(expected);
  });

  test("a batch over the server's 4 MiB is split, and nothing is lost", async () => {
    const backend = await startGrpcBackend();
    const processor = await forwardingTo(backend.url);
    const { spans } = agentRun(random, { promptBytes: 1_500_000 });
    await processor.send(spans);
    await processor.settled();
    expect(idsOf(backend.spans())).toEqual(idsOf(spans));
  });
});

test("a destination that is down holds up no other, and with queue.maxSize not the spool either", async () => {
  const [up, down] = await Promise.all([startHttpBackend(), startHttpBackend()]);
  await down.down();
  const forward = [up.url, { url: down.url, queue: { maxSize: "20KiB", concurrency: 1 } }];
  const processor = await forwardingTo(...forward);
  const runs = Array.from({ length: 20 }, () => agentRun(random).spans);
  for (const spans of runs) await processor.send(spans);
  await eventually(() => expect(up.summaries()).toHaveLength(20));
  await eventually(async () => expect(await processor.metric("runledger_spool_bytes")).toBeLessThan(40_000));
  await down.up();
  await processor.settled();
  expect(down.summaries()).not.toHaveLength(0);
  expect(await processor.metric("runledger_forward_skipped_bytes_total")).toBeGreaterThan(50_000);
});

test("a batch that comes round again through another processor is stopped", async () => {
  const relay = await startHttpBackend({
    answer: ({ body, headers }) =>
      first.post(body, { "runledger-via": headers["runledger-via"] }).then(({ status }) => ({ status })),
  });
  const second = await forwardingTo(relay.url);
  const first = await forwardingTo(second.grpc.replace("http", "grpc"));
  await first.send(plain("round"));
  await first.settled();
  await second.settled();
  expect(await first.metric("runledger_received_spans_total")).toBe(1);
  expect(await first.metric('runledger_refused_batches_total{reason="loop"}')).toBe(1);
});
