import { describe, expect, test } from "vitest";
import { testProvider } from "../../../test/support/provider.ts";
import { readRequest, send, URLS, wireRequests } from "../../../test/support/wire.ts";

const { chat, responses, anthropic, gemini } = wireRequests("Où est la gare ? ".repeat(4000), true);
const user = (...content) => [{ role: "user", content }];
const search = { name: "search", parameters: { type: "object" } };
const stored = { "file-1": 80_000, "https://example.com/a.pdf": 70_000, resp_other: 300_000 };

describe("the provider's count", () => {
  const call = { id: "call_1", type: "function", function: { name: "search", arguments: "{}" } };
  const turns = [
    { role: "assistant", content: null, tool_calls: [call] },
    { role: "tool", tool_call_id: "call_1", content: "Found. ".repeat(900) },
    ...user({ type: "file", file: { file_id: "file-1" } }),
  ];
  const fileData = { fileUri: "https://example.com/a.pdf", mimeType: "application/pdf" };

  test.each([
    [
      "chat",
      chat,
      { messages: [...chat[1].messages, ...turns], tools: [{ type: "function", function: search }] },
    ],
    [
      "responses",
      responses,
      { store: true, max_output_tokens: 90, tools: [{ type: "function", ...search }] },
    ],
    ["a stored history", responses, { previous_response_id: "resp_other" }],
    ["a file by id", responses, { input: user({ type: "input_file", file_id: "file-1" }) }],
    ["anthropic", anthropic, { system: "Be brief.", metadata: { user_id: "a" }, temperature: 0 }],
    ["gemini", gemini, { systemInstruction: { parts: [{ text: "Be brief." }] } }],
    ["a file by URL", gemini, { contents: [{ role: "user", parts: [{ fileData }] }] }],
    ["vertex", [gemini[0].replace("/models", "/publishers/google/models"), gemini[1]], { toolConfig: {} }],
  ])("of %s is just above what is billed", async (_name, [path, body], more) => {
    const provider = await testProvider(undefined, { stored });
    const { request } = await send(provider, path, { ...body, ...more });
    const asked = request.countRequest();
    const response = await fetch(asked.url, { method: "POST", body: asked.body });
    const counted = asked.read(await response.text());
    const { requests, tokens } = provider.bill();
    expect([requests, provider.counts.length]).toEqual([1, 1]);
    expect(tokens.input).toBeGreaterThan(15_000);
    expect(counted).toBeGreaterThan(tokens.input);
    expect(counted).toBeLessThan(tokens.input * 1.03);
  });

  test.each([
    [URLS.anthropic, { ...anthropic[1], tools: [{ type: "web_search_20250305", name: "web_search" }] }],
    [
      URLS.anthropic,
      { ...anthropic[1], messages: user({ type: "document", source: { type: "file", file_id: "f" } }) },
    ],
    [URLS.responses, { ...responses[1], prompt: { id: "pmpt_1" } }],
    [URLS.chat, { ...chat[1], messages: user({ type: "input_audio", input_audio: { data: "AAAA" } }) }],
    ["https://api.groq.com/openai/v1/responses", responses[1]],
    ["http://gateway.internal/v1/chat/completions", { ...chat[1], model: "llama-3.3-70b" }],
    [URLS.bedrock, { messages: [] }],
  ])("is not asked for where it would be rejected: %s (%#)", (url, body) => {
    expect(readRequest(url, body).countRequest()).toBeUndefined();
  });

  test("leaves the allowance for hosted tools, and is none if the reply holds none", () => {
    const { read } = readRequest(URLS.responses, {
      ...responses[1],
      tools: [{ type: "web_search" }],
    }).countRequest();
    expect(read('{"input_tokens":100}')).toBeGreaterThan(50_000);
    for (const reply of ["<html>", "{}", '{"input_tokens":0}', '{"input_tokens":-4}'])
      expect(read(reply)).toBeUndefined();
  });
});

describe("unseen input", () => {
  const respond = (more) => readRequest(URLS.responses, { model: "gpt-5", input: "Go", ...more });
  const measured = (request) => ({ shape: request.shape, inputTokens: 900, outputTokens: 50 });
  const file = user({ type: "input_file", file_url: "https://example.com/a.pdf" });

  test.each([
    [{}, undefined],
    [{ input: user({ type: "input_image", image_url: "https://example.com/a.png" }) }, undefined],
    [{ input: file }, { stored: true, hosted: false }],
    [{ previous_response_id: "resp_1" }, { stored: true, hosted: false }],
    [{ prompt: { id: "pmpt_1" } }, { stored: true, hosted: false }],
    [{ tools: [{ type: "web_search" }] }, { stored: false, hosted: true }],
  ])("of %j", (more, unseen) => {
    expect(respond(more).unseenInput()).toEqual(unseen);
  });

  test("is not what an earlier turn has measured", () => {
    const first = respond({ input: file });
    first.links("resp_1", []);
    expect(respond({ previous_response_id: "resp_1" }).unseenInput(measured(first))).toBeUndefined();
    const next = [
      ...file,
      { type: "item_reference", id: "msg_1" },
      ...user({ type: "input_text", text: "More" }),
    ];
    expect(respond({ input: next }).unseenInput(measured(first))).toBeUndefined();
    expect(respond({ input: [...next, ...file] }).unseenInput(measured(first))).toMatchObject({
      stored: true,
    });
  });
});
