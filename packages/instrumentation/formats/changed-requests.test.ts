import { describe, expect, test } from "vitest";
import { testProvider } from "../../../test/support/provider.ts";
import { readRequest, send, URLS, wireRequests } from "../../../test/support/wire.ts";

// Each case shows that the scripted provider rejects the plain change, and takes the one that we make.

const post = async (provider, path, body) =>
  (await fetch(provider.url + path, { method: "POST", body: JSON.stringify(body) })).status;
const edited = (url, body, edits, headers?) =>
  JSON.parse(readRequest(url, body, headers).rewrite(edits).body);
const user = { role: "user", content: "Find it." };
const callsSearch = () => ({ toolCalls: [{ name: "search" }] });

describe("a move to another model", () => {
  const call = { type: "function_call", id: "fc_1", call_id: "c1", name: "search", arguments: "{}" };
  const result = { type: "function_call_output", call_id: "c1", output: "Found" };
  const update = { type: "configuration_update", reasoning: { effort: "xhigh" } };
  const claude = { model: "claude-haiku-5-5", max_tokens: 8000, messages: [user] };

  test.each([
    [
      "/v1/responses",
      { model: "gpt-5", input: [user, { type: "reasoning", id: "rs_1" }, call, result] },
      "gpt-4.1",
      { input: [user, expect.not.objectContaining({ id: "fc_1" }), result] },
    ],
    [
      "/v1/responses",
      { model: "gpt-6-sol", input: [update, user] },
      "gpt-5-mini",
      { input: [user], reasoning: { effort: "high" } },
    ],
    [
      "/v1/responses",
      { model: "gpt-6-sol", input: "Go", tools: [{ type: "function", name: "search", async: true }] },
      "gpt-5.4",
      { tools: [{ name: "search" }] },
    ],
    [
      "/v1/responses",
      { model: "gpt-5.4", input: "Go", reasoning: { effort: "none" } },
      "gpt-5-mini",
      { reasoning: { effort: "minimal" } },
    ],
    [
      "/v1/chat/completions",
      { model: "gpt-5", messages: [user], reasoning_effort: "minimal" },
      "gpt-5.4-mini",
      { reasoning_effort: "low" },
    ],
    [
      "/v1/messages",
      { ...claude, thinking: { type: "disabled" } },
      "claude-sonnet-5-5",
      { output_config: { effort: "low" } },
    ],
  ])("at %s of %j", async (path, body, model, sent) => {
    const provider = await testProvider();
    expect(await post(provider, path, body)).toBe(200);
    expect(await post(provider, path, { ...body, model })).toBe(400);
    expect((await send(provider, path, body, { model })).status).toBe(200);
    expect(provider.requests.at(-1).body).toMatchObject({ model, ...sent });
  });

  test("is not offered with a computer tool that the model lacks", async () => {
    const tools = [{ type: "computer_20250124", name: "computer" }];
    const body = { ...claude, model: "claude-sonnet-4-5", tools };
    expect(await post(await testProvider(), "/v1/messages", { ...body, model: claude.model })).toBe(400);
    expect(readRequest(URLS.anthropic, body).on(claude.model)).toBeUndefined();
    expect(readRequest(URLS.anthropic, body).on("claude-haiku-4-5")).toBeDefined();
    const preview = { model: "computer-use-preview", tools: [{ type: "computer_use_preview" }] };
    expect(readRequest(URLS.responses, preview).on("gpt-5.4")).toBeUndefined();
  });

  test.each([
    [
      [
        { type: "item_reference", id: "rs_1" },
        { type: "item_reference", id: "msg_1" },
      ],
      "gpt-4.1",
    ],
    [[{ type: "configuration_update", tools: { remove: [] } }], "gpt-5.4"],
    [[{ ...call, async: true }], "gpt-5.6"],
  ])("is not offered to a model that cannot read the items %j", (input, model) => {
    const request = readRequest(URLS.responses, { model: "gpt-6-sol", input });
    expect([request.on(model), request.on("gpt-6-luna")]).toEqual([undefined, { reasons: true }]);
  });

  test("keeps thinking off", () => {
    const model = claude.model;
    for (const written of [
      { model: "claude-sonnet-5", thinking: { type: "disabled" } },
      { model: "claude-sonnet-4-5" },
    ])
      expect(edited(URLS.anthropic, { ...claude, ...written }, { model }).thinking).toEqual({
        type: "disabled",
      });
    const chat = { model: "gpt-5.5", messages: [user], reasoning_effort: "none" };
    expect(edited(URLS.chat, chat, { model: "gpt-5.4-mini" }).reasoning_effort).toBe("none");
    expect(
      edited(URLS.ollama, { model: "qwen3:32b", messages: [user], think: false }, { model: "qwen3:8b" })
        .think,
    ).toBe(false);
  });

  test.each([
    [{ thinkingBudget: 0 }, "gemini-2.5-flash-lite", { thinkingBudget: 0 }],
    [{ thinkingBudget: 0 }, "gemini-2.5-pro", { thinkingBudget: 128 }],
    [{ thinkingBudget: 200 }, "gemini-2.5-flash-lite", { thinkingBudget: 512 }],
    [{ thinkingBudget: 200 }, "gemini-3-flash-preview", { thinkingLevel: "low" }],
    [{ thinkingLevel: "LOW" }, "gemini-2.5-pro", { thinkingBudget: 1024 }],
    [{ thinkingBudget: 9000 }, "gemini-2.5-pro", { thinkingBudget: 2500 }],
    [{ thinkingBudget: 200 }, "gemini-2.0-flash", undefined],
  ])("restates Gemini's %j for %s", (thinkingConfig, model, expected) => {
    const { generationConfig } = edited(
      URLS.gemini,
      { generationConfig: { thinkingConfig } },
      { model, maxOutputTokens: 5000 },
    );
    expect(generationConfig).toEqual({ maxOutputTokens: 5000, thinkingConfig: expected });
  });

  test("is not offered where thinking that cannot be switched off would use up a small cap", () => {
    const small = readRequest(URLS.anthropic, { ...claude, model: "claude-opus-4-8", max_tokens: 300 });
    expect([small.on("claude-sonnet-5-5"), small.on(claude.model)]).toEqual([undefined, { reasons: false }]);
  });
});

describe("a cap", () => {
  test("leaves a thinking budget as the caller wrote it until it is lowered, and then leaves room to answer", () => {
    const body = {
      model: "claude-sonnet-4-5",
      max_tokens: 32_000,
      messages: [user],
      thinking: { type: "enabled", budget_tokens: 31_999 },
    };
    const { leastOutputTokens, thinkingCap } = readRequest(URLS.anthropic, body);
    const budgetAt = (cap) => edited(URLS.anthropic, body, { maxOutputTokens: cap }).thinking.budget_tokens;
    expect([thinkingCap, budgetAt(thinkingCap), budgetAt(thinkingCap - 1)]).toEqual([32_000, 31_999, 15_999]);
    expect(leastOutputTokens - budgetAt(leastOutputTokens)).toBeGreaterThan(500);
  });

  test("is never added beside a stored Bedrock prompt", async () => {
    const arn = "arn:aws:bedrock:us-east-1:111122223333:prompt/ABCDEFGHIJ:1";
    const provider = await testProvider(undefined, { models: { [arn]: { input: 1, output: 1 } } });
    const [path, body] = [`/model/${encodeURIComponent(arn)}/converse`, wireRequests("Go", false).bedrock[1]];
    expect(await post(provider, path, { ...body, inferenceConfig: { maxTokens: 99 } })).toBe(400);
    const { status, request } = await send(provider, path, body, {
      maxOutputTokens: 99,
      model: "amazon.nova-pro-v1:0",
    });
    expect([status, provider.requests.at(-1).body]).toEqual([200, body]);
    expect(request.leastOutputTokens).toBeGreaterThan(1e6);
  });
});

describe("the final answer", () => {
  const { chat, responses, anthropic, gemini, interactions, bedrock } = wireRequests(
    "Find it. ".repeat(900),
    false,
  );
  const tool = { name: "search" };
  const chatTurns = [
    user,
    {
      role: "assistant",
      tool_calls: [{ id: "c1", type: "function", function: { ...tool, arguments: "{}" } }],
    },
    { role: "tool", tool_call_id: "c1", content: "Found" },
  ];
  const chatTools = { tools: [{ type: "function", function: tool }], messages: chatTurns };

  test.each([
    [chat, chatTools],
    [chat, { ...chatTools, model: "mistral-large-2411" }],
    [responses, { tools: [{ type: "function", ...tool }] }],
    [anthropic, { tools: [tool] }],
    [gemini, { tools: [{ functionDeclarations: [tool] }] }],
    [interactions, { tools: [{ type: "function", ...tool }] }],
    [
      interactions,
      { tools: [{ type: "function", ...tool }], input: [{ type: "user_input", content: "Go" }] },
    ],
    [bedrock, { toolConfig: { tools: [{ toolSpec: tool }] } }],
  ])("is asked for in words, which the estimate covers (%#)", async ([path, body], more) => {
    const provider = await testProvider(callsSearch);
    const ask = (edits) => send(provider, path, { ...body, ...more }, edits);
    expect((await ask({})).reply.toolCalls).toHaveLength(1);
    for (const edits of [{ final: true }, { toolsOff: true }]) {
      const { reply, request } = await ask(edits);
      const { tokens, toldToAnswer, toolsOff } = provider.requests.at(-1);
      expect([reply.text(), toldToAnswer, toolsOff]).toEqual(["Done.", true, "toolsOff" in edits]);
      expect(request.estimateInput()).toBeGreaterThan(tokens.input + tokens.cacheRead);
    }
  });

  test("in words alone reads all of Claude's cache", async () => {
    const provider = await testProvider(callsSearch);
    const content = [{ type: "text", text: "Find it. ".repeat(900), cache_control: { type: "ephemeral" } }];
    const body = { ...anthropic[1], tools: [tool], messages: [{ role: "user", content }] };
    for (const edits of [{}, { final: true }]) await send(provider, anthropic[0], body, edits);
    const [first, last] = provider.requests.map(({ tokens }) => tokens);
    expect(last).toMatchObject({ cacheRead: first.cacheWrite, cacheWrite: 0 });
    expect(last.cacheRead).toBeGreaterThan(2000);
  });

  test("comes from a model that would call a tool whatever the tool choice", async () => {
    const provider = await testProvider(callsSearch);
    const oss = { ...chat[1], ...chatTools, model: "openai/gpt-oss-120b" };
    expect(await post(provider, chat[0], { ...oss, tool_choice: "none" })).toBe(400);
    expect((await send(provider, chat[0], oss, { toolsOff: true })).reply.text()).toBe("Done.");
    const path = gemini[0].replace("2.5-pro", "3-flash-preview");
    const body = { ...gemini[1], tools: [{ functionDeclarations: [tool] }] };
    const none = await send(provider, path, {
      ...body,
      toolConfig: { functionCallingConfig: { mode: "NONE" } },
    });
    expect(String(none.bytes)).toContain("UNEXPECTED_TOOL_CALL");
    expect((await send(provider, path, body, { toolsOff: true })).reply.text()).toBe("Done.");
  });

  test("adds no words after a reply that the caller began", () => {
    const messages = [user, { role: "assistant", content: "{" }];
    expect(
      readRequest(URLS.anthropic, { ...anthropic[1], tools: [tool], messages }).rewrite({ final: true }),
    ).toEqual({});
  });
});

describe("dropping a tool keeps its cache marker", () => {
  const cache_control = { type: "ephemeral", ttl: "1h" };
  const dropTools = ["c"];
  const names = ["a", "b", "c"];

  test("on the tool before it, or else on the first", () => {
    const tools = [{ name: "a" }, { name: "b" }, { name: "c", cache_control }];
    const kept = (tools) =>
      edited(URLS.anthropic, { model: "claude-sonnet-4-5", messages: [user], tools }, { dropTools }).tools;
    expect(kept(tools)).toEqual([{ name: "a" }, { name: "b", cache_control }]);
    expect(kept(tools.toReversed())).toEqual([{ name: "b", cache_control }, { name: "a" }]);
  });

  test("through gateways and on Bedrock", () => {
    const marked = (tool, marker) => names.map((name) => ({ ...tool(name), ...(name === "c" && marker) }));
    const chat = {
      model: "anthropic/claude-sonnet-4.5",
      messages: [user],
      tools: marked((name) => ({ function: { name } }), { cache_control }),
    };
    expect(edited(URLS.chat, chat, { dropTools }).tools[1]).toMatchObject({ cache_control });
    const providerOptions = { anthropic: { cacheControl: cache_control } };
    const tools = marked((name) => ({ type: "function", name }), { providerOptions });
    expect(
      edited(URLS.vercel, { tools }, { dropTools }, { "ai-language-model-id": chat.model }).tools[1],
    ).toMatchObject({ providerOptions });
    const [first, point, last] = [
      { toolSpec: { name: "c" } },
      { cachePoint: { type: "default" } },
      { toolSpec: { name: "a" } },
    ];
    expect(
      edited(URLS.bedrock, { toolConfig: { tools: [first, point, last] } }, { dropTools }).toolConfig.tools,
    ).toEqual([last, point]);
  });
});
