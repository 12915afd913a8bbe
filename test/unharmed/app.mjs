// An app that uses model SDKs in ordinary and unlucky ways, and prints all that it and its own clients see.
import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import {
  BedrockRuntimeClient,
  ConverseCommand,
  ConverseStreamCommand,
} from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { serve } from "@hono/node-server";
import { generateText, streamText } from "ai";
import { Hono } from "hono";
import OpenAI from "openai";

const openai = new OpenAI();
const anthropic = new Anthropic();
const google = new GoogleGenAI({});
const bedrock = new BedrockRuntimeClient();
const model = createOpenAI().chat("gpt-4.1");

async function all(chunks, pick = (chunk) => chunk) {
  const seen = [];
  try {
    for await (const chunk of await chunks) seen.push(pick(chunk));
  } catch (error) {
    seen.push(shown(error));
  }
  return seen;
}

const shown = ({ name, message, status }) => ({ name, message, status });
const chat = (content, more) => ({ model: "gpt-4.1", messages: [{ role: "user", content }], ...more });
const claude = (content) => chat(content, { model: "claude-haiku-4-5", max_tokens: 500 });
const gemini = (contents) => ({ model: "gemini-2.5-flash", contents });
const converse = (prompt) => ({
  modelId: "anthropic.claude-haiku-4-5-20251001-v1:0",
  messages: [{ role: "user", content: [{ text: prompt }] }],
});

// A route that hands the provider's reply straight on, and a client that shows it as it is on the wire.
const post = (body) =>
  fetch(`${openai.baseURL}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${openai.apiKey}` },
    body: JSON.stringify(body),
  });
const routes = new Hono().get("/:kind/:prompt", ({ req }) =>
  post(chat(req.param("prompt"), { stream: req.param("kind") === "stream" })),
);
const server = serve({ fetch: routes.fetch, hostname: "127.0.0.1", port: 0 });
await once(server, "listening");

async function throughRoute(path) {
  const { port } = server.address();
  const socket = connect(port, "127.0.0.1");
  socket.write(`GET ${path} HTTP/1.1\r\nHost: app\r\nConnection: close\r\n\r\n`);
  socket.on("data", () => socket.end());
  const [head] = (await text(socket)).split("\r\n\r\n");
  const reply = await fetch(`http://127.0.0.1:${port}${path}`);
  return { head: head.split("\r\n").filter((line) => !/^date/i.test(line)), body: await reply.text() };
}

const ways = {
  chat: (prompt) => openai.chat.completions.create(chat(prompt), { maxRetries: 1 }),
  "chat stream": (prompt) =>
    all(openai.chat.completions.create(chat(prompt, { stream: true }), { maxRetries: 1 })),
  "responses stream": (input) =>
    all(
      openai.responses.create({ model: "gpt-4.1", input, stream: true }, { maxRetries: 0 }),
      ({ type }) => type,
    ),
  claude: (prompt) => anthropic.messages.create(claude(prompt), { maxRetries: 1 }),
  "claude stream": (prompt) => anthropic.messages.stream(claude(prompt), { maxRetries: 0 }).finalMessage(),
  gemini: async (prompt) => (await google.models.generateContent(gemini(prompt))).text,
  "gemini stream": (prompt) =>
    all(google.models.generateContentStream(gemini(prompt)), (chunk) => chunk.text),
  bedrock: async (prompt) => (await bedrock.send(new ConverseCommand(converse(prompt)))).output,
  "bedrock stream": async (prompt) =>
    all((await bedrock.send(new ConverseStreamCommand(converse(prompt)))).stream, Object.keys),
  "ai sdk": async (prompt) => (await generateText({ model, prompt, maxRetries: 0 })).text,
  "ai sdk stream": (prompt) =>
    all(streamText({ model, prompt, maxRetries: 0, onError() {} }).fullStream, ({ type }) => type),
};

// The provider's script acts on the prompt's first word.
const seen = {};
const jobs = Object.entries(ways).flatMap(([way, ask]) =>
  ["fine", "failing", "invalid", "cut", "reset"].map(async (fault) => {
    seen[`${fault} ${way}`] = await ask(`${fault} ${way}`).catch(shown);
  }),
);
await Promise.all(jobs);
seen.route = await throughRoute("/plain/slow%20route");
seen["streaming route"] = await throughRoute("/stream/slow%20streaming%20route");
server.close();

const leave = new AbortController();
const stream = await openai.chat.completions.create(chat("silent", { stream: true }), {
  signal: leave.signal,
});
seen.aborted = await all(stream, ({ object }) => leave.abort() ?? object).then(([first]) => first);

console.log(JSON.stringify(seen));
await openai.chat.completions.create(chat("invalid and uncaught"));
