import { expect, test } from "vitest";
import { outputLimit } from "../index.ts";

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
