import { once } from "node:events";
import { createServer } from "node:http";
import { text as readAll } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import {
  BedrockRuntimeClient,
  ConverseCommand,
  ConverseStreamCommand,
} from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { createGateway, generateText, streamText } from "ai";
import OpenAI from "openai";
import { afterAll, expect, test } from "vitest";
import { readRequest } from "../../../test/support/wire.ts";

const TEXT = 'Out of budget: "désolé" 😀';

const server = createServer(async (request, response) => {
  const { contentType, body } = readRequest(
    url + request.url,
    await readAll(request),
    request.headers,
  ).answer(TEXT);
  response.writeHead(200, { "content-type": contentType, connection: "close" }).end(body);
});
await once(server.listen(0, "127.0.0.1"), "listening");
afterAll(() => server.close());
const url = `http://127.0.0.1:${server.address().port}`;

const openai = new OpenAI({ baseURL: url, apiKey: "scripted" });
const anthropic = new Anthropic({ baseURL: url, apiKey: "scripted" });
const google = new GoogleGenAI({ vertexai: false, apiKey: "scripted", httpOptions: { baseUrl: url } });
const bedrock = new BedrockRuntimeClient({
  endpoint: url,
  region: "us-east-1",
  defaultsMode: "standard",
  credentials: { accessKeyId: "scripted", secretAccessKey: "scripted" },
  requestHandler: new NodeHttpHandler(),
});

const chat = { model: "m", max_tokens: 9, messages: [{ role: "user", content: "Hello" }] };
const responses = { model: "m", input: "Hello" };
const gemini = { model: "m", contents: "Hello" };
const converse = { modelId: "m:0", messages: [{ role: "user", content: [{ text: "Hello" }] }] };
const vercel = { model: createGateway({ baseURL: url, apiKey: "scripted" })("openai/m"), prompt: "Hello" };

async function joined(stream, textOf) {
  let text = "";
  for await (const event of stream) text += textOf(event) ?? "";
  return text;
}

test.each(
  Object.entries({
    chat: async () => (await openai.chat.completions.create(chat)).choices[0].message.content,
    "chat, streamed": () => openai.chat.completions.stream(chat).finalContent(),
    completions: async () =>
      (await openai.completions.create({ model: "m", prompt: "Hello" })).choices[0].text,
    responses: async () => (await openai.responses.create(responses)).output_text,
    "responses, streamed": async () =>
      (await openai.responses.stream(responses).finalResponse()).output[0].content[0].text,
    anthropic: async () => (await anthropic.messages.create(chat)).content[0].text,
    "anthropic, streamed": () => anthropic.messages.stream(chat).finalText(),
    gemini: async () => (await google.models.generateContent(gemini)).text,
    "gemini, streamed": async () =>
      joined(await google.models.generateContentStream(gemini), (chunk) => chunk.text),
    interactions: async () => (await google.interactions.create(responses)).output_text,
    "interactions, streamed": async () =>
      joined(await google.interactions.create({ ...responses, stream: true }), (event) => event.delta?.text),
    bedrock: async () => (await bedrock.send(new ConverseCommand(converse))).output.message.content[0].text,
    "bedrock, streamed": async () =>
      joined(
        (await bedrock.send(new ConverseStreamCommand(converse))).stream,
        (event) => event.contentBlockDelta?.delta.text,
      ),
    vercel: async () => (await generateText(vercel)).text,
    "vercel, streamed": () => streamText(vercel).text,
  }),
)("the real SDK reads an answer of ours: %s", async (_name, ask) => {
  expect(await ask()).toBe(TEXT);
});
