import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { expect, test } from "vitest";
import { exportTo } from "../hosts/script.ts";
import { startProcessor } from "../support/processor.ts";
import { testProvider } from "../support/provider.ts";
import { cli, runNode } from "../support/run-node.ts";
import { delta, rawProvider, streamEnd } from "../unharmed/raw-provider.ts";
import { chat, startGate } from "./start-gate.ts";

/** `fetch` would tidy the path before sending it. */
async function statusOf(url, path, headers = {}) {
  const [reply] = await once(request(url, { path, method: "POST", headers }).end("{}"), "response");
  return `${reply.statusCode} ${await text(reply)}`;
}

test("Anthropic's and Google's SDKs need only their base URL", async () => {
  const provider = await testProvider();
  const gate = await startGate(provider);
  const headers = { "x-runledger-run": "job" };
  const claude = new Anthropic({
    baseURL: `${gate.url}/anthropic`,
    apiKey: "scripted",
    defaultHeaders: headers,
  });
  const google = new GoogleGenAI({
    apiKey: "scripted",
    httpOptions: { baseUrl: `${gate.url}/gemini`, headers },
  });
  await claude.messages.stream(chat("Hi", { model: "claude-haiku-4-5", max_tokens: 100 })).finalMessage();
  await google.models.generateContent({ model: "gemini-2.5-flash", contents: "Hi" });
  expect(await (await gate.end("job")).json()).toMatchObject({ modelCalls: 2, usd: provider.bill().usd });
  expect(await (await fetch(`${gate.url}/metrics`)).text()).toContain(
    'runledger_gate_requests_total{upstream="gemini",code="200"} 1',
  );
  expect(gate.output.stderr).not.toContain("scripted");
});

test("a request reaches only the upstream that its path names, under that upstream's own path", async () => {
  const provider = await testProvider();
  const local = await rawProvider((_body, response) => response.end("{}"));
  const { url, post } = await startGate(provider, { gate: { upstreams: { local: `${local.base}/` } } });
  const elsewhere = new URL(provider.url).host;
  for (const path of [
    "/nowhere/v1/x",
    "/local/../x",
    "/local/%2e%2e/x",
    `//${elsewhere}/v1/x`,
    `http://${elsewhere}/v1/x`,
  ])
    expect(await statusOf(url, path), path).toMatch(/^404 .*names no upstream/);
  expect(await statusOf(url, "/local/a/../b?c=1", { host: elsewhere })).toBe("200 {}");
  expect([local.requests.map(({ path }) => path), provider.bill().requests]).toEqual([["/v1/b?c=1"], 0]);
  expect(await statusOf(url, "/local/b", { origin: "https://example.com" })).toMatch(/^403 .*web page/);
  const long = await post({ "x-runledger-run": "x".repeat(600) });
  expect(`${long.status} ${await long.text()}`).toMatch(/^400 .*at most 512/);
});

test("off loopback it does not start without a token", async () => {
  const { code, stderr } = await runNode([cli, "gate", "--listen", "0.0.0.0:0"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("RUNLEDGER_GATE_TOKEN")]);
});

test("with a token, all but the health checks need it, and the provider never sees it", async () => {
  const provider = await testProvider();
  const gate = await startGate(provider, {}, { env: { RUNLEDGER_GATE_TOKEN: "s3cret" } });
  const get = async (path) => (await fetch(gate.url + path)).status;
  expect(await Promise.all(["/healthz", "/readyz", "/metrics", "/s3cret/metrics"].map(get))).toEqual([
    200, 200, 401, 200,
  ]);
  const statuses = ["", "/wrong", "/s3cret"].map(
    async (token) => (await gate.post({}, chat(), `${token}/openai/v1/chat/completions`)).status,
  );
  expect(await Promise.all(statuses)).toEqual([401, 401, 200]);
  expect(JSON.stringify(provider.requests) + gate.output.stderr).not.toContain("s3cret");
});

test("no chunk is held back, and SIGTERM lets a stream finish", async () => {
  let upstream;
  const provider = await rawProvider((_body, response) => {
    upstream = response.writeHead(200, { "content-type": "text/event-stream" });
    upstream.flushHeaders();
  });
  const gate = await startGate({ url: new URL(provider.url).origin });
  const reader = (await gate.post({}, chat("Hi", { stream: true }))).body.getReader();
  const next = async () => Buffer.from((await reader.read()).value).toString();
  for (const word of ["one", "two"]) {
    upstream.write(delta(word));
    expect(await next()).toBe(delta(word));
  }
  const stopped = gate.stop();
  await gate.waitFor(/draining/);
  const isReady = async () => (await fetch(`${gate.url}/readyz`).catch(() => ({ ok: false }))).ok;
  await expect.poll(isReady, { timeout: 20_000 }).toBe(false);
  upstream.end(streamEnd({ stream_options: { include_usage: true } }));
  expect(await next()).toBe(streamEnd({}));
  expect((await stopped).code).toBe(0);
});

test("spans join the caller's trace, and a call that the app also records counts once", async () => {
  const [provider, processor] = await Promise.all([testProvider(), startProcessor()]);
  const gate = await startGate(provider, {}, { env: { RUNLEDGER_ENDPOINT: processor.http } });
  // Anthropic's SDK records a span for each call, and sends its traceparent.
  const app = `import { trace } from "@opentelemetry/api";
    import { NodeSDK } from "@opentelemetry/sdk-node";
    const sdk = new NodeSDK({ autoDetectResources: false });
    sdk.start();
    const { default: Anthropic } = await import("@anthropic-ai/sdk");
    await trace.getTracer("app").startActiveSpan("GET /ask", async (span) => {
      for (const content of ["One", "Two", "Three"])
        await new Anthropic().messages.create({ model: "claude-haiku-4-5", max_tokens: 100, messages: [{ role: "user", content }] });
      console.log(span.spanContext().traceId);
      span.end();
    });
    await sdk.shutdown();`;
  const env = {
    ...exportTo(processor.http),
    ANTHROPIC_BASE_URL: `${gate.url}/anthropic`,
  };
  const { stdout, stderr } = await runNode(["--input-type=module", "-e", app], { env });
  await gate.stop();
  await processor.settled();
  const { runs } = await processor.report();
  expect(runs, stderr).toMatchObject([{ modelCalls: 3, traceId: stdout.trim() }]);
  expect(runs[0].usd).toBeCloseTo(provider.bill().usd, 8);
});
