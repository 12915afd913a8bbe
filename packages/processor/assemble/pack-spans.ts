import { CACHE_MISS_CAUSES, SIGNS, TOKEN_CLASSES } from "../../core/index.ts";
import { putSpanId, type SpanId, Writer } from "../binary/index.ts";
import {
  type Call,
  type Labels,
  NO_LABELS,
  type Origin,
  ROLES,
  type RunReport,
  type Span,
} from "../dialects/index.ts";
import { BASES, OUTCOMES } from "../store/index.ts";
import * as format from "./packed-spans.ts";

/** More than the numbers and ids of any span take. */
const ROOM = 192;

const out = new Writer();

/** Packs each list of spans, all into one new buffer. `unpackSpans` reads the same parts in the same order. */
export function packSpans(lists: readonly (readonly Span[])[]): format.PackedSpans[] {
  const ends: number[] = [];
  for (const spans of lists) ends.push(writeSpans(spans));
  const bytes = out.takeCopy();
  return ends.map((end, i) => ({ bytes, start: i > 0 ? (ends[i - 1] as number) : 0, end }));
}

function writeSpans(spans: readonly Span[]): number {
  const last = format.blankSpans();
  let first = format.FIRST;
  for (const span of spans) {
    const role = ROLES.indexOf(span.role);
    writeSpan(span, last[role] as Span, first | (role << format.ROLE_AT));
    last[role] = span;
    first = 0;
  }
  return out.pos;
}

function writeSpan(span: Span, last: Span, given: number): void {
  const { call, report, outcome } = span;
  const start = out.pos;
  let head = given | ((span.dialect + 1) << format.DIALECT_AT);
  if (outcome !== "ok") head |= OUTCOMES.indexOf(outcome) << format.OUTCOME_AT;
  if (span.localParent) head |= format.LOCAL_PARENT;
  const view = out.room(ROOM);
  view.setFloat64(start + 4, span.start, true);
  view.setFloat64(start + 12, span.end, true);
  putSpanId(view, start + 20, span.id);
  out.pos = start + 28;
  if (call) head |= writeCall(call, last.call ?? format.BLANK_CALL);
  if (span.parentId !== last.parentId || span.runId !== last.runId || span.rootId !== last.rootId) {
    head |= format.PLACE;
    writeId(span.parentId);
    writeId(span.runId);
    writeId(span.rootId);
  }
  if (span.name !== last.name) {
    head |= format.NAME;
    out.text(span.name);
  }
  if (span.origin !== last.origin) {
    head |= format.ORIGIN;
    writeOrigin(span.origin);
  }
  if (span.labels !== last.labels) {
    head |= format.LABELS;
    writeLabels(span.labels);
  }
  if (report) {
    head |= format.REPORT | (report.shadow ? format.SHADOW : 0);
    writeReport(report);
  }
  out.dataView.setInt32(start, head, true);
}

/** Returns the flags of the parts that it wrote. */
function writeCall(call: Call, last: Call): number {
  const { tokens, basis, gist, cacheMiss } = call;
  const view = out.dataView;
  let at = out.pos;
  let head = format.CALL;
  if (basis !== "measured") head |= BASES.indexOf(basis) << format.BASIS_AT;
  if (call.callId !== 0) {
    head |= format.CALL_ID;
    view.setFloat64(at, call.callId, true);
    at += 8;
  }
  if (tokens) {
    head |= format.TOKENS;
    view.setInt32(at, tokens.input, true);
    view.setInt32(at + 4, tokens.cacheRead, true);
    view.setInt32(at + 8, tokens.cacheWrite, true);
    view.setInt32(at + 12, tokens.output, true);
    view.setInt32(at + 16, tokens.reasoning, true);
    at += 20;
  }
  if (call.args !== 0 || call.result !== 0) {
    head |= format.FINGERPRINTS;
    view.setFloat64(at, call.args, true);
    view.setFloat64(at + 8, call.result, true);
    at += 16;
  }
  if (call.cost !== -1 || call.held !== 0 || call.attempt !== 0) {
    head |= format.BOOKING;
    view.setFloat64(at, call.cost, true);
    view.setFloat64(at + 8, call.held, true);
    view.setInt32(at + 16, call.attempt, true);
    at += 20;
  }
  if (call.reportedCost !== -1 || call.inputAudioTokens !== 0 || call.outputAudioTokens !== 0) {
    head |= format.EXTRAS;
    view.setFloat64(at, call.reportedCost, true);
    view.setInt32(at + 8, call.inputAudioTokens, true);
    view.setInt32(at + 12, call.outputAudioTokens, true);
    at += 16;
  }
  if (call.hourCacheWriteTokens !== 0 || call.webSearches !== 0) {
    head |= format.SURCHARGES;
    view.setInt32(at, call.hourCacheWriteTokens, true);
    view.setInt32(at + 4, call.webSearches, true);
    at += 8;
  }
  if (gist) {
    head |= format.GIST;
    view.setFloat64(at, gist.args, true);
    view.setFloat64(at + 8, gist.result, true);
    view.setInt8(at + 16, gist.sign ? SIGNS.indexOf(gist.sign) : -1);
    at += 17;
  }
  if (cacheMiss) {
    head |= format.CACHE_MISS;
    view.setFloat64(at, cacheMiss.loss, true);
    view.setInt8(at + 8, cacheMiss.cause ? CACHE_MISS_CAUSES.indexOf(cacheMiss.cause) : -1);
    at += 9;
  }
  if (call.regional) head |= format.REGIONAL;
  out.pos = at;
  const { model, requestModel, provider, serviceTier, kind } = call;
  const sameModel = model === last.model && requestModel === last.requestModel && provider === last.provider;
  if (sameModel && serviceTier === last.serviceTier && kind === last.kind) return head;
  for (const text of [model, requestModel, provider, serviceTier, kind]) out.text(text);
  return head | format.CALL_NAMES;
}

function writeOrigin({ service, serviceVersion, scope, labels }: Origin): void {
  for (const text of [service, serviceVersion, scope]) out.text(text);
  writeLabels(labels);
}

function writeLabels(labels: Labels): void {
  const { none, withoutModel } = format.LABEL_SETS;
  const occasional = [labels.model, labels.taskId, labels.rootClass, labels.jobId];
  const count = occasional.findLastIndex(Boolean) + 1;
  out.writeVarint(labels === NO_LABELS ? none : withoutModel + count);
  if (labels === NO_LABELS) return;
  const { taskClass, tenant, user, entryPoint, route, method, node } = labels;
  for (const text of [taskClass, tenant, user, entryPoint, route, method, node]) out.text(text);
  for (const text of occasional.slice(0, count)) out.text(text);
}

function writeReport(report: RunReport): void {
  const { totals, ceilings, events } = report;
  out.text(report.status);
  out.text(report.exceeded);
  out.writeDouble(report.success ?? -1);
  out.writeVarint(report.fanOut);
  for (const name of format.CEILINGS) out.writeVarint((ceilings[name] ?? -1) + 1);
  out.writeVarint(totals.cost);
  out.writeVarint(totals.estimatedCost);
  out.writeVarint(totals.unpricedCalls);
  out.writeVarint(totals.unpricedTokens);
  for (const name of TOKEN_CLASSES) out.writeVarint(totals.tokens[name]);
  out.writeVarint(totals.modelCalls);
  out.writeVarint(totals.toolCalls);
  out.writeVarint(totals.retries);
  out.writeVarint(totals.reflections);
  out.writeVarint(totals.refusals);
  writeId(report.leaseId);
  out.writeBoolean(report.unverified);
  out.text(report.pathologies);
  out.text(report.priceVersion);
  out.writeVarint(events.length);
  for (const event of events) {
    out.text(event.name);
    out.writeDouble(event.atMs);
  }
  if (!report.shadow) return;
  out.text(report.shadow.reasons);
  out.text(report.shadow.exceeded);
  out.writeDouble(report.shadow.atStake);
}

function writeId(id: SpanId): void {
  out.writeBoolean(id !== "");
  if (!id) return;
  putSpanId(out.room(8), out.pos, id);
  out.pos += 8;
}
