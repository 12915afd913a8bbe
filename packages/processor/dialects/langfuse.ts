import type { Attributes } from "./attributes.ts";
import type { Dialect } from "./dialect.ts";
import { FIELD } from "./fields.ts";
import { at, type JsonObject, objectIn } from "./json-content.ts";

const ID = 8;

const observation = (name: string): string => `langfuse.observation.${name}`;

/** Langfuse's SDKs. Usage and cost are JSON objects. */
export const langfuse: Dialect = {
  id: ID,
  roles: {
    [observation("type")]: {
      generation: "model",
      embedding: "embedding",
      tool: "tool",
      retriever: "retriever",
      agent: "agent",
      chain: "chain",
      span: "chain",
    },
  },
  fields: {
    user: ["langfuse.user.id"],
    traceName: ["langfuse.trace.name"],
    level: [observation("level")],
    responseModel: [observation("model.name")],
    args: [observation("input")],
    result: [observation("output")],
    usageDetails: [observation("usage_details")],
    costDetails: [observation("cost_details")],
  },
  complete(span, name) {
    if (span.dialect !== ID && !span.has(FIELD.usageDetails)) return;
    if (span.text(FIELD.level) === "ERROR") span.putText(FIELD.errorType, "failed");
    if (span.role === "chain") span.putText(FIELD.agentName, span.text(FIELD.traceName) || name);
    const usage = span.has(FIELD.inputTokens) ? undefined : objectIn(span, FIELD.usageDetails);
    if (usage) readUsage(span, usage);
    const cost = objectIn(span, FIELD.costDetails);
    if (cost) span.fill(FIELD.reportedUsd, cost.total ?? sumOf(numbersOf(cost), /./));
  },
};

const INPUT = /^(input|input_tokens|prompt_tokens|promptTokens|inputTokens)$/;
const OUTPUT = /^(output|output_tokens|completion_tokens|completionTokens|outputTokens)$/;
const TOTAL = /^(total|total_tokens|totalTokens)$/;

type Entry = [name: string, count: number];

const numbersOf = (object: JsonObject): Entry[] =>
  Object.entries(object).filter((entry): entry is Entry => typeof entry[1] === "number");

const sumOf = (entries: Entry[], names: RegExp): number =>
  entries.reduce((sum, [name, count]) => (names.test(name) ? sum + count : sum), 0);

function readUsage(span: Attributes, usage: JsonObject): void {
  const named = (names: RegExp) => Object.entries(usage).find(([name]) => names.test(name))?.[1];
  const [input, output, total] = [INPUT, OUTPUT, TOTAL].map(named);
  span.fill(FIELD.inputTokens, input === null ? Number.NaN : input);
  span.fill(FIELD.outputTokens, output === null ? Number.NaN : output);
  span.fill(FIELD.totalTokens, total);

  // The Python SDK passes OpenAI's own object on, whose totals include their parts.
  const ofInput = usage.prompt_tokens_details ?? usage.input_tokens_details;
  const ofOutput = usage.completion_tokens_details ?? usage.output_tokens_details;
  if (!ofInput && !ofOutput) {
    readBuckets(
      span,
      numbersOf(usage).filter(([name]) => ![INPUT, OUTPUT, TOTAL].some((base) => base.test(name))),
    );
    return;
  }
  span.fill(FIELD.partsIncluded, 1);
  span.fill(FIELD.cacheReadTokens, at(ofInput, "cached_tokens"));
  span.fill(FIELD.cacheWriteTokens, at(ofInput, "cache_write_tokens"));
  span.fill(FIELD.inputAudioTokens, at(ofInput, "audio_tokens"));
  span.fill(FIELD.reasoningTokens, at(ofOutput, "reasoning_tokens"));
  span.fill(FIELD.outputAudioTokens, at(ofOutput, "audio_tokens"));
}

/** To Langfuse each further key is a bucket of its own, named as the provider or LangChain names it. */
function readBuckets(span: Attributes, buckets: Entry[]): void {
  const byLifetime = sumOf(buckets, /ephemeral_|cache_creation_(5m|1h)/);
  const cacheWrite = Math.max(byLifetime, sumOf(buckets, /cache_?(creation|write)(?!_(5m|1h))/i));
  const cacheRead = Math.max(
    sumOf(buckets, /cache_?read|cached(?!_modality)/i),
    sumOf(buckets, /^cached_modality/),
  );
  const reasoning = sumOf(buckets, /reasoning|thoughts/i);
  span.fill(FIELD.cacheReadTokens, cacheRead);
  span.fill(FIELD.cacheWriteTokens, cacheWrite);
  span.fill(FIELD.hourCacheWriteTokens, sumOf(buckets, /_1h/));
  span.fill(FIELD.reasoningTokens, reasoning);
  span.fill(FIELD.inputAudioTokens, sumOf(buckets, /^input_.*audio/));
  span.fill(FIELD.outputAudioTokens, sumOf(buckets, /^output_.*audio/));
  const tier = buckets.map(([name]) => /^input_(priority|flex)$/.exec(name)?.[1]).find(Boolean);
  if (tier) span.putText(FIELD.serviceTier, tier);
  if (!span.has(FIELD.inputTokens)) return;

  // Anthropic's own names come with its own input count, whatever total the sender has added.
  if (sumOf(buckets, /^cache_(read|creation)_input_tokens$/) > 0)
    span.fillFrom(FIELD.uncachedTokens, FIELD.inputTokens);
  // Some senders keep the buckets inside `input` and `output` all the same, which their total shows.
  const [input, output] = [span.number(FIELD.inputTokens), span.number(FIELD.outputTokens)];
  if (span.number(FIELD.totalTokens) === input + output) return;
  const allInput = input + sumOf(buckets, /^input_(?!.*(cache|ephemeral))/i);
  const allOutput = output + sumOf(buckets, /^output_(?!.*reasoning)/i);
  span.put(FIELD.inputTokens, allInput);
  if (allOutput > output) span.put(FIELD.outputTokens, allOutput);
  if (span.has(FIELD.outputTokens))
    span.fill(FIELD.totalTokens, allInput + cacheRead + cacheWrite + allOutput + reasoning);
}
