import { CACHE_MISS_CAUSES, type CostBasis, type RunEvent, SIGNS } from "../../core/index.ts";
import { NO_SPAN, type SpanId, spanIdAt } from "../binary/index.ts";
import {
  type Call,
  type Labels,
  NO_LABELS,
  type Origin,
  ROLES,
  type Role,
  type RunReport,
  type Span,
} from "../dialects/index.ts";
import { ProtobufCursor, readName } from "../read/index.ts";
import { BASES, OUTCOMES } from "../store/index.ts";
import * as format from "./packed-spans.ts";

/** Neighbouring traces lie in one buffer, and share its reader. */
let cursor = new ProtobufCursor(Buffer.alloc(0));

/** The spans that `packSpans` packed, which are all of this trace. */
export function unpackSpans(traceId: string, parts: readonly format.PackedSpans[]): Span[] {
  const spans: Span[] = [];
  let last: Span[] = [];
  for (const { bytes, start, end } of parts) {
    if (cursor.bytes !== bytes) cursor = new ProtobufCursor(bytes);
    for (cursor.pos = start; cursor.pos < end; ) {
      const head = cursor.dataView.getInt32(cursor.pos, true);
      const role = (head >> format.ROLE_AT) & 15;
      if (head & format.FIRST) last = format.blankSpans();
      const span = readSpan(traceId, head, last[role] as Span);
      last[role] = span;
      spans.push(span);
    }
  }
  return spans;
}

function readSpan(traceId: string, head: number, last: Span): Span {
  const { dataView: view, pos: at } = cursor;
  cursor.pos = at + 28;
  const call = head & format.CALL ? readCall(head, last.call ?? format.BLANK_CALL) : undefined;
  let { parentId, runId, rootId } = last;
  if (head & format.PLACE) {
    parentId = readId();
    runId = readId();
    rootId = readId();
  }
  return {
    traceId,
    id: spanIdAt(view, at + 20),
    parentId,
    localParent: (head & format.LOCAL_PARENT) !== 0,
    role: ROLES[(head >> format.ROLE_AT) & 15] as Role,
    dialect: ((head >> format.DIALECT_AT) & 15) - 1,
    name: head & format.NAME ? readText() : last.name,
    start: view.getFloat64(at + 4, true),
    end: view.getFloat64(at + 12, true),
    outcome: OUTCOMES[(head >> format.OUTCOME_AT) & 3] as Span["outcome"],
    origin: head & format.ORIGIN ? readOrigin() : last.origin,
    labels: head & format.LABELS ? readLabels() : last.labels,
    runId,
    rootId,
    call,
    report: head & format.REPORT ? readReport(head) : undefined,
  };
}

function readCall(head: number, last: Call): Call {
  const view = cursor.dataView;
  const idAt = cursor.pos;
  const tokensAt = idAt + (head & format.CALL_ID ? 8 : 0);
  const printsAt = tokensAt + (head & format.TOKENS ? 20 : 0);
  const bookingAt = printsAt + (head & format.FINGERPRINTS ? 16 : 0);
  const extrasAt = bookingAt + (head & format.BOOKING ? 20 : 0);
  const surchargesAt = extrasAt + (head & format.EXTRAS ? 16 : 0);
  const gistAt = surchargesAt + (head & format.SURCHARGES ? 8 : 0);
  const missAt = gistAt + (head & format.GIST ? 17 : 0);
  cursor.pos = missAt + (head & format.CACHE_MISS ? 9 : 0);
  const named = (head & format.CALL_NAMES) !== 0;
  return {
    callId: head & format.CALL_ID ? view.getFloat64(idAt, true) : 0,
    model: named ? readText() : last.model,
    requestModel: named ? readText() : last.requestModel,
    provider: named ? readText() : last.provider,
    serviceTier: named ? readText() : last.serviceTier,
    tokens:
      head & format.TOKENS
        ? {
            input: view.getInt32(tokensAt, true),
            cacheRead: view.getInt32(tokensAt + 4, true),
            cacheWrite: view.getInt32(tokensAt + 8, true),
            output: view.getInt32(tokensAt + 12, true),
            reasoning: view.getInt32(tokensAt + 16, true),
          }
        : undefined,
    inputAudioTokens: head & format.EXTRAS ? view.getInt32(extrasAt + 8, true) : 0,
    outputAudioTokens: head & format.EXTRAS ? view.getInt32(extrasAt + 12, true) : 0,
    hourCacheWriteTokens: head & format.SURCHARGES ? view.getInt32(surchargesAt, true) : 0,
    webSearches: head & format.SURCHARGES ? view.getInt32(surchargesAt + 4, true) : 0,
    regional: (head & format.REGIONAL) !== 0,
    cost: head & format.BOOKING ? view.getFloat64(bookingAt, true) : -1,
    reportedCost: head & format.EXTRAS ? view.getFloat64(extrasAt, true) : -1,
    basis: BASES[(head >> format.BASIS_AT) & 3] as CostBasis,
    held: head & format.BOOKING ? view.getFloat64(bookingAt + 8, true) : 0,
    kind: named ? readText() : last.kind,
    attempt: head & format.BOOKING ? view.getInt32(bookingAt + 16, true) : 0,
    args: head & format.FINGERPRINTS ? view.getFloat64(printsAt, true) : 0,
    result: head & format.FINGERPRINTS ? view.getFloat64(printsAt + 8, true) : 0,
    gist:
      head & format.GIST
        ? {
            args: view.getFloat64(gistAt, true),
            result: view.getFloat64(gistAt + 8, true),
            sign: SIGNS[view.getInt8(gistAt + 16)],
          }
        : undefined,
    cacheMiss:
      head & format.CACHE_MISS
        ? { loss: view.getFloat64(missAt, true), cause: CACHE_MISS_CAUSES[view.getInt8(missAt + 8)] }
        : undefined,
  };
}

const readOrigin = (): Origin => ({
  service: readText(),
  serviceVersion: readText(),
  scope: readText(),
  labels: readLabels(),
});

function readLabels(): Labels {
  const set = cursor.varint();
  if (set === format.LABEL_SETS.none) return NO_LABELS;
  return {
    taskClass: readText(),
    tenant: readText(),
    user: readText(),
    entryPoint: readText(),
    route: readText(),
    method: readText(),
    node: readText(),
    model: set >= format.LABEL_SETS.withModel ? readText() : "",
    taskId: set >= format.LABEL_SETS.withTaskId ? readText() : "",
    rootClass: set >= format.LABEL_SETS.withRootClass ? readText() : "",
    jobId: set >= format.LABEL_SETS.withJobId ? readText() : "",
  };
}

function readReport(head: number): RunReport {
  const status = readText();
  const exceeded = readText();
  const success = cursor.readDouble();
  const fanOut = cursor.varint();
  const ceilings: RunReport["ceilings"] = {};
  for (const name of format.CEILINGS) {
    const value = cursor.varint() - 1;
    if (value >= 0) ceilings[name] = value;
  }
  return {
    status,
    exceeded,
    success: success < 0 ? undefined : success,
    ceilings,
    fanOut,
    totals: {
      cost: cursor.varint(),
      estimatedCost: cursor.varint(),
      unpricedCalls: cursor.varint(),
      unpricedTokens: cursor.varint(),
      tokens: {
        input: cursor.varint(),
        cacheRead: cursor.varint(),
        cacheWrite: cursor.varint(),
        output: cursor.varint(),
        reasoning: cursor.varint(),
      },
      modelCalls: cursor.varint(),
      toolCalls: cursor.varint(),
      retries: cursor.varint(),
      reflections: cursor.varint(),
      refusals: cursor.varint(),
    },
    leaseId: readId(),
    unverified: cursor.readBoolean(),
    pathologies: readText(),
    priceVersion: readText(),
    events: readEvents(),
    shadow:
      head & format.SHADOW
        ? { reasons: readText(), exceeded: readText(), atStake: cursor.readDouble() }
        : undefined,
  };
}

function readEvents(): RunEvent[] {
  const events: RunEvent[] = [];
  for (let left = cursor.varint(); left > 0; left--)
    events.push({ name: readText(), atMs: cursor.readDouble() });
  return events;
}

function readId(): SpanId {
  if (cursor.varint() === 0) return NO_SPAN;
  cursor.pos += 8;
  return spanIdAt(cursor.dataView, cursor.pos - 8);
}

const readText = (): string => readName(cursor, cursor.length);
