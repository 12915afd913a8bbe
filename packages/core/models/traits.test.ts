import { anthropicModelCapabilities } from "@ai-sdk/anthropic";
import { openaiModelCapabilities } from "@ai-sdk/openai";
import { expect, test } from "vitest";
import { GPT_SINCE } from "./facts.ts";
import { outputLimit, traitsOf } from "./traits.ts";

test.each([
  ["gpt-4o-2024-05-13", 4096],
  ["openai/gpt-4o-mini", 16_384],
  ["ft:gpt-4.1-mini-2025-04-14:acme::abc", 32_768],
  ["gpt-35-turbo", 4096],
  ["gpt-5-chat-latest", 16_384],
  ["gpt-5.4-mini", 128_000],
  ["o3-pro-2025-06-10", 100_000],
  ["claude-3-5-haiku-latest", 8192],
  ["claude-opus-4-20250514", 32_000],
  ["claude-opus-4-1@20250805", 32_000],
  ["us.anthropic.claude-sonnet-4-20250514-v1:0", 64_000],
  ["anthropic/claude-opus-4.5", 64_000],
  ["claude-sonnet-4-6", 128_000],
  ["gemini-2.0-flash", 8192],
  ["gemini-2.5-flash-lite", 65_535],
  ["gemini-4-argon", 65_535],
  ["deepseek-flash", 393_216],
  ["deepseek/deepseek-chat", undefined],
  ["gpt-oss-120b", undefined],
  ["my-finetune", undefined],
])("%s writes at most %s tokens", (model, limit) => {
  expect(outputLimit(model)).toBe(limit);
});

const GPT =
  "6.3-astra 6.2-sol 6-astra 6.1-sol 6.1-terra 6-luna 6-sol 5.6 5.6-luna 5.5 5.4 5.4-pro 5.4-nano 5.3-chat-latest " +
  "5.2 5.2-pro 5.1 5.1-codex-mini 5 5-pro 5-mini 5-codex 5-chat-latest 4.1 4o-mini";

test.each(GPT.split(" ").map((name) => `gpt-${name}`))(
  "the facts about %s agree with the AI SDK's catalogue",
  (model) => {
    const { reasoning, serviceTiers, tools, configurationUpdates } =
      openaiModelCapabilities(model).endpoints.responses.capabilities;
    const { reasons, efforts, noFlex, gpt } = traitsOf(model);
    expect(reasons).toBe(reasoning.support);
    if (reasons) expect(reasoning.efforts).toEqual(expect.arrayContaining(efforts));
    expect([!noFlex, gpt >= GPT_SINCE.asyncTools, gpt >= GPT_SINCE.configurationUpdates]).toEqual([
      serviceTiers.flex,
      tools.async,
      configurationUpdates,
    ]);
  },
);

const CLAUDE =
  "opus-5-6 opus-5-5 opus-5 sonnet-5-5 sonnet-5 haiku-5-5 fable-5-2 fable-5-1 fable-5 opus-4-8 opus-4-7 " +
  "sonnet-4-6 opus-4-5 sonnet-4-5 haiku-4-5";

test.each(CLAUDE.split(" ").map((name) => `claude-${name}`))(
  "the facts about %s agree with the AI SDK's catalogue",
  (model) => {
    const { reasoning, tools } = anthropicModelCapabilities(model).endpoints.messages.capabilities;
    expect(traitsOf(model)).toMatchObject({
      alwaysThinks: !reasoning.canDisable,
      noForcedTool: !tools.forcedChoice,
      computerTools: tools.computerUse.condition.match(/\d{8}/g),
    });
  },
);
