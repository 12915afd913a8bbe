import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { testProvider } from "../../../test/support/provider.ts";
import { readReply, readRequest, send, wireRequests } from "../../../test/support/wire.ts";
import { replyFetchedBy } from "./index.ts";

const text = "The tide is high at noon and low again at six in the evening. ".repeat(40);
const streamed = Object.entries(wireRequests("Hello", true));

describe.each(streamed)("a stream of %s", (_name, [path, body]) => {
  test("that fails before any output says so, with the error's status", async () => {
    const provider = await testProvider(() => ({ fail: true }));
    const { reply } = await send(provider, path, body);
    expect(reply).toMatchObject({ error: expect.any(String), usage: undefined, finished: false });
    expect([500, 503, 529]).toContain(reply.earlyErrorStatus);
    expect(provider.bill().usd).toBe(0);
  });

  test("that fails half way shows about half of its output", async () => {
    const provider = await testProvider(() => ({ text, chunks: 100, fail: "midway" }));
    const { reply } = await send(provider, path, body);
    expect(reply).toMatchObject({ error: expect.any(String), earlyErrorStatus: undefined, finished: false });
    const share = reply.seen().outputTokens / provider.bill().tokens.output;
    expect(share).toBeGreaterThan(0.45);
    expect(share).toBeLessThan(0.7);
  });

  test("has its usage due only once the model has stopped writing", async () => {
    const provider = await testProvider(() => ({ text, chunks: 20 }));
    const { request, bytes, contentType, reply } = await send(provider, path, body);
    expect(reply).toMatchObject({ finished: true, earlyErrorStatus: undefined, pending: undefined });
    const reader = request.readReply({ contentType, header: () => undefined });
    const due = [...bytes].map((byte) => reader.push(Uint8Array.of(byte)) && reader.usageDue);
    expect(due.at(-1)).toBe(false);
    // Gemini's last text comes with its usage.
    if (path.includes("GenerateContent")) return expect(due).not.toContain(true);
    const before = readReply(request, bytes.subarray(0, due.indexOf(true) + 1), { contentType });
    expect([before.text(), before.usage]).toEqual([text, undefined]);
  });
});

test("a stopped stream of Claude's has the count of its input, cache included", async () => {
  const provider = await testProvider(() => ({ text, inputTokens: 9000, cachedTokens: 8000 }));
  const { request, bytes, contentType } = await send(provider, ...wireRequests("Hello", true).anthropic);
  const reply = readReply(request, bytes.subarray(0, bytes.length / 2), { contentType });
  expect(reply.seen().input.tokens).toMatchObject({ input: 1000, cacheRead: 8000, output: 0 });
});

test("with two choices, usage is due when both have finished", () => {
  const request = readRequest("https://api.openai.com/v1/chat/completions", {
    model: "gpt-4o",
    messages: [],
    n: 2,
    stream: true,
  });
  const reader = request.readReply({ contentType: "text/event-stream", header: () => undefined });
  const due = [0, 1].map((index) => {
    reader.push(Buffer.from(`data: {"choices":[{"index":${index},"delta":{},"finish_reason":"stop"}]}\n\n`));
    return reader.usageDue;
  });
  expect(due).toEqual([false, true]);
});

test("the SDKs take a scripted error inside a 200 for an error", async () => {
  const provider = await testProvider(() => ({ fail: true }));
  const { anthropic, responses } = wireRequests("Hello", false);
  const claude = new Anthropic({ apiKey: "scripted", baseURL: provider.url });
  await expect(claude.messages.stream(anthropic[1]).finalMessage()).rejects.toThrow("overloaded_error");
  const openai = new OpenAI({ apiKey: "scripted", baseURL: `${provider.url}/v1` });
  expect(await openai.responses.create(responses[1])).toMatchObject({ status: "failed", output: [] });
});

describe.each(["responses", "interactions"])("a background reply of %s", (name) => {
  async function start(stream) {
    const provider = await testProvider(() => ({ inputTokens: 40, outputTokens: 3000 }));
    const [path, body] = wireRequests("Hello", stream)[name];
    const sent = await send(provider, path, { ...body, background: true });
    const fetchAgain = async ({ id, readReply: read }, suffix = "", method = "GET") => {
      const url = new URL(`${provider.url}${path}/${id}${suffix}`);
      expect(replyFetchedBy(method, url.pathname)).toBe(id);
      const response = await fetch(url, { method });
      const contentType = response.headers.get("content-type");
      return readReply({ readReply: read }, await response.text(), { contentType });
    };
    return { ...sent, fetchAgain };
  }
  const billed = { pending: undefined, usage: { tokens: { input: 40, output: 3000 } } };

  test("is pending until a fetch finds it done", async () => {
    const { reply, fetchAgain } = await start(false);
    const running = await fetchAgain(reply.pending);
    expect([reply.usage, running.usage]).toEqual([undefined, undefined]);
    expect(await fetchAgain(running.pending)).toMatchObject(billed);
  });

  test("is no longer pending once it is cancelled", async () => {
    const { reply, fetchAgain } = await start(false);
    expect(await fetchAgain(reply.pending, "/cancel", "POST")).toMatchObject({
      pending: undefined,
      finished: false,
    });
  });

  test("is pending if its stream is left, and can be streamed again", async () => {
    const { request, bytes, contentType, reply, fetchAgain } = await start(true);
    expect(reply).toMatchObject(billed);
    const { pending } = readReply(request, bytes.subarray(0, 1500), { contentType });
    expect(await fetchAgain(pending, "?stream=true")).toMatchObject(billed);
  });
});

test("the SDKs can poll the scripted provider, which bills once", async () => {
  const provider = await testProvider(() => ({ inputTokens: 40, outputTokens: 3000 }));
  const { responses } = new OpenAI({ apiKey: "scripted", baseURL: `${provider.url}/v1` });
  const { id, status } = await responses.create({ model: "gpt-5", input: "Hi", background: true });
  const statuses = [status];
  for (let poll = 0; poll < 3; poll++) statuses.push((await responses.retrieve(id)).status);
  expect(statuses).toEqual(["queued", "in_progress", "completed", "completed"]);
  expect(provider.bill()).toMatchObject({ usd: 0.03005, requests: 1 });
  const { interactions } = new GoogleGenAI({
    apiKey: "scripted",
    vertexai: false,
    httpOptions: { baseUrl: provider.url },
  });
  const started = await interactions.create({ model: "gemini-2.5-pro", input: "Hi", background: true });
  expect(await interactions.cancel(started.id)).toMatchObject({ status: "cancelled" });
});

test.each([
  ["POST", "/v1/responses/input_tokens"],
  ["POST", "/v1/responses/compact"],
  ["DELETE", "/v1/responses/resp_1"],
  ["GET", "/v1/responses/resp_1/input_items"],
])("%s %s fetches no reply", (method, path) => {
  expect(replyFetchedBy(method, path)).toBeUndefined();
});
