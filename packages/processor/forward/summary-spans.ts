import { ATTR, type RunSummary, toUsd } from "../../core/index.ts";
import { putHex, Writer } from "../binary/index.ts";
import { type AttributeHead, AttributeWriter, headOf } from "./attribute-writer.ts";

const SPAN_NAME = "runledger summary";
const BYTES = 2;
const INTERNAL = 1;
const SAMPLED = 1;
/** Keeps a request far below the 4 MiB that gRPC servers take by default. */
const RUNS_PER_BATCH = 1024;

const HEAD = Object.fromEntries(Object.entries(ATTR).map(([name, key]) => [name, headOf(key)])) as Record<
  keyof typeof ATTR,
  AttributeHead
>;

const out = new Writer();
const attributes = new AttributeWriter(out);

const usd = (nanos: number | undefined) => (nanos === undefined ? undefined : toUsd(nanos));

function writeAttributes(run: RunSummary): void {
  const { tokens, ceilings, pathologies } = run;
  attributes.string(HEAD.type, "summary");
  attributes.string(HEAD.runId, run.spanId);
  attributes.string(HEAD.taskClass, run.taskClass);
  attributes.string(HEAD.tenant, run.tenant);
  attributes.string(HEAD.user, run.user);
  attributes.string(HEAD.entryPoint, run.entryPoint);
  attributes.string(HEAD.status, run.status);
  attributes.string(HEAD.exceeded, run.exceeded);
  attributes.double(HEAD.success, run.success);
  attributes.double(HEAD.runCostUsd, usd(run.costUnknown ? undefined : run.cost));
  attributes.double(HEAD.runEstimatedUsd, usd(run.estimatedCost || undefined));
  attributes.count(HEAD.runUnpricedCalls, run.unpricedCalls || undefined);
  attributes.count(HEAD.runUnpricedTokens, run.unpricedTokens || undefined);
  attributes.count(HEAD.runInputTokens, tokens.input);
  attributes.count(HEAD.runCacheReadTokens, tokens.cacheRead);
  attributes.count(HEAD.runCacheWriteTokens, tokens.cacheWrite);
  attributes.count(HEAD.runOutputTokens, tokens.output);
  attributes.count(HEAD.runReasoningTokens, tokens.reasoning);
  attributes.count(HEAD.runModelCalls, run.modelCalls);
  attributes.count(HEAD.runToolCalls, run.toolCalls);
  attributes.count(HEAD.runRetries, run.retries);
  attributes.count(HEAD.runReflections, run.reflections);
  attributes.count(HEAD.runRefusals, run.refusals);
  attributes.count(HEAD.runFanOut, run.fanOut);
  if (pathologies.length > 0)
    attributes.anyText(9, ATTR.pathologies, [...new Set(pathologies.map(({ kind }) => kind))]);
  attributes.double(HEAD.ceilingUsd, usd(ceilings.usd));
  attributes.count(HEAD.ceilingTokens, ceilings.tokens);
  attributes.count(HEAD.ceilingToolCalls, ceilings.toolCalls);
  attributes.count(HEAD.ceilingWallClockMs, ceilings.wallClockMs);
}

function writeId(field: number, hex: string): void {
  out.writeTag(field, BYTES);
  out.writeVarint(hex.length / 2);
  putHex(out.room(hex.length), out.pos, hex);
  out.pos += hex.length / 2;
}

function writeSpan(run: RunSummary): void {
  writeId(1, run.traceId);
  // The id follows from the run's, so a batch that is sent again brings no second summary.
  writeId(2, run.spanId);
  for (let i = 0; i < 8; i++) (out.buf[out.pos - 8 + i] as number) ^= 0xa5 * (2 * i + 1);
  writeId(4, run.spanId);
  out.writeTag(5, BYTES);
  out.text(SPAN_NAME);
  out.writeVarintField(6, INTERNAL);
  out.writeFixed64Field(7, Math.max(0, run.startedAt) * 1e6);
  out.writeFixed64Field(8, Math.max(0, run.startedAt + run.durationMs) * 1e6);
  writeAttributes(run);
  out.writeFixed32Field(16, SAMPLED);
}

function writeResource(service: string): void {
  attributes.anyText(1, "service.name", service || "runledger");
}

function writeScopeSpans(runs: RunSummary[]): void {
  out.writeMessage(1, (name) => out.writeStringField(1, name), "runledger.processor");
  for (const run of runs) out.writeMessage(2, writeSpan, run);
}

function writeResourceSpans([service, runs]: [string, RunSummary[]]): void {
  out.writeMessage(1, writeResource, service);
  out.writeMessage(2, writeScopeSpans, runs);
}

/** Protobuf requests with one span for each run: a child of the run's span, under the run's service. */
export function* summaryBatches(runs: readonly RunSummary[]): Iterable<Buffer> {
  for (let start = 0; start < runs.length; start += RUNS_PER_BATCH) {
    const batch = runs.slice(start, start + RUNS_PER_BATCH);
    const byService = new Map<string, RunSummary[]>();
    for (const run of batch) if (!byService.get(run.service)?.push(run)) byService.set(run.service, [run]);
    for (const group of byService) out.writeMessage(1, writeResourceSpans, group);
    yield out.takeCopy();
  }
}
