import { expect, test } from "vitest";
import { readReply, readRequest, URLS } from "../../../test/support/wire.ts";

const messages = [{ role: "user", content: "Hello" }];
const read = (url, usage, more = {}, headers = {}) =>
  readReply(readRequest(url, { model: "m", messages, ...more }, headers), { usage }).usage;

const cache = { cache_read_input_tokens: 900, cache_creation_input_tokens: 400 };
const tokens = { input: 2000, cacheRead: 900, cacheWrite: 400, output: 50, reasoning: 0 };

test.each([
  [
    "Portkey, whose prompt leaves the cache out",
    URLS.chat,
    { prompt_tokens: 2000, completion_tokens: 50, total_tokens: 3350, ...cache },
  ],
  [
    "Databricks, whose prompt has it",
    URLS.chat,
    { prompt_tokens: 3300, completion_tokens: 50, total_tokens: 3350, ...cache },
  ],
  [
    "a prompt that has only the reads",
    URLS.chat,
    { prompt_tokens: 2900, completion_tokens: 50, total_tokens: 3350, ...cache },
  ],
  [
    "LiteLLM's details",
    URLS.chat,
    {
      prompt_tokens: 3300,
      completion_tokens: 50,
      prompt_tokens_details: { cached_tokens: 900, cache_creation_tokens: 400 },
    },
  ],
  ["Anthropic's counts in a chat reply", URLS.chat, { input_tokens: 2000, output_tokens: 50, ...cache }],
  ["Anthropic's counts in a response", URLS.responses, { input_tokens: 2000, output_tokens: 50, ...cache }],
  ["a chat's counts in a response", URLS.responses, { prompt_tokens: 3300, completion_tokens: 50, ...cache }],
  ["a chat's counts in a message", URLS.anthropic, { prompt_tokens: 3300, completion_tokens: 50, ...cache }],
  [
    "a response's counts in a message",
    URLS.anthropic,
    {
      input_tokens: 3300,
      output_tokens: 50,
      input_tokens_details: { cached_tokens: 900, cache_write_tokens: 400 },
    },
  ],
  [
    "both sets in a message",
    URLS.anthropic,
    {
      input_tokens: 2000,
      output_tokens: 50,
      prompt_tokens: 3300,
      cached_tokens: 900,
      total_tokens: 2050,
      ...cache,
    },
  ],
])("the same call is read from %s", (_name, url, usage) => {
  expect(read(url, usage).tokens).toEqual(tokens);
});

test("what the total has beyond input and output is reasoning, unless it is the cache", () => {
  const usage = { prompt_tokens: 2000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 900 } };
  expect(read(URLS.chat, { ...usage, total_tokens: 2750 }).tokens).toMatchObject({
    input: 1100,
    output: 50,
    reasoning: 700,
  });
  const stated = { ...usage, total_tokens: 2950, completion_tokens_details: { reasoning_tokens: 900 } };
  expect(read(URLS.chat, stated).tokens).toMatchObject({ input: 1100, output: 50, reasoning: 900 });
});

test("a cache write through a gateway lasts as long as it says, or else as long as was asked", () => {
  const usage = { prompt_tokens: 3300, completion_tokens: 50, ...cache };
  const anHour = { cache_control: { type: "ephemeral", ttl: "1h" } };
  expect(read(URLS.chat, usage).details).toBeUndefined();
  expect(read(URLS.chat, usage, anHour).details).toEqual({ cache_write_1h_tokens: 400 });
  const stated = { ...usage, cache_creation: { ephemeral_1h_input_tokens: 100 } };
  expect(read(URLS.chat, stated, anHour).details).toEqual({ cache_write_1h_tokens: 100 });
});

test("a tier that the reply does not state is the one that was asked for, on Azure by a header", () => {
  const usage = { input_tokens: 1, output_tokens: 1 };
  for (const url of [URLS.chat, URLS.responses]) {
    expect(read(url, usage, { service_tier: "flex" }).serviceTier).toBe("flex");
    expect(read(url, usage, { service_tier: "flex" }, { "x-ms-service-tier": "priority" }).serviceTier).toBe(
      "priority",
    );
    const downgraded = readReply(readRequest(url, { model: "m", messages, service_tier: "priority" }), {
      usage,
      service_tier: "default",
    });
    expect(downgraded.usage.serviceTier).toBe("default");
  }
});
