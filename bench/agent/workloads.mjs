// What an agent does in the benchmarks. Each workload gives a job, which makes `calls` model calls.
import { ORIGIN, provider } from "./provider.mjs";
import { chatStream, prose, replies, turns } from "./traffic.mjs";

const model = "gpt-4.1";
const system = { role: "system", content: prose(300) };
const parameters = { type: "object", properties: { query: { type: "string" } }, required: ["query"] };
const tools = [{ type: "function", function: { name: "search", description: "Searches.", parameters } }];

let serial = 0;

/** No two requests are equal, as no two jobs of a queue are. */
const fresh = ([first, ...rest]) => [{ ...first, content: `${++serial} ${first.content}` }, ...rest];

const together = (calls, call) => ({ calls, job: () => Promise.all(Array.from({ length: calls }, call)) });

const repeat = (calls, call) => ({
  calls,
  async job() {
    for (let made = 0; made < calls; made++) await call();
  },
});

function chat(openai, { count = 1, bytes, cap, calls = 10 }) {
  const history = turns(count, bytes - 350);
  return repeat(calls, () => {
    provider.reply = replies.chat;
    return openai.chat.completions.create({ model, max_tokens: cap, messages: [system, ...fresh(history)] });
  });
}

function stream(openai, { count = 1, bytes, chunks, cap, calls = 10, atOnce }) {
  const history = turns(count, bytes - 350);
  const withUsage = chatStream(chunks);
  const without = withUsage.toSpliced(-2, 1);
  return (atOnce ? together : repeat)(calls, async () => {
    provider.reply = (body) => (body.includes("include_usage", body.length - 40) ? withUsage : without);
    const messages = [system, ...fresh(history)];
    let seen = 0;
    for await (const _ of await openai.chat.completions.create({
      model,
      max_tokens: cap,
      messages,
      stream: true,
    }))
      seen++;
    if (seen < chunks) throw new Error(`Only ${seen} of ${chunks} chunks came.`);
  });
}

/** A hand-written loop: each reply but the last asks for a tool, whose result goes into the next request. */
function toolLoop(openai, { calls }) {
  const question = turns(1, 200);
  const result = prose(60);
  async function job() {
    const messages = [system, ...fresh(question)];
    for (let turn = 1; turn <= calls; turn++) {
      provider.reply = turn < calls ? replies.toolCall : replies.chat;
      const { message } = (await openai.chat.completions.create({ model, tools, messages })).choices[0];
      messages.push(message);
      for (const { id } of message.tool_calls ?? [])
        messages.push({ role: "tool", tool_call_id: id, content: `${++serial} ${result}` });
    }
  }
  return { calls, job };
}

const FORMATS = {
  anthropic: (messages) => ["/v1/messages", { model: "claude-sonnet-4-5", max_tokens: 1024, messages }],
  responses: (input) => ["/v1/responses", { model, max_output_tokens: 1024, input }],
  gemini: (messages) => [
    "/v1beta/models/gemini-2.5-flash:generateContent",
    {
      contents: messages.map(({ role, content }) => ({
        role: role === "user" ? role : "model",
        parts: [{ text: content }],
      })),
      generationConfig: { maxOutputTokens: 1024 },
    },
  ],
};

/** Another provider's format, posted with plain `fetch`. */
function post(_openai, { format, count, bytes }) {
  const history = turns(count, bytes);
  const headers = { "content-type": "application/json", authorization: "Bearer bench" };
  return repeat(10, async () => {
    provider.reply = replies[format];
    const [path, body] = FORMATS[format](fresh(history));
    await (await fetch(ORIGIN + path, { method: "POST", headers, body: JSON.stringify(body) })).json();
  });
}

export const workloads = { chat, stream, toolLoop, post };
