/**
 * A model provider on loopback whose answers come from a script. Real SDKs talk to it unchanged. Like a
 * real provider it obeys the output cap and the tool choice, caches prompts, rejects invalid requests and
 * keeps a bill. It shares no code or prices with Runledger, so its bill can judge Runledger's figures.
 *
 * @example
 * const provider = await startProvider({
 *   script: ({ turn }) => (turn < 3 ? { toolCalls: [{ name: "search" }] } : { text: "Done." }),
 * });
 * const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "scripted" });
 * // ... run the agent, or start it in a child process with `provider.env` ...
 * console.log(provider.bill().usd);
 * await provider.close();
 *
 * @typedef {object} Request What the script is asked, the same for every API.
 * @property {"chat" | "responses" | "embeddings" | "anthropic" | "gemini" | "interactions" | "bedrock" | "cohere"} api
 * @property {number} index Counts requests from 0, in order of arrival.
 * @property {string} model As the caller wrote it.
 * @property {Message[]} messages With the system prompt, and with history that the provider stored.
 * @property {number} turn How many assistant turns the history holds: 0 on a conversation's first call.
 * @property {string} prompt The text of the first user message.
 * @property {string[]} tools Names of the tools offered.
 * @property {boolean} toolsOff No tool may be called: none is offered, or the tool choice forbids it.
 * @property {boolean} toldToAnswer The last message tells the model to answer with what it has.
 * @property {boolean} oneToolOnly Parallel tool calls are forbidden.
 * @property {string | undefined} forcedTool A tool is called even if the script calls none; this one.
 * @property {number | undefined} cap The output cap that the caller sent.
 * @property {boolean} stream
 * @property {string} path With its query.
 * @property {Record<string, string>} headers
 * @property {object} body
 * @property {string} rawBody
 *
 * @typedef {object} Message Each tool result is a message of its own, with the role "tool".
 * @property {"system" | "user" | "assistant" | "tool"} role
 * @property {string} text
 * @property {{ id: string, name: string, arguments: string }[]} [toolCalls]
 * @property {string} [toolCallId]
 *
 * @typedef {object} Action What the script returns. Every field is optional; a string is `{ text }`.
 * @property {string} [text] By default filler as long as `outputTokens`, or "Done.".
 * @property {{ name: string, arguments?: object | string }[]} [toolCalls] Trimmed to the tool choice.
 * @property {boolean} [ignoresWords] Call those tools even when told in words to answer.
 * @property {number | "max"} [outputTokens] Reasoning included. Above the cap the reply is cut and loses
 *   its tool calls. "max" writes all that the cap, or else the model, allows, and keeps its tool calls.
 * @property {number} [reasoningTokens]
 * @property {number} [inputTokens] In all. By default one for every four characters of the request.
 * @property {number} [cachedTokens] The part of the input read from the cache. Setting this or
 *   `inputTokens` bypasses the simulated cache.
 * @property {number} [logprob] Of every token, if the caller asks for log probabilities.
 * @property {number} [delayMs] Before the response starts.
 * @property {number} [chunks] How many pieces a streamed text comes in; 4 by default.
 * @property {number} [chunkDelayMs] Between the events of a stream.
 * @property {true | "midway"} [hang] Go silent, before the response or half way through. Billed in full.
 * @property {true | "midway"} [drop] Cut the connection, likewise. Billed in full.
 * @property {true | "midway"} [fail] Send an error inside a 200, such as `overloaded_error` or
 *   `response.failed`: before any output, which is not billed, or half way through a stream, billed in full.
 * @property {number} [polls] How many fetches find a background reply still running; 1 by default. It is
 *   billed in full when it is asked for, even if it is cancelled.
 * @property {number} [status] Fail with this HTTP status. Not billed.
 * @property {Record<string, string>} [headers] Added to the response.
 *
 * @typedef {object} Tokens Five disjoint classes.
 * @property {number} input
 * @property {number} cacheRead
 * @property {number} cacheWrite
 * @property {number} output
 * @property {number} reasoning
 *
 * @typedef {Request & { status: number, usd: number, tokens?: Tokens, toolCalls?: object[], cut?: boolean,
 *   error?: string }} Recorded A request, and what came of it.
 */
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createHttp2Server } from "node:http2";
import { createBill } from "./bill.mjs";
import { createHandler } from "./handler.mjs";
import { createPromptCache } from "./prompt-cache.mjs";
import { createStore } from "./store.mjs";
import { serveWebSockets } from "./websocket.mjs";

/**
 * @param {object} [options]
 * @param {(request: Request) => Action | string | void | Promise<Action | string | void>} [options.script]
 * @param {Record<string, { input: number, output: number, maxOutputTokens?: number }>} [options.models]
 *   Served besides those of models.mjs; USD per million tokens. Any other model is a 404.
 * @param {Record<string, number>} [options.stored] The input tokens of what the provider keeps or fetches:
 *   files by id or URL, caches, and replies that another process got.
 * @param {false | ((request: Request) => Action | void | Promise<Action | void>)} [options.count] Scripts the
 *   endpoints that count input, by `inputTokens`, `status`, `delayMs` and `hang`. A script that sets
 *   `inputTokens` should set the same here. False is a host that has no such endpoint.
 * @param {Record<string, 400 | 422>} [options.rejects] Members of a request that this host does not know,
 *   each with the status that it answers: `{ stream_options: 422 }` is Mistral on Azure, and 400 Databricks.
 * @param {number} [options.tokensPerMinute] A request with a higher cap gets a 429, as on Azure.
 * @param {boolean} [options.keepRequests] False keeps only the totals, for long benchmarks.
 */
export async function startProvider({
  script = () => ({}),
  models = {},
  stored = {},
  count = () => ({}),
  rejects = {},
  tokensPerMinute = Infinity,
  keepRequests = true,
} = {}) {
  const bill = createBill({ keepRequests });
  const cache = createPromptCache();
  const counts = [];
  const store = createStore(stored);
  const handler = createHandler(
    { script, count, models, rejects, tokensPerMinute },
    { bill, cache, counts, store },
  );
  const server = createServer({ keepAliveTimeout: 600_000 }, handler);
  const http1 = await listen(server.on("upgrade", serveWebSockets(handler)));
  const http2 = await listen(createHttp2Server(handler));

  return {
    /** The base URL for Anthropic's and Google's SDKs. OpenAI's and the AI SDK take it with `/v1`. */
    url: http1.url,
    /** The endpoint for Bedrock's SDK, which speaks HTTP/2. */
    bedrockUrl: http2.url,
    /** Variables that point each SDK here. */
    env: {
      OPENAI_BASE_URL: `${http1.url}/v1`,
      OPENAI_API_KEY: "scripted",
      ANTHROPIC_BASE_URL: http1.url,
      ANTHROPIC_API_KEY: "scripted",
      GOOGLE_GEMINI_BASE_URL: http1.url,
      GEMINI_API_KEY: "scripted",
      AWS_ENDPOINT_URL_BEDROCK_RUNTIME: http2.url,
      AWS_REGION: "us-east-1",
      AWS_ACCESS_KEY_ID: "scripted",
      AWS_SECRET_ACCESS_KEY: "scripted",
    },
    /** @type {Recorded[]} In order of arrival. */
    requests: bill.requests,
    /** @type {Request[]} The requests to count input. They are free, and not among `requests`. */
    counts,
    /**
     * The totals. A reply is billed in full once the script has chosen it, read or not. `rejected` counts
     * invalid requests. `bill(filter)` sums only the recorded requests that pass the filter.
     * @type {(filter?: (request: Recorded) => boolean) =>
     *   { usd: number, requests: number, rejected: number, tokens: Tokens, peakConcurrency: number }}
     */
    bill: bill.total,
    /** Forgets the bill, the requests and the cached prompts. */
    reset() {
      bill.reset();
      cache.clear();
      counts.length = 0;
    },
    /** Stops listening and cuts every connection, hanging ones included. */
    async close() {
      await Promise.all([http1.close(), http2.close()]);
    },
  };
}

async function listen(server) {
  const sockets = new Set();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      return closed;
    },
  };
}
