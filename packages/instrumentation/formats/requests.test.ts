import { describe, expect, test } from "vitest";
import { readReply, readRequest, URLS } from "../../../test/support/wire.ts";
import { FINAL_WORDS } from "./request/tool-edits.ts";

const messages = [{ role: "user", content: "Hello" }];
const azure = (deployment, version) =>
  `https://acme.openai.azure.com/openai/deployments/${deployment}/chat/completions?api-version=${version}`;
const vertex = "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers";
const gateway = { "ai-language-model-id": "anthropic/claude-sonnet-4.5" };
const thinking = { type: "enabled", budget_tokens: 8000 };

/** The body after these edits, and the rest of the rewrite. */
function edit(url, body, edits, headers?) {
  const rewritten = readRequest(url, body, headers).rewrite(edits);
  return { ...rewritten, body: rewritten.body ? JSON.parse(rewritten.body) : body };
}

describe("a request that is sent again", () => {
  const streamed = { model: "gpt-4.1", messages, stream: true };

  test("goes as written when usage is not to be asked for, and its usage event is then the caller's", () => {
    const request = readRequest(URLS.chat, streamed);
    expect(request.rewrite({}).body).toContain("include_usage");
    expect(request.rewrite({ noUsage: true })).toEqual({});
    const event = 'data: {"choices":[],"usage":{"prompt_tokens":1,"completion_tokens":1}}\n\n';
    expect(String(readReply(request, event, { contentType: "text/event-stream" }).shown)).toBe(event);
  });

  test.each([
    [URLS.chat, {}, "max_tokens"],
    [URLS.chat, { max_tokens: 900 }, "max_completion_tokens"],
    ["http://gateway.internal/v1/chat/completions", {}, "max_completion_tokens"],
    ["http://gateway.internal/v1/chat/completions", { max_completion_tokens: 900 }, "max_tokens"],
  ])("has its cap under the other name only: %s %o", (url, written, name) => {
    const body = { model: "gpt-4.1", messages };
    const sent = edit(url, { ...body, ...written }, { maxOutputTokens: 50, otherCapName: true });
    expect(sent.body).toEqual({ ...body, [name]: 50 });
  });

  test("keeps the one name that a format has for its cap", () => {
    const body = { model: "claude-haiku-4-5", messages, max_tokens: 900 };
    expect(edit(URLS.anthropic, body, { maxOutputTokens: 50, otherCapName: true }).body.max_tokens).toBe(50);
  });
});

describe("reading a request", () => {
  test.each([
    [
      URLS.chat,
      { model: "o3", messages, n: 3, max_completion_tokens: 9 },
      { provider: "openai", choices: 3, maxOutputTokens: 9, reasons: true },
    ],
    [azure("prod", "2024-10-21"), { messages }, { provider: "azure.ai.openai", model: "prod" }],
    [azure("prod", "2024-10-21"), { model: "gpt-4o", messages }, { model: "gpt-4o" }],
    [azure("gpt-4.1", "2024-10-21"), { model: "gpt-3.5-turbo", messages }, { model: "gpt-4.1" }],
    [
      "https://api.deepseek.com/chat/completions",
      { model: "deepseek-chat", messages, max_completion_tokens: 9 },
      { provider: "deepseek", maxOutputTokens: undefined },
    ],
    [
      "https://api.openai.com/v1/completions",
      { model: "davinci-002", prompt: ["a", "b"], best_of: 3 },
      { choices: 6 },
    ],
    [
      "https://api.openai.com/v1/embeddings",
      { model: "text-embedding-3-small", input: "a" },
      { operation: "embeddings", maxOutputTokens: 0 },
    ],
    [
      URLS.anthropic,
      { model: "claude-sonnet-4-5", messages, thinking },
      { reasons: true, leastOutputTokens: 1536, thinkingCap: 8512, cachesSettings: true },
    ],
    [
      `${vertex}/anthropic/models/claude-haiku-4-5@20251001:rawPredict`,
      { anthropic_version: "v", messages },
      { provider: "gcp.vertex_ai", model: "claude-haiku-4-5@20251001" },
    ],
    [
      URLS.bedrock.replace("converse", "invoke-with-response-stream"),
      { anthropic_version: "v", messages },
      { provider: "aws.bedrock", stream: true },
    ],
    [
      `${vertex}/google/models/gemini-2.5-pro:streamGenerateContent`,
      { contents: [], generation_config: { max_output_tokens: 7 } },
      { model: "gemini-2.5-pro", stream: true, maxOutputTokens: 7 },
    ],
    [URLS.chat.replace("api.", "eu.api."), { model: "gpt-5.4", messages }, { exposure: { regional: true } }],
    [URLS.gemini.replace("generativelanguage", "us-east5-aiplatform"), {}, { regional: true }],
    [`${vertex}/google/models/gemini-3.5-flash:generateContent`, {}, { regional: undefined }],
    [URLS.bedrock, { messages: [] }, { model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0" }],
    [
      URLS.ollama,
      { model: "llama3.2", messages, options: { num_predict: -1 } },
      { stream: true, maxOutputTokens: undefined },
    ],
  ])("%s %j", (url, body, facts) => {
    expect(readRequest(url, body)).toMatchObject(facts);
  });

  test.each([
    "https://api.anthropic.com/v1/messages/count_tokens",
    "https://api.anthropic.com/v1/messages/batches",
    "https://api.openai.com/v1/responses/input_tokens",
    "https://api.openai.com/v1/responses/resp_1/cancel",
    URLS.gemini.replace("generateContent", "countTokens"),
    URLS.bedrock.replace("converse", "count-tokens"),
    `${vertex}/anthropic/models/count-tokens:rawPredict`,
    "https://shop.example/api/chat",
  ])("%s is no model call", (url) => {
    expect(readRequest(url, { model: "claude-haiku-4-5", messages })).toBeUndefined();
  });

  test.each(["messages", "responses", "completions", "embeddings", "invoke"])(
    "another API's /%s is no model call",
    (path) => {
      expect(readRequest(`https://shop.example/${path}`, { to: "a", text: "b" })).toBeUndefined();
    },
  );

  test("what the provider may charge for is read from all of it", () => {
    const system = [{ type: "text", text: "Be brief", cache_control: { type: "ephemeral", ttl: "1h" } }];
    const tools = [
      { type: "web_search_20250305", name: "web_search", max_uses: 3 },
      { type: "bash_20250124", name: "bash" },
    ];
    expect(
      readRequest(URLS.anthropic, { model: "claude-sonnet-4-5", system, messages, tools }),
    ).toMatchObject({
      tools: ["bash"],
      exposure: { cacheWrite: "1h", hostedUses: { web_searches: 3 } },
    });
  });
});

describe("lowering the cap", () => {
  test.each([
    [URLS.chat, { model: "gpt-4o" }, { max_completion_tokens: 500 }],
    [URLS.chat, { model: "gpt-4o", max_tokens: 9000 }, { max_tokens: 500 }],
    [
      "http://127.0.0.1:4000/chat/completions",
      { model: "gpt-5", max_tokens: null },
      { max_completion_tokens: 500 },
    ],
    ["http://127.0.0.1:4000/chat/completions", { model: "alias" }, { max_tokens: 500 }],
    ["https://api.mistral.ai/v1/chat/completions", { model: "mistral-large" }, { max_tokens: 500 }],
    [azure("prod", "2024-02-01"), { model: "prod" }, { max_tokens: 500 }],
    [azure("prod", "2025-01-01-preview"), { model: "prod" }, { max_completion_tokens: 500 }],
    [URLS.responses, { model: "gpt-5" }, { max_output_tokens: 500 }],
    [URLS.ollama, { model: "llama3.2", options: { seed: 1 } }, { options: { seed: 1, num_predict: 500 } }],
  ])("%s %j", (url, body, capped) => {
    expect(edit(url, { ...body, messages }, { maxOutputTokens: 500 }).body).toEqual({
      model: body.model,
      messages,
      ...capped,
    });
  });

  test("a thinking budget stays under it, and is left alone if it already is", () => {
    const body = { model: "claude-sonnet-4-5", max_tokens: 16_000, messages, thinking };
    const budgets = [9000, 8001, 1536, 1024].map(
      (cap) => edit(URLS.anthropic, body, { maxOutputTokens: cap }).body.thinking?.budget_tokens,
    );
    expect(budgets).toEqual([8000, 4000, 1024, undefined]);
    expect(
      edit(URLS.bedrock, { additionalModelRequestFields: { thinking } }, { maxOutputTokens: 3000 }).body,
    ).toEqual({
      inferenceConfig: { maxTokens: 3000 },
      additionalModelRequestFields: { thinking: { type: "enabled", budget_tokens: 1500 } },
    });
  });

  test("Gemini's settings keep their spelling", () => {
    const body = {
      generation_config: { max_output_tokens: 9000, thinking_config: { thinking_budget: 8000 } },
    };
    expect(edit(URLS.gemini, body, { maxOutputTokens: 2000 }).body).toEqual({
      generation_config: { max_output_tokens: 2000, thinking_config: { thinking_budget: 1000 } },
    });
  });

  test("Vercel's gateway adds Claude's budget to the cap, so both fit under ours", () => {
    const body = {
      prompt: [],
      maxOutputTokens: 1000,
      providerOptions: { anthropic: { thinking: { type: "enabled", budgetTokens: 8000 } } },
    };
    expect(readRequest(URLS.vercel, body, gateway).maxOutputTokens).toBe(9000);
    const capped = edit(URLS.vercel, body, { maxOutputTokens: 4000 }, gateway).body;
    expect(capped.maxOutputTokens + capped.providerOptions.anthropic.thinking.budgetTokens).toBe(4000);
  });
});

describe("asking for usage", () => {
  const stream = { model: "m", messages, stream: true };

  test("is the only change to an unedited request", () => {
    expect(readRequest(URLS.chat, { model: "m", messages }).rewrite({})).toEqual({});
    expect(edit(URLS.chat, { ...stream, stream_options: { include_obfuscation: false } }, {}).body).toEqual({
      ...stream,
      stream_options: { include_obfuscation: false, include_usage: true },
    });
  });

  test("is done at Together", () => {
    const { body } = edit("https://api.together.xyz/v1/chat/completions", stream, {});
    expect(body.stream_options).toEqual({ include_usage: true });
  });

  test.each(["https://api.mistral.ai/v1/chat/completions", azure("prod", "2024-02-01")])(
    "is not done at %s",
    (url) => {
      expect(readRequest(url, stream).rewrite({}).body).toBeUndefined();
    },
  );
});

describe("limiting tools", () => {
  const names = ["search", "read"];
  const chat = {
    model: "gpt-4o",
    messages,
    tools: names.map((name) => ({ type: "function", function: { name } })),
  };
  const responses = {
    model: "gpt-5",
    input: "Hello",
    tools: names.map((name) => ({ type: "function", name })),
  };
  const claude = {
    model: "claude-sonnet-4-5",
    messages,
    tools: names.map((name) => ({ name, input_schema: {} })),
  };
  const gemini = { contents: [], tools: [{ functionDeclarations: names.map((name) => ({ name })) }] };
  const bedrock = { messages: [], toolConfig: { tools: names.map((name) => ({ toolSpec: { name } })) } };

  test.each([
    [URLS.chat, chat, { tool_choice: "none" }],
    [URLS.responses, responses, { tool_choice: "none" }],
    [
      URLS.anthropic,
      { ...claude, tool_choice: { type: "any", disable_parallel_tool_use: true } },
      { tool_choice: { type: "none" } },
    ],
    [URLS.gemini, gemini, { toolConfig: { functionCallingConfig: { mode: "NONE" } } }],
    [URLS.ollama, chat, { tools: undefined }],
    ["http://localhost:11434/v1/chat/completions", chat, { tools: undefined }],
  ])("off at %s", (url, body, changed) => {
    const worded = edit(url, body, { final: true }).body;
    expect(JSON.stringify(worded)).toContain(FINAL_WORDS);
    expect(edit(url, body, { toolsOff: true, oneTool: true })).toEqual({ body: { ...worded, ...changed } });
  });

  test("off on Bedrock, which has no such choice, tells the history as text", () => {
    const image = { image: { format: "png", source: { bytes: "AAAA" } } };
    const history = [
      {
        role: "assistant",
        content: [
          { reasoningContent: {} },
          { toolUse: { toolUseId: "t1", name: "read", input: { page: 1 } } },
        ],
      },
      {
        role: "user",
        content: [
          { toolResult: { toolUseId: "t1", content: [{ json: { ok: true } }, { text: "" }, image] } },
        ],
      },
    ];
    expect(edit(URLS.bedrock, { ...bedrock, messages: history }, { toolsOff: true }).body).toEqual({
      messages: [
        { role: "assistant", content: [{ text: '[Call t1 to read: {"page":1}]' }] },
        {
          role: "user",
          content: [{ text: "[Call t1 returned:]" }, { text: '{"ok":true}' }, image, { text: FINAL_WORDS }],
        },
      ],
    });
  });

  test.each([
    [URLS.chat, chat],
    [URLS.responses, responses],
    [URLS.anthropic, claude],
    [URLS.gemini, gemini],
    [URLS.bedrock, bedrock],
    [URLS.ollama, chat],
  ])("one is dropped at %s", (url, body) => {
    expect(readRequest(url, edit(url, body, { dropTools: ["search"] }).body).tools).toEqual(["read"]);
  });

  test("a warm cache keeps its tools, and OpenAI is told which are allowed", () => {
    const edits = { dropTools: ["search"], keepCache: true };
    expect(edit(URLS.chat, chat, edits).body).toEqual({
      ...chat,
      tool_choice: { type: "allowed_tools", allowed_tools: { mode: "auto", tools: [chat.tools[1]] } },
    });
    expect(edit(URLS.responses, responses, edits).body).toEqual({
      ...responses,
      tool_choice: { type: "allowed_tools", mode: "auto", tools: [responses.tools[1]] },
    });
    expect(edit(URLS.anthropic, claude, edits)).toEqual({ body: claude });
  });

  test("signed thinking keeps its tools", () => {
    const signed = [
      ...messages,
      { role: "assistant", content: [{ type: "thinking", thinking: "Hm", signature: "c2lnbmVk" }] },
    ];
    const request = readRequest(URLS.anthropic, { ...claude, messages: signed });
    expect(request.rewrite({ dropTools: ["search"] })).toEqual({});
  });

  test("a forced tool is the answer, and stays", () => {
    const body = { ...chat, tool_choice: chat.tools[0] };
    expect(edit(URLS.chat, body, { toolsOff: true })).toEqual({ body });
  });

  test("one at a time, where the model has the switch and the request has tools", () => {
    const one = { oneTool: true };
    expect(edit(URLS.chat, chat, one).body.parallel_tool_calls).toBe(false);
    expect(edit(URLS.anthropic, claude, one).body.tool_choice).toEqual({
      type: "auto",
      disable_parallel_tool_use: true,
    });
    expect(readRequest(URLS.chat, { ...chat, model: "o3" }).rewrite(one)).toEqual({});
    expect(
      readRequest(URLS.chat, { model: "gpt-4o", messages }).rewrite({ ...one, toolsOff: true }).body,
    ).toBeUndefined();
  });
});

describe("moving to another model", () => {
  test("drops what that model rejects, and keeps the cap within its limit", () => {
    expect(
      edit(URLS.chat, { model: "gpt-4o", messages, temperature: 0, max_tokens: 900 }, { model: "gpt-5-mini" })
        .body,
    ).toEqual({ model: "gpt-5-mini", messages, max_completion_tokens: 900, reasoning_effort: "minimal" });
    expect(
      edit(
        URLS.responses,
        { model: "gpt-5", reasoning: { effort: "high" }, max_output_tokens: 99_000 },
        { model: "gpt-4o-mini" },
      ).body,
    ).toEqual({ model: "gpt-4o-mini", max_output_tokens: 16_384 });
    const adaptive = {
      model: "claude-opus-4-7",
      messages,
      max_tokens: 128_000,
      thinking: { type: "adaptive" },
    };
    expect(edit(URLS.anthropic, adaptive, { model: "claude-haiku-4-5" }).body).toEqual({
      model: "claude-haiku-4-5",
      messages,
      max_tokens: 64_000,
    });
  });

  test("changes the path or the header where the model is there", () => {
    expect(edit(URLS.gemini, {}, { model: "gemini-2.5-flash-lite" }).url).toMatch(
      /\/gemini-2\.5-flash-lite:generateContent$/,
    );
    expect(edit(URLS.bedrock, {}, { model: "amazon.nova-lite-v1:0" }).url).toMatch(
      /\/model\/amazon\.nova-lite-v1%3A0\/converse$/,
    );
    expect(edit(azure("big", "2024-10-21"), { messages }, { model: "small" }).url).toBe(
      azure("small", "2024-10-21"),
    );
    expect(edit(URLS.vercel, {}, { model: "openai/gpt-5-mini" }, gateway).headers).toEqual({
      "ai-language-model-id": "openai/gpt-5-mini",
    });
  });

  test("keeps function tools usable in Chat Completions", () => {
    const tools = [{ type: "function", function: { name: "search" } }];
    const body = { model: "gpt-5.5", messages, tools, reasoning_effort: "none" };
    expect(edit(URLS.chat, body, { model: "gpt-5.4-mini" }).body.reasoning_effort).toBe("none");
    expect(edit(URLS.chat, body, { model: "gpt-5-mini" }).body.reasoning_effort).toBe("minimal");
    expect(readRequest(URLS.chat, body).on("gpt-6.1-sol")).toBeUndefined();
  });

  test("is not offered where the model cannot be made to call a tool", () => {
    const claude = readRequest(URLS.anthropic, {
      model: "claude-opus-5",
      messages,
      tool_choice: { type: "any" },
    });
    expect(claude.on("claude-sonnet-5-5")).toBeUndefined();
    expect(claude.on("claude-haiku-5-5")).toBeDefined();
    const converse = readRequest(URLS.bedrock, { toolConfig: { toolChoice: { any: {} } } });
    expect(converse.on("global.anthropic.claude-sonnet-5-5")).toBeUndefined();
  });

  test("drops Claude's fallbacks and a way of thinking that few models have", () => {
    const fallbacks = [{ model: "claude-sonnet-5" }];
    const body = { model: "claude-sonnet-5-5", messages, max_tokens: 900 };
    const written = { ...body, fallbacks, thinking: { type: "between_tools" } };
    const model = "claude-haiku-5-5";
    expect(edit(URLS.anthropic, written, { model }).body).toEqual({ ...body, model });
  });

  test("leaves out what Haiku 4.5 rejects", () => {
    const clearTools = { type: "clear_tool_uses_20250919" };
    const body = { messages, max_tokens: 900, temperature: 1 };
    const written = {
      ...body,
      model: "claude-opus-4-6",
      top_p: 0.99,
      inference_geo: "global",
      thinking: { type: "adaptive" },
      output_config: { effort: "max", task_budget: { type: "tokens", total: 64_000 } },
      context_management: { edits: [{ type: "clear_thinking_20251015" }, clearTools] },
    };
    const model = "claude-haiku-4-5";
    expect(edit(URLS.anthropic, written, { model }).body).toEqual({
      ...body,
      model,
      output_config: {},
      context_management: { edits: [clearTools] },
    });
  });

  test.each([
    { inference_geo: "us" },
    { context_management: { edits: [{ type: "compact_20260112" }] } },
    { messages: [{ role: "assistant", content: [{ type: "compaction", content: "So far" }] }, ...messages] },
    { messages: [...messages, { role: "system", content: "Be brief" }] },
    { tools: [{ type: "web_search_20260209", name: "web_search" }] },
  ])("is offered only on a Claude model that has %j", (needs) => {
    const request = readRequest(URLS.anthropic, { model: "claude-opus-5-5", messages, ...needs });
    expect(request.on("claude-haiku-4-5")).toBeUndefined();
    expect(request.on("claude-haiku-5-5")).toBeDefined();
  });

  test("is not offered where a reply that the caller began would be rejected", () => {
    const begun = [...messages, { role: "assistant", content: "{" }];
    const request = readRequest(URLS.anthropic, { model: "claude-opus-4-5", messages: begun });
    expect(request.on("claude-sonnet-4-6")).toBeUndefined();
    expect(request.on("claude-haiku-4-5")).toBeDefined();
  });

  test("leaves out what an older GPT rejects, and is not offered with a tool that it lacks", () => {
    const written = {
      model: "gpt-5.6-sol",
      temperature: 0,
      reasoning: { effort: "none", mode: "standard", context: "all_turns" },
      prompt_cache_options: { ttl: "12h" },
      service_tier: "flex",
    };
    expect(edit(URLS.responses, written, { model: "gpt-5-mini" }).body).toEqual({
      model: "gpt-5-mini",
      reasoning: { effort: "minimal" },
      service_tier: "flex",
    });
    expect(edit(URLS.responses, written, { model: "gpt-4.1" }).body).toEqual({
      model: "gpt-4.1",
      temperature: 0,
    });
    const patching = readRequest(URLS.responses, { ...written, tools: [{ type: "apply_patch" }] });
    expect(patching.on("gpt-4.1")).toBeUndefined();
    expect(patching.on("gpt-5.6-luna")).toBeDefined();
  });

  test("is not offered for a request that names a cache", () => {
    expect(
      readRequest(URLS.gemini, { cachedContent: "cachedContents/1" }).on("gemini-2.5-flash-lite"),
    ).toBeUndefined();
    expect(readRequest(URLS.chat, { model: "gpt-4o", messages }).on("o4-mini")).toEqual({ reasons: true });
  });
});

test("a lowered cap also holds for Claude's fallbacks", () => {
  const fallbacks = [
    { model: "claude-opus-4-6", max_tokens: 64_000, thinking },
    { model: "claude-opus-4-8", max_tokens: 500 },
  ];
  const body = { model: "claude-fable-5", messages, max_tokens: 9000, fallbacks };
  expect(edit(URLS.anthropic, body, { maxOutputTokens: 4000 }).body.fallbacks).toMatchObject([
    { max_tokens: 4000, thinking: { budget_tokens: 2000 } },
    { max_tokens: 500 },
  ]);
});

test("a Gemini continuation stays on its model and counts the earlier output as input", () => {
  const request = readRequest(URLS.gemini, { contents: [], continuationToken: "abc" });
  expect(request.estimateInput()).toBeGreaterThan(65_535);
  expect(request.on("gemini-4-neon")).toBeUndefined();
});

test("log probabilities are asked for only of models that give them", () => {
  expect(edit(URLS.chat, { model: "gpt-4o", messages }, { logprobs: true }).body).toMatchObject({
    logprobs: true,
    top_logprobs: 3,
  });
  expect(readRequest(URLS.chat, { model: "gpt-5", messages }).rewrite({ logprobs: true })).toEqual({});
});
