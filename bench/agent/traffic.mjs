// Seeded requests, and replies to them in each provider's format.
import { seededRandom } from "../measure.mjs";

const random = seededRandom(8);
const pick = (list) => list[Math.floor(random() * list.length)];
const WORDS = (
  "the of and to in that with for is was budget report quarter customer invoice shipment revenue analysis " +
  "because however between region forecast 2026 14.5% supplier contract delayed approved estimate margin"
).split(" ");

/** Prose of this length, with the line breaks and quotes that JSON has to escape. */
export function prose(length) {
  let text = "";
  while (text.length < length) {
    const roll = random();
    text += roll < 0.005 ? `"${pick(WORDS)}" ` : pick(WORDS) + (roll < 0.03 ? ".\n" : " ");
  }
  // Flat, as a text that was read from a socket or a file is.
  return Buffer.from(text.slice(0, length)).toString();
}

/** A question and the turns before it, `bytes` in all. */
export const turns = (count, bytes) =>
  Array.from({ length: count }, (_, index) => ({
    role: (count - index) % 2 === 1 ? "user" : "assistant",
    content: prose(Math.round(bytes / count) - 40),
  }));

const ANSWER = prose(200);
const words = (count) => Array.from({ length: count }, () => ` ${pick(WORDS)}`);

let serial = 0;
const newId = (prefix) => prefix + String(++serial).padStart(24, "0");

const tokensIn = (body) => body.length >> 2;

const CHAT = { created: 1798761600, model: "gpt-4.1-2025-04-14", service_tier: "default" };
const chatUsage = (input, output) => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
  prompt_tokens_details: { cached_tokens: 0, audio_tokens: 0 },
  completion_tokens_details: { reasoning_tokens: 0, audio_tokens: 0 },
});

const completion = (body, message, finish_reason) => ({
  id: newId("chatcmpl-"),
  object: "chat.completion",
  ...CHAT,
  choices: [{ index: 0, message: { role: "assistant", ...message }, logprobs: null, finish_reason }],
  usage: chatUsage(tokensIn(body), 50),
});

export const chatReply = (body) => completion(body, { content: ANSWER }, "stop");

/** Its text is new each time, so all of it has to be remembered in case a later call quotes it. */
export const freshReply = (body, length = 200) => completion(body, { content: prose(length) }, "stop");

export function toolCallReply(body) {
  const called = { name: "search", arguments: JSON.stringify({ query: `${pick(WORDS)} ${serial}` }) };
  const tool_calls = [{ id: newId("call_"), type: "function", function: called }];
  return completion(body, { content: null, tool_calls }, "tool_calls");
}

/** A Chat Completions stream of `count` text chunks, an event to a chunk. The last but one is the usage. */
export function chatStream(count) {
  const head = { id: newId("chatcmpl-"), object: "chat.completion.chunk", ...CHAT };
  const chunk = (delta, finish_reason = null) => ({
    ...head,
    choices: [{ index: 0, delta, logprobs: null, finish_reason }],
    usage: null,
  });
  const events = [
    chunk({ role: "assistant", content: "" }),
    ...words(count).map((content) => chunk({ content })),
    chunk({}, "stop"),
    { ...head, choices: [], usage: chatUsage(250, count) },
  ];
  return [...events.map((event) => JSON.stringify(event)), "[DONE]"].map((data) =>
    Buffer.from(`data: ${data}\n\n`),
  );
}
