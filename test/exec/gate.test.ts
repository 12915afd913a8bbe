import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { brotliCompressSync, gzipSync } from "node:zlib";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { expect, onTestFinished, test, vi } from "vitest";
import { testProvider } from "../support/provider.ts";
import { chatBody, startExec, twoCents } from "./run-exec.ts";

/** This process is the client: it has no Runledger in it, like a program in another language. */
async function openGate(flags: string[], env: Record<string, string | undefined>) {
  const show = 'echo "$OPENAI_BASE_URL $ANTHROPIC_BASE_URL $GOOGLE_GEMINI_BASE_URL"; exec sleep 100';
  const exec = startExec(flags, ["sh", "-c", show], { env });
  const end = () => exec.stop().then(async () => (await exec.done).summary);
  onTestFinished(end);
  const [, openai, anthropic, gemini] = await exec.waitFor(/^(http\S+) (\S+) (\S+)\n/);
  const post = (body, init = {}, path = "/chat/completions") =>
    fetch(openai + path, {
      method: "POST",
      body: Buffer.isBuffer(body) ? body : JSON.stringify(body),
      ...init,
    });
  return { openai, anthropic, gemini, post, end };
}

async function plainServer(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("three providers' SDKs, plain and streamed, are booked as the provider bills them", async () => {
  const provider = await testProvider(twoCents);
  const gate = await openGate(["--usd", "1"], provider.env);
  const openai = new OpenAI({ baseURL: gate.openai, apiKey: "scripted" });
  const claude = new Anthropic({ baseURL: gate.anthropic, apiKey: "scripted" });
  const google = new GoogleGenAI({ apiKey: "scripted", httpOptions: { baseUrl: gate.gemini } });

  await openai.chat.completions.create(chatBody());
  for await (const chunk of await openai.chat.completions.create(chatBody({ stream: true }))) {
    expect(chunk.choices).toHaveLength(1);
  }
  await openai.responses.create({ model: "gpt-4.1", input: "Go on." });
  await claude.messages.stream(chatBody({ model: "claude-haiku-4-5" })).finalMessage();
  await google.models.generateContent({ model: "gemini-2.5-flash", contents: "Go on." });

  expect(await gate.end()).toMatchObject({ modelCalls: 5, usd: provider.bill().usd, estimatedUsd: 0 });
  expect(provider.requests[0].headers).toMatchObject({
    authorization: "Bearer scripted",
    host: new URL(provider.url).host,
  });
});

test("100 calls at once stay under the ceiling, and the rest get a 402 that no SDK retries", async () => {
  const provider = await testProvider(() => ({ ...twoCents(), delayMs: 20 }));
  const gate = await openGate(["--usd", "1"], provider.env);
  const replies = await Promise.all(Array.from({ length: 100 }, () => gate.post(chatBody())));
  const refused = replies.find(({ ok }) => !ok);

  expect(provider.bill().usd).toBeLessThanOrEqual(1);
  expect(provider.bill().usd).toBeGreaterThan(0.85);
  expect([refused.status, refused.headers.get("x-should-retry")]).toEqual([402, "false"]);
  expect((await refused.json()).error).toMatchObject({ code: "budget_exceeded", exceeded: "usd" });
  expect(await gate.end()).toMatchObject({ status: "exhausted", exceeded: "usd" });
});

test("a call is priced however its body is compressed or its path is slashed", async () => {
  const provider = await testProvider(twoCents);
  const gate = await openGate([], provider.env);
  const body = JSON.stringify(chatBody());
  const as = (encoding) => ({ headers: { "content-encoding": encoding } });
  const replies = [
    await gate.post(gzipSync(body), as("gzip")),
    await gate.post(brotliCompressSync(body), as("BR")),
    await gate.post(Buffer.from(`\ufeff${body}`)),
    await gate.post(chatBody(), {}, "//chat/completions/"),
  ];
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  expect(await gate.end()).toMatchObject({ modelCalls: 4, usd: provider.bill().usd });
});

test("what cannot be held to the budget is turned away with its cause, and reaches no provider", async () => {
  const provider = await testProvider();
  const gate = await openGate(["--usd", "1"], provider.env);
  const said = async (reply) => `${(await reply).status} ${(await (await reply).json()).error.message}`;
  const as = (encoding) => ({ headers: { "content-encoding": encoding } });
  const { origin } = new URL(gate.openai);

  expect(await said(gate.post(chatBody(), as("compress")))).toMatch(/^415 .*Content-Encoding compress/);
  expect(await said(gate.post(chatBody(), as("gzip")))).toMatch(/^400 .*not valid gzip/);
  const inflating = Buffer.concat(Array(129).fill(gzipSync(Buffer.alloc(2 ** 20))));
  expect(await said(gate.post(inflating, as("gzip")))).toMatch(/^413 .*128 MiB/);
  expect(await said(gate.post({}, {}, "/images/generations"))).toMatch(/^402 .*cannot be priced/);
  expect(await said(fetch(`${origin}/wrong/0/v1/models`))).toMatch(/^404 .*no provider/);
  expect(await said(fetch(gate.openai.replace("/0/", "/7/")))).toMatch(/^404/);

  const upgrade = request(`${gate.openai}/realtime`, {
    headers: { connection: "Upgrade", upgrade: "websocket" },
  });
  const [refusal] = await once(upgrade.end(), "response");
  expect(`${refusal.statusCode} ${await text(refusal)}`).toMatch(/^426 .*WebSocket/);
  expect(provider.bill().requests).toBe(0);
});

test("other requests pass through to the same provider, and a model call follows no redirect", async () => {
  const url = await plainServer(async (incoming, response) => {
    const seen = JSON.stringify([incoming.method, incoming.url, await text(incoming)]);
    if (incoming.url.includes("chat")) response.writeHead(307, { location: "/elsewhere" }).end();
    else response.writeHead(201, { "content-encoding": "gzip" }).end(gzipSync(seen));
  });
  const gate = await openGate(["--usd", "1"], {
    OPENAI_BASE_URL: `${url}/team/v1/`,
    ANTHROPIC_BASE_URL: url,
  });
  const counted = await fetch(`${gate.anthropic}/v1/messages/count_tokens`, { method: "POST", body: "{}" });

  expect(await (await fetch(`${gate.openai}models?limit=2`)).json()).toEqual([
    "GET",
    "/team/v1/models?limit=2",
    "",
  ]);
  expect([counted.status, await counted.json()]).toEqual([201, ["POST", "/v1/messages/count_tokens", "{}"]]);
  expect((await gate.post(chatBody())).status).toBe(400);
  expect(await gate.end()).toMatchObject({ modelCalls: 1, usd: 0 });
});

test("a client that leaves is cut off from the provider, and its call stays held at its worst case", async () => {
  const provider = await testProvider(({ stream }) => ({ ...twoCents(), hang: stream ? "midway" : true }));
  const gate = await openGate(["--usd", "1"], provider.env);
  const leave = new AbortController();
  const plain = gate.post(chatBody(), { signal: leave.signal }).catch(() => {});
  const streamed = await gate.post(chatBody({ stream: true }), { signal: leave.signal });
  await streamed.body.getReader().read();
  await vi.waitFor(() => expect(provider.bill().requests).toBe(2), 20_000);
  leave.abort();
  await plain;

  const { usd, estimatedUsd, heldUsd } = await gate.end();
  expect(estimatedUsd).toBe(usd);
  expect(usd + heldUsd).toBeGreaterThanOrEqual(provider.bill().usd);
});

test("a provider that is down or breaks off is an error to the client", async () => {
  const provider = await testProvider(() => ({ drop: "midway", chunkDelayMs: 5 }));
  const gate = await openGate(["--usd", "1"], { ...provider.env, ANTHROPIC_BASE_URL: "http://127.0.0.1:1" });
  const down = await fetch(`${gate.anthropic}/v1/messages`, {
    method: "POST",
    body: JSON.stringify(chatBody()),
  });

  expect([down.status, (await down.json()).error.message]).toEqual([
    502,
    expect.stringContaining("ECONNREFUSED"),
  ]);
  await expect(gate.post(chatBody({ stream: true })).then((reply) => reply.text())).rejects.toThrow();
  const { usd, heldUsd } = await gate.end();
  expect(usd + heldUsd).toBeGreaterThan(0.02);
  expect(usd + heldUsd).toBeLessThan(0.03);
});

test("with no USD ceiling, work that has no price is passed on and counted as unpriced", async () => {
  const url = await plainServer((_, response) => response.end("{}"));
  const gate = await openGate([], { OPENAI_BASE_URL: `${url}/v1` });
  expect((await gate.post({}, {}, "/batches")).status).toBe(200);
  expect((await gate.post({}, {}, "/files")).status).toBe(200);
  expect(await gate.end()).toMatchObject({ unpricedCalls: 1 });
});
