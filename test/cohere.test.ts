import { createServer } from "node:http";
import { text as readAll } from "node:stream/consumers";
import { createCohere } from "@ai-sdk/cohere";
import { embed, generateText, stepCountIs, streamText, tool } from "ai";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { register, withRun } from "../packages/instrumentation/index.ts";
import { alwaysCalls } from "./support/loops.ts";
import { testProvider } from "./support/provider.ts";
import { readReply, readRequest } from "./support/wire.ts";

const cohereAt = (url) => createCohere({ apiKey: "scripted", baseURL: `${url}/v2` });
const MODEL = "command-a-03-2025";

beforeEach(() => register({}));

test.each([generateText, streamText])(
  "a loop that never finishes is priced, capped and ends in an answer (%#)",
  async (generate) => {
    const provider = await testProvider(alwaysCalls(["search"], { outputTokens: 300 }));
    const search = tool({
      inputSchema: z.object({ turn: z.number() }),
      execute: () => "A long result. ".repeat(200),
    });
    const asked = {
      model: cohereAt(provider.url)(MODEL),
      prompt: "Find it.",
      tools: { search },
      stopWhen: stepCountIs(99),
    };
    const { value, spent } = await withRun(
      { ceilings: { usd: 0.2 } },
      async () => (await generate(asked)).text,
    );
    expect(value).toBe("My answer.");
    expect(provider.bill()).toMatchObject({ rejected: 0, usd: expect.closeTo(spent.usd, 9) });
    expect(spent.toolCalls).toBe(provider.requests.length - 1);
    expect(spent.usd).toBeGreaterThan(0.1);
    expect(spent.usd).toBeLessThanOrEqual(0.2);
  },
);

test("embedding is priced", async () => {
  const provider = await testProvider();
  const model = cohereAt(provider.url).embedding("embed-v4.0");
  const { spent } = await withRun({ ceilings: { usd: 1 } }, () =>
    embed({ model, value: "tide ".repeat(800) }),
  );
  expect([spent.usd, provider.bill().usd]).toEqual([0.00012, 0.00012]);
});

test("the SDK takes a reply that we write", async () => {
  const server = createServer(async (request, response) => {
    const { contentType, body } = readRequest(`http://host${request.url}`, await readAll(request)).answer(
      "Spent.",
    );
    response.writeHead(200, { "content-type": contentType, connection: "close" }).end(body);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => server.close());
  const asked = { model: cohereAt(`http://127.0.0.1:${server.address().port}`)(MODEL), prompt: "Hi" };
  expect([(await generateText(asked)).text, await streamText(asked).text]).toEqual(["Spent.", "Spent."]);
});

test.each([false, true])("version 1 of the chat is read and capped (stream: %s)", (stream) => {
  const request = readRequest("https://api.cohere.com/v1/chat", { model: MODEL, message: "Hi", stream });
  expect(JSON.parse(request.rewrite({ maxOutputTokens: 90 }).body).max_tokens).toBe(90);
  const tool_calls = [{ name: "search", parameters: { q: 1 } }];
  const response = {
    text: "Yes",
    tool_calls,
    finish_reason: "MAX_TOKENS",
    meta: { billed_units: { input_tokens: 3, output_tokens: 90 } },
  };
  const events = [
    { event_type: "text-generation", text: "Yes" },
    { event_type: "tool-calls-generation", tool_calls },
    { event_type: "stream-end", finish_reason: "MAX_TOKENS", response },
  ];
  const reply = readReply(
    request,
    stream ? events.map((event) => JSON.stringify(event)).join("\n") : response,
  );
  expect(reply).toMatchObject({
    cut: true,
    usage: { tokens: { input: 3, output: 90 } },
    toolCalls: [{ name: "search" }],
  });
  expect(reply.text()).toBe("Yes");
});

test("another API's chat is no model call", () => {
  expect(readRequest("https://shop.example/v1/chat", { model: "support", message: "Hi" })).toBeUndefined();
});
