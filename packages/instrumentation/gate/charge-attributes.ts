import type { Attributes } from "@opentelemetry/api";
import { ATTR, allInput, allOutput, type Cost, GEN_AI, type Tokens, toUsd } from "../../core/index.ts";

export function writeTokens(attributes: Attributes, tokens: Tokens): void {
  attributes[GEN_AI.inputTokens] = allInput(tokens);
  attributes[GEN_AI.outputTokens] = allOutput(tokens);
  if (tokens.cacheRead > 0) attributes[GEN_AI.cacheReadTokens] = tokens.cacheRead;
  if (tokens.cacheWrite > 0) attributes[GEN_AI.cacheWriteTokens] = tokens.cacheWrite;
  if (tokens.reasoning > 0) attributes[GEN_AI.reasoningTokens] = tokens.reasoning;
}

export function writeCosts(attributes: Attributes, cost: Cost): void {
  attributes[ATTR.costInputUsd] = toUsd(cost.input);
  attributes[ATTR.costOutputUsd] = toUsd(cost.output);
  if (cost.cacheRead > 0) attributes[ATTR.costCacheReadUsd] = toUsd(cost.cacheRead);
  if (cost.cacheWrite > 0) attributes[ATTR.costCacheWriteUsd] = toUsd(cost.cacheWrite);
  if (cost.reasoning > 0) attributes[ATTR.costReasoningUsd] = toUsd(cost.reasoning);
}
