import { type CostBasis, fromInclusive, isTokenCount, type Tokens } from "../../core/index.ts";
import type { Attributes } from "./attributes.ts";
import { FIELD, type Field } from "./fields.ts";

/** Instrumentations that pass on Anthropic's or Bedrock's input count, which leaves the cache out. */
const CACHE_APART =
  /^(opentelemetry\.instrumentation\.bedrock|@traceloop\/instrumentation-(bedrock|anthropic)|@arizeai\/openinference-instrumentation-bedrock)$/;
/** Those whose totals include their parts, under names that do not say so. */
const PARTS_INCLUDED =
  /^(opentelemetry\.instrumentation\.(anthropic|langchain)|pydantic-ai|@mastra\/otel-exporter)$/;
/** Mastra before 1.0 passes the provider's counts on, and has none for cache writes. */
const OLD_MASTRA = "@mastra/otel";

/** Providers and models whose own input count leaves the cache out, and whose own output count the reasoning. */
const COUNTS_CACHE_APART = /anthropic|claude|bedrock|^aws|amazon\./i;
const COUNTS_REASONING_APART = /gemini|grok/i;

/** A call's counts on their way to totals that include their parts. */
interface Counts extends Tokens {
  /** The grand total; 0 when there is none. */
  total: number;
  guessed: boolean;
}

/** 0 when absent or beyond belief. */
export function count(span: Attributes, field: Field): number {
  const value = span.number(field);
  return value !== 0 && isTokenCount(value) ? value | 0 : 0;
}

export const hasUsage = (span: Attributes): boolean =>
  span.has(FIELD.inputTokens) || span.has(FIELD.outputTokens) || span.has(FIELD.totalTokens);

/**
 * The five token classes, and how far they can be trusted. `scope` names the instrumentation.
 *
 * Some instrumentations add cached and reasoning tokens to the input and output, and some do not. The evidence, best
 * first, is the provider's own count, the grand total, who wrote the span, and a count smaller than its parts.
 * A missing cache count means that no cache was used, unless the span is known to be incomplete.
 */
export function readTokens(
  span: Attributes,
  model: string,
  scope: string,
): { tokens: Tokens; basis: CostBasis } {
  const counts: Counts = {
    input: count(span, FIELD.inputTokens),
    cacheRead: count(span, FIELD.cacheReadTokens),
    cacheWrite: count(span, FIELD.cacheWriteTokens),
    output: count(span, FIELD.outputTokens),
    reasoning: count(span, FIELD.reasoningTokens),
    total: count(span, FIELD.totalTokens),
    guessed: span.has(FIELD.inexact),
  };
  const known = fillIn(counts, span, model);
  if (span.has(FIELD.uncachedTokens)) {
    counts.input = count(span, FIELD.uncachedTokens) + counts.cacheRead + counts.cacheWrite;
  }
  if (!addPartsByTotal(counts)) {
    if (!span.has(FIELD.uncachedTokens)) addCache(counts, span, model, scope);
    if (counts.reasoning > 0) addReasoning(counts, span, model, scope);
    if (uncounted(counts) > 0) addUnnamed(counts, span, model);
  }
  if (scope === OLD_MASTRA && countsCacheApart(span, model)) counts.guessed = true;
  return {
    tokens: fromInclusive(counts),
    basis: !known ? "unpriced" : counts.guessed ? "estimated" : "measured",
  };
}

const uncounted = ({ total, input, output }: Counts): number => total - input - output;

const countsCacheApart = (span: Attributes, model: string): boolean =>
  COUNTS_CACHE_APART.test(model) || COUNTS_CACHE_APART.test(span.text(FIELD.provider));

/** Whether the span, its grand total or its writer says that input and output include their parts. */
const includesParts = (counts: Counts, span: Attributes, scope: string): boolean =>
  span.has(FIELD.partsIncluded) || uncounted(counts) === 0 || PARTS_INCLUDED.test(scope);

/** Works out a missing input or output. False if there is no telling, or one of them is null or beyond belief. */
function fillIn(counts: Counts, span: Attributes, model: string): boolean {
  const hasInput = span.has(FIELD.inputTokens);
  const goodInput = isTokenCount(span.number(FIELD.inputTokens));
  const goodOutput = isTokenCount(span.number(FIELD.outputTokens));
  if (hasInput && goodOutput && span.has(FIELD.outputTokens)) return goodInput;

  const embeds = span.role === "embedding" || /embed|rerank/i.test(model);
  if (!goodInput || !(goodOutput || embeds)) return false;
  if (!hasInput) counts.input = Math.max(0, uncounted(counts));
  else counts.output = Math.max(0, uncounted(counts));
  if (!embeds && !span.has(FIELD.outputTokens) && !(hasInput && counts.total > 0)) counts.guessed = true;
  return hasInput || counts.total > 0;
}

/** A grand total that exceeds input and output by exactly some of their parts shows that those were left out. */
function addPartsByTotal(counts: Counts): boolean {
  const gap = uncounted(counts);
  if (gap <= 0) return false;
  const { cacheRead, cacheWrite, reasoning } = counts;
  const ofInput = [cacheRead + cacheWrite, 0, cacheWrite].find(
    (part) => part === gap || part + reasoning === gap,
  );
  if (ofInput === undefined) return false;
  counts.input += ofInput;
  counts.output += gap - ofInput;
  return true;
}

function addCache(counts: Counts, span: Attributes, model: string, scope: string): void {
  const cached = counts.cacheRead + counts.cacheWrite;
  if (cached === 0) return;
  if (CACHE_APART.test(scope) || (scope === OLD_MASTRA && countsCacheApart(span, model)))
    counts.input += cached;
  else if (counts.input < cached) {
    counts.input += cached;
    counts.guessed = true;
  } else if (!includesParts(counts, span, scope) && countsCacheApart(span, model)) counts.guessed = true;
}

function addReasoning(counts: Counts, span: Attributes, model: string, scope: string): void {
  const apartAtSource = COUNTS_REASONING_APART.test(model);
  if (apartAtSource && span.has(FIELD.reasoningApart)) counts.output += counts.reasoning;
  else if (counts.output < counts.reasoning) {
    counts.output += counts.reasoning;
    counts.guessed = true;
  } else if (apartAtSource && !includesParts(counts, span, scope)) counts.guessed = true;
}

/** The grand total holds tokens that no part names. They are what this provider counts apart. */
function addUnnamed(counts: Counts, span: Attributes, model: string): void {
  const gap = uncounted(counts);
  if (countsCacheApart(span, model)) {
    counts.input += gap;
    counts.cacheRead += gap;
    counts.guessed = true;
    return;
  }
  counts.guessed ||= counts.reasoning > 0 || !COUNTS_REASONING_APART.test(model);
  counts.output += gap;
  counts.reasoning += gap;
}
