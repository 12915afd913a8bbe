import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readReply, readRequest, URLS } from "../../../test/support/wire.ts";
import { awsEventStream } from "./reply/aws-event-stream.ts";

const messages = [{ role: "user", content: "Hello" }];
const body = { model: "m", messages, input: "Hello" };
const gateway = { "ai-language-model-id": "openai/gpt-5" };
const tokens = (input, cacheRead, cacheWrite, output, reasoning) => ({
  input,
  cacheRead,
  cacheWrite,
  output,
  reasoning,
});
const read = (url, reply, options?) => readReply(readRequest(url, body, gateway), reply, options);
const chatUsage = { prompt_tokens: 300, completion_tokens: 20 };

describe("usage", () => {
  test.each([
    [
      URLS.anthropic,
      {
        usage: {
          input_tokens: 5,
          cache_read_input_tokens: 120_000,
          cache_creation_input_tokens: 1200,
          cache_creation: { ephemeral_1h_input_tokens: 200 },
          output_tokens: 9,
          server_tool_use: { web_search_requests: 3 },
        },
      },
      { tokens: tokens(5, 120_000, 1200, 9, 0), details: { cache_write_1h_tokens: 200, web_searches: 3 } },
    ],
    [
      URLS.chat,
      {
        service_tier: "flex",
        usage: {
          prompt_tokens: 300,
          completion_tokens: 1000,
          prompt_tokens_details: { cached_tokens: 40, cache_write_tokens: 25, audio_tokens: 7 },
          completion_tokens_details: { reasoning_tokens: 800 },
        },
      },
      { tokens: tokens(235, 40, 25, 200, 800), details: { input_audio_tokens: 7 }, serviceTier: "flex" },
    ],
    [
      URLS.chat,
      { usage: { ...chatUsage, prompt_cache_hit_tokens: 100 } },
      { tokens: tokens(200, 100, 0, 20, 0) },
    ],
    [URLS.chat, { usage: { ...chatUsage, total_tokens: 400 } }, { tokens: tokens(300, 0, 0, 20, 80) }],
    [
      URLS.responses,
      {
        output: [
          { type: "web_search_call", action: { type: "search" } },
          { type: "web_search_call", action: { type: "open_page" } },
          { type: "file_search_call" },
        ],
        usage: { input_tokens: 9, output_tokens: 4 },
      },
      { tokens: tokens(9, 0, 0, 4, 0), details: { web_searches: 1, storage_searches: 1 } },
    ],
    [
      URLS.gemini,
      {
        usageMetadata: {
          promptTokenCount: 100,
          cachedContentTokenCount: 60,
          toolUsePromptTokenCount: 5,
          thoughtsTokenCount: 8,
          promptTokensDetails: [{ modality: 4, tokenCount: 30 }],
          trafficType: "ON_DEMAND_PRIORITY",
        },
      },
      { tokens: tokens(45, 60, 0, 0, 8), details: { input_audio_tokens: 30 }, serviceTier: "priority" },
    ],
    [
      URLS.bedrock,
      {
        usage: {
          inputTokens: 3,
          outputTokens: 4,
          cacheWriteInputTokens: 50,
          cacheDetails: [{ ttl: "1h", inputTokens: 20 }],
        },
      },
      { tokens: tokens(3, 0, 50, 4, 0), details: { cache_write_1h_tokens: 20 } },
    ],
    [
      URLS.vercel,
      { usage: { inputTokens: 9, outputTokens: 5, cachedInputTokens: 2 } },
      { tokens: tokens(7, 2, 0, 5, 0) },
    ],
    [
      "https://api.openai.com/v1/embeddings",
      { data: [{ embedding: Array(99).fill(-1e-7) }], usage: { prompt_tokens: 8 } },
      { tokens: tokens(8, 0, 0, 0, 0) },
    ],
  ])("%s %j", (url, reply, usage) => {
    expect(read(url, reply).usage).toEqual(usage);
  });

  test.each([-1, 1e12, 1.5, "many", null])("with a count of %j is not read", (count) => {
    expect(read(URLS.chat, { usage: { prompt_tokens: 9, completion_tokens: count } }).usage).toBeUndefined();
    expect(read(URLS.anthropic, { usage: { input_tokens: 9, output_tokens: count } }).usage).toBeUndefined();
    expect(read(URLS.gemini, { usageMetadata: { promptTokenCount: count } }).usage).toBeUndefined();
  });

  test("of a model that declined is billed beside that of its fallback", () => {
    const counts = { input_tokens: 9, output_tokens: 4 };
    const iterations = [
      { type: "message", model: "claude-fable-5", input_tokens: 500, output_tokens: 70 },
      { type: "fallback_message", model: "claude-opus-4-8", ...counts },
    ];
    expect(read(URLS.anthropic, { model: "claude-fable-5", usage: { ...counts, iterations } })).toMatchObject(
      {
        model: "claude-opus-4-8",
        sideCalls: [{ model: "claude-fable-5", usage: { tokens: tokens(500, 0, 0, 70, 0) } }],
      },
    );
  });

  test("tells OpenAI's twelve-hour cache writes apart", () => {
    const request = readRequest(URLS.responses, { ...body, prompt_cache_options: { ttl: "12h" } });
    const written = { cache_write_tokens: 70, cache_write_tokens_details: { ttl_12h_tokens: 40 } };
    const usage = { input_tokens: 100, output_tokens: 4, input_tokens_details: written };
    expect(request.exposure.cacheWrite).toBe("12h");
    expect(readReply(request, { usage }).usage.details).toEqual({ cache_write_12h_tokens: 40 });
  });

  test("of a compaction is billed beside the call's own", () => {
    const counts = { input_tokens: 9, output_tokens: 4 };
    const iterations = [
      { type: "compaction", input_tokens: 150_000, output_tokens: 900 },
      { type: "message", ...counts },
    ];
    expect(read(URLS.anthropic, { usage: { ...counts, iterations } }).sideCalls).toEqual([
      { model: "", usage: { tokens: tokens(150_000, 0, 0, 900, 0) } },
    ]);
  });

  test.each([
    [{ cost: 0.002 }, {}, 2e6],
    [{ cost: 0.0001, is_byok: true, cost_details: { upstream_inference_cost: 0.002 } }, {}, 2.1e6],
    [{ cost_in_usd_ticks: 2e7 }, {}, 2e6],
    [{}, { "x-litellm-response-cost": "2e-3" }, 2e6],
    [{}, { "x-litellm-response-cost": "0" }, undefined],
    [{ cost: -1 }, {}, undefined],
  ])("with a reported cost of %j %j", (extra, headers, nanos) => {
    expect(read(URLS.chat, { usage: { ...chatUsage, ...extra } }, { headers }).reportedCost).toBe(nanos);
  });
});

const said = ['Grüße "usage":{', " 😀 [DONE]"];
const args = ['{"q":', '"é"}'];
const call = { id: "t1", name: "read", args: args.join("") };
const delta = (change, finish_reason = null) => ({
  id: "r",
  choices: [{ index: 0, delta: change, finish_reason }],
  usage: null,
});
const chatEvents = [
  ...said.map((content) => delta({ content })),
  delta({ tool_calls: [{ index: 0, id: "t1", function: { name: "read", arguments: "" } }] }),
  ...args.map((part) => delta({ tool_calls: [{ index: 0, function: { arguments: part } }] })),
  delta({}, "length"),
];
const usageEvent = { id: "r", choices: [], usage: chatUsage };
const item = { type: "function_call", call_id: "t1", name: "read", arguments: call.args };
const claudeEvents = [
  { type: "message_start", message: { id: "r", usage: { input_tokens: 300, output_tokens: 1 } } },
  ...said.map((text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
  {
    type: "content_block_start",
    index: 1,
    content_block: { type: "tool_use", id: "t1", name: "read", input: {} },
  },
  ...args.map((part) => ({
    type: "content_block_delta",
    index: 1,
    delta: { type: "input_json_delta", partial_json: part },
  })),
  {
    type: "message_delta",
    delta: { stop_reason: "max_tokens" },
    usage: { input_tokens: null, output_tokens: 20 },
  },
  { type: "message_stop" },
];
const geminiEvents = [
  ...said.map((text) => ({
    candidates: [{ content: { parts: [{ text }] } }],
    usageMetadata: { promptTokenCount: 300 },
  })),
  {
    candidates: [{ content: { parts: [{ functionCall: call }] }, finishReason: "MAX_TOKENS" }],
    usageMetadata: { promptTokenCount: 300, candidatesTokenCount: 20 },
  },
];

const layouts = fc.record({
  newline: fc.constantFrom("\n", "\r\n", "\r"),
  comments: fc.boolean(),
  manyLines: fc.boolean(),
});
const plainLayout = { newline: "\n", comments: false, manyLines: false };
function sse(events, { newline, comments, manyLines } = plainLayout) {
  const data = (event) =>
    typeof event === "string" ? event : JSON.stringify(event, null, manyLines ? 1 : 0);
  const text = events.map(
    (event) => `${comments ? ": ping\n\n" : ""}${data(event).replace(/^/gm, "data: ")}\n\n`,
  );
  return text.join("").replaceAll("\n", newline);
}
const asEvents = (events) => (layout) => ({ contentType: "text/event-stream", body: sse(events, layout) });
const geminiStream = URLS.gemini.replace("generateContent", "streamGenerateContent");

const STREAMS = {
  chat: [URLS.chat, asEvents([...chatEvents, usageEvent, "[DONE]"])],
  anthropic: [URLS.anthropic, asEvents(claudeEvents)],
  "anthropic on Bedrock": [
    URLS.bedrock.replace("converse", "invoke-with-response-stream"),
    () =>
      awsEventStream(
        claudeEvents.map((event) => [
          "chunk",
          { bytes: Buffer.from(JSON.stringify(event)).toString("base64") },
        ]),
      ),
  ],
  responses: [
    URLS.responses,
    asEvents([
      { type: "response.created", response: { id: "r", output: [] } },
      ...said.map((text) => ({ type: "response.output_text.delta", delta: text })),
      { type: "response.output_item.added", item: { ...item, arguments: "" } },
      {
        type: "response.incomplete",
        response: {
          output: [item],
          incomplete_details: { reason: "max_output_tokens" },
          usage: { input_tokens: 300, output_tokens: 20 },
        },
      },
    ]),
  ],
  gemini: [geminiStream, asEvents(geminiEvents)],
  "gemini as an array": [
    geminiStream,
    () => ({ contentType: "application/json", body: JSON.stringify(geminiEvents, null, 2) }),
  ],
  bedrock: [
    `${URLS.bedrock}-stream`,
    () =>
      awsEventStream([
        ...said.map((text) => ["contentBlockDelta", { contentBlockIndex: 0, delta: { text } }]),
        [
          "contentBlockStart",
          { contentBlockIndex: 1, start: { toolUse: { toolUseId: "t1", name: "read" } } },
        ],
        ...args.map((input) => [
          "contentBlockDelta",
          { contentBlockIndex: 1, delta: { toolUse: { input } } },
        ]),
        ["messageStop", { stopReason: "max_tokens" }],
        ["metadata", { usage: { inputTokens: 300, outputTokens: 20 } }],
      ]),
  ],
  ollama: [
    URLS.ollama,
    () => ({
      contentType: "application/x-ndjson",
      body: [
        ...said.map((content) => ({ message: { content }, done: false })),
        {
          message: { tool_calls: [{ id: "t1", function: { name: "read", arguments: call.args } }] },
          done: false,
        },
        { done: true, done_reason: "length", prompt_eval_count: 300, eval_count: 20 },
      ]
        .map((line) => `${JSON.stringify(line)}\n`)
        .join(""),
    }),
  ],
  vercel: [
    URLS.vercel,
    asEvents([
      ...said.map((text) => ({ type: "text-delta", delta: text })),
      { type: "tool-call", toolCallId: "t1", toolName: "read", input: call.args },
      {
        type: "finish",
        finishReason: { unified: "length" },
        usage: { inputTokens: { total: 300 }, outputTokens: { total: 20 } },
      },
    ]),
  ],
};

const cutLists = fc.array(fc.nat(5000), { maxLength: 300, size: "max" });

describe.each(Object.entries(STREAMS))("a stream of %s", (_name, [url, write]) => {
  const open = () => readRequest(url, { ...body, stream: true, anthropic_version: "v" }, gateway);

  test("reads the same and passes unchanged wherever it is cut", () => {
    const property = fc.property(layouts, cutLists, (layout, cuts) => {
      const { contentType, body: bytes } = write(layout);
      const reply = readReply(open(), bytes, { contentType, cuts });
      expect(reply).toMatchObject({
        usage: { tokens: tokens(300, 0, 0, 20, 0) },
        cut: true,
        toolCalls: [call],
      });
      expect(reply.text()).toBe(said.join(""));
      expect(reply.shown.equals(Buffer.from(bytes))).toBe(true);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test("has no usage when it breaks off", () => {
    const { contentType, body: bytes } = write(plainLayout);
    expect(
      readReply(open(), Buffer.from(bytes).subarray(0, bytes.length / 2), { contentType }).usage,
    ).toBeUndefined();
  });

  test("passes unchanged when its bytes are damaged", () => {
    const property = fc.property(fc.array(fc.tuple(fc.nat(), fc.nat(255))), cutLists, (damage, cuts) => {
      const { contentType, body: whole } = write(plainLayout);
      const bytes = Buffer.from(whole);
      for (const [at, byte] of damage) bytes[at % bytes.length] = byte;
      return readReply(open(), bytes, { contentType, cuts }).shown.equals(bytes);
    });
    fc.assert(property, { seed: 2, numRuns: 100 });
  });
});

describe("a chat stream whose caller did not ask for usage", () => {
  const contentType = "text/event-stream";
  function open() {
    const request = readRequest(URLS.chat, { ...body, stream: true });
    request.rewrite({});
    return request;
  }

  test("loses the usage event and nothing else", () => {
    const filters = { choices: [], prompt_filter_results: [] };
    const property = fc.property(layouts, cutLists, (layout, cuts) => {
      const quiet = { ...layout, comments: false };
      const reply = readReply(open(), sse([filters, ...chatEvents, usageEvent, "[DONE]"], quiet), {
        contentType,
        cuts,
      });
      expect(reply.shown.toString()).toBe(sse([filters, ...chatEvents, "[DONE]"], quiet));
      expect(reply).toMatchObject({ complete: true, usage: { tokens: { input: 300 } } });
    });
    fc.assert(property, { seed: 3, numRuns: 200 });
  });

  test("holds back no text", () => {
    const reader = open().readReply({ contentType, header: () => undefined });
    const whole = Buffer.from(sse([chatEvents[0]]));
    for (const chunk of [whole, whole.subarray(0, 60), whole.subarray(60)])
      expect(reader.push(chunk)).toBe(chunk);
  });
});

test("an error in place of a stream's end is named", () => {
  const events = [claudeEvents[0], { type: "error", error: { type: "overloaded_error" } }];
  expect(read(URLS.anthropic, sse(events), { contentType: "text/event-stream" })).toMatchObject({
    error: "overloaded_error",
    usage: undefined,
  });
});

test("log probabilities come best first", () => {
  const content = [{ logprob: -2, top_logprobs: [{ logprob: -2 }, { logprob: -0.5 }] }, { logprob: -1 }];
  expect(read(URLS.chat, { choices: [{ logprobs: { content } }] }).logprobs()).toEqual([[-0.5, -2], [-1]]);
});

test.each([
  ["cyber", 0, true],
  [null, 0, true],
  ["bio", 0, false],
  ["cyber", 7, false],
])("Claude's refusal as %s after %s tokens is free: %s", (category, output_tokens, free) => {
  const model = "claude-fable-5";
  const read = (reply) => readReply(readRequest(URLS.anthropic, { model, messages: [] }), reply);
  const declined = { type: "message", model, input_tokens: 500, output_tokens };
  const refusal = read({ stop_reason: "refusal", stop_details: { category }, usage: declined });
  expect(refusal.reportedCost).toBe(free ? 0 : undefined);

  const answered = { type: "fallback_message", model: "claude-opus-5", input_tokens: 500, output_tokens: 9 };
  const content = [{ type: "fallback", from: { model }, trigger: { category } }];
  const { sideCalls, reportedCost } = read({
    content,
    usage: { ...answered, iterations: [declined, answered] },
  });
  expect([sideCalls.length, reportedCost]).toEqual([free ? 0 : 1, undefined]);
});

describe("a host that sends both a message and a delta, as Perplexity does", () => {
  const words = Array.from({ length: 400 }, (_, index) => `word${index} `);
  const choice = (count, delta) => ({
    index: 0,
    message: { content: words.slice(0, count).join("") },
    delta: { content: delta },
    finish_reason: count === words.length ? "stop" : null,
  });
  const streamed = (count) =>
    readReply(
      readRequest(URLS.chat, { ...body, stream: true }),
      words
        .slice(0, count)
        .map(
          (word, at) => `data: ${JSON.stringify({ choices: [choice(at + 1, word)], usage: chatUsage })}\n\n`,
        )
        .join(""),
      { contentType: "text/event-stream" },
    );

  test("is read by its deltas in a stream, which is not taken for repetition", () => {
    const reply = streamed(words.length);
    expect(reply).toMatchObject({ repeats: false, finished: true, usage: { tokens: { output: 20 } } });
    expect(reply.text()).toBe(words.join(""));
  });

  test("has not finished half way through a stream", () => {
    expect(streamed(200)).toMatchObject({ finished: false, usage: undefined });
  });

  test("is read by its message in a plain reply", () => {
    expect(read(URLS.chat, { choices: [choice(words.length, "")] }).text()).toBe(words.join(""));
  });
});

test("the tool calls of a plain reply are each counted, though a host gives them one id", () => {
  const call = { id: "call_0", function: { name: "search", arguments: "{}" } };
  const reply = read(URLS.chat, { choices: [{ message: { tool_calls: [call, call] } }] });
  expect(reply.toolCalls.map(({ args }) => args)).toEqual(["{}", "{}"]);
});
