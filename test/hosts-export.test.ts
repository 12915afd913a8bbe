import { once } from "node:events";
import { createServer } from "node:http2";
import { PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { testReceiver } from "./hosts/receiver.ts";
import { exportTo, runScript } from "./hosts/script.ts";
import { decodeSpans } from "./support/otlp-backend.ts";
import { startSpanSink } from "./support/span-sink.ts";

const ONE_RUN = `await withRun({ taskClass: "research" }, () => tool());`;
const runs = (count: number) => `for (let i = 0; i < ${count}; i++) ${ONE_RUN}`;

describe("with no host SDK", () => {
  test("the OTEL_* variables set endpoint, headers, compression and resource", async () => {
    const backend = await testReceiver();
    const { stderr } = await runScript(ONE_RUN, {
      ...exportTo(`${backend.url}/otlp/`),
      OTEL_EXPORTER_OTLP_HEADERS: "x-team=red%20fox",
      OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
      OTEL_SERVICE_NAME: "shop",
      OTEL_RESOURCE_ATTRIBUTES: "deployment.environment.name=test",
    });
    expect(stderr).toBe("");
    expect(backend.requests).toMatchObject([
      { path: "/otlp/v1/traces", headers: { "x-team": "red fox", "content-encoding": "gzip" } },
    ]);
    const [run] = backend.ours("run");
    expect(run.resource).toMatchObject({ "service.name": "shop", "deployment.environment.name": "test" });
    expect(backend.ours("tool")).toMatchObject([{ traceId: run.traceId, parentSpanId: run.spanId }]);
  });

  test("JSON spans and metrics are sent when asked for", async () => {
    const sink = await startSpanSink();
    onTestFinished(sink.close);
    await runScript(
      `await withRun({ taskClass: "research", ceilings: { toolCalls: 1 } }, async () => { await tool(); await tool(); });`,
      { ...exportTo(sink.url), ...sink.env, OTEL_METRICS_EXPORTER: "otlp" },
    );
    expect(sink.spans.map((span) => span.attributes["runledger.type"])).toEqual(["tool", "tool", "run"]);
    expect(sink.metrics.map(({ name }) => name).sort()).toEqual(["runledger.refusals", "runledger.run.cost"]);
  });

  test("gRPC is spoken when asked for", async () => {
    const spans = [];
    const server = createServer().on("stream", async (stream) => {
      spans.push(...decodeSpans((await buffer(stream.pipe(new PassThrough()))).subarray(5)));
      stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
      stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" })).end(Buffer.alloc(5));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const env = {
      ...exportTo(`http://127.0.0.1:${server.address().port}`),
      OTEL_EXPORTER_OTLP_PROTOCOL: "grpc",
    };
    const { stderr } = await runScript(`${ONE_RUN} process.exit();`, env);
    expect([stderr, spans.map(({ name }) => name)]).toEqual([
      "",
      ["execute_tool tool", "invoke_agent research"],
    ]);
  });

  test("the console exporter prints before the process exits", async () => {
    const { stdout } = await runScript(`${ONE_RUN} process.exit();`, { OTEL_TRACES_EXPORTER: "console" });
    expect(stdout).toContain("name: 'invoke_agent research'");
  });

  test.each([{ OTEL_SDK_DISABLED: "TRUE" }, { OTEL_TRACES_EXPORTER: "none" }])(
    "%o sends nothing",
    async (off) => {
      const backend = await testReceiver();
      const { code, stderr } = await runScript(ONE_RUN, { ...exportTo(backend.url), ...off });
      expect([code, stderr, backend.requests]).toEqual([0, "", []]);
    },
  );

  test("a burst that never yields to the event loop loses no span", async () => {
    const backend = await testReceiver();
    const { stderr } = await runScript(runs(1500), exportTo(backend.url));
    expect([stderr, backend.ours("run").length, backend.ours("tool").length]).toEqual(["", 1500, 1500]);
  });

  test("flush delivers before it resolves", async () => {
    const backend = await testReceiver();
    await runScript(`${ONE_RUN} await flush(); process.kill(process.pid, "SIGKILL");`, exportTo(backend.url));
    expect(backend.spans).toHaveLength(2);
  });
});

describe("RUNLEDGER_ENDPOINT", () => {
  test("gets every run under a 10% sampler, with its own token and no other credentials", async () => {
    const [backend, processor] = [await testReceiver(), await testReceiver()];
    await runScript(runs(300), {
      ...exportTo(backend.url),
      OTEL_EXPORTER_OTLP_HEADERS: "x-api-key=for-the-backend",
      OTEL_TRACES_SAMPLER: "parentbased_traceidratio",
      OTEL_TRACES_SAMPLER_ARG: "0.1",
      RUNLEDGER_ENDPOINT: processor.url,
      RUNLEDGER_TOKEN: "for-the-processor",
    });
    const sampled = backend.ours("run").length;
    expect(sampled).toBeGreaterThan(4);
    expect(sampled).toBeLessThan(75);
    expect([processor.ours("run").length, processor.ours("tool").length]).toEqual([300, sampled]);
    expect(processor.requests[0].headers.authorization).toBe("Bearer for-the-processor");
    expect(processor.requests[0].headers).not.toHaveProperty("x-api-key");
    expect(backend.requests[0].headers).not.toHaveProperty("authorization");
  });

  test("gets each span once when the OTEL_* variables name it too", async () => {
    const processor = await testReceiver();
    await runScript(ONE_RUN, {
      ...exportTo(processor.url),
      RUNLEDGER_ENDPOINT: `${processor.url}/v1/traces`,
    });
    expect(processor.spans).toHaveLength(2);
  });
});

describe("a failing endpoint", () => {
  test.each([
    ["refuses connections", undefined, "ECONNREFUSED"],
    ["never answers", () => undefined, "no answer"],
    ["rejects the token", () => 401, "RUNLEDGER_TOKEN"],
  ])("that %s costs one line and not the exit code", async (_, status, cause) => {
    const backend = await testReceiver(status);
    if (!status) backend.close();
    const script = `${runs(400)} await flush(); print("done"); process.exitCode = 3;`;
    const { code, stdout, stderr } = await runScript(script, exportTo(backend.url));
    expect([code, stdout]).toEqual([3, '"done"\n']);
    expect(stderr).toMatch(new RegExp(`^runledger: could not export spans .*${cause}.*\n$`));
  });

  test("that is busy for a moment gets the spans on a retry", async () => {
    const backend = await testReceiver((index) => (index === 0 ? 503 : 200));
    await runScript(ONE_RUN, exportTo(backend.url));
    expect([backend.requests.length, backend.spans.length]).toEqual([2, 2]);
  });
});
