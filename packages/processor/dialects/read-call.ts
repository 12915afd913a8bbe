import { allTokens, CACHE_MISS_CAUSES, type CostBasis, type Nanos, toNanos } from "../../core/index.ts";
import type { Attributes } from "./attributes.ts";
import { FIELD, type Field, MAX_NAME_LENGTH } from "./fields.ts";
import { fingerprint } from "./fingerprint.ts";
import { objectIn } from "./json-content.ts";
import { count, hasUsage, readTokens } from "./read-tokens.ts";
import type { Call } from "./span.ts";

/** No step or run costs this much. A larger figure is a fault in whatever reported it. */
const MAX_USD = 1e6;

/** -1 when absent or beyond belief. */
export function readMoney(attributes: Attributes, field: Field): Nanos {
  if (!attributes.has(field)) return -1;
  const usd = attributes.number(field);
  return usd >= 0 && usd <= MAX_USD ? toNanos(usd) : -1;
}

/** `ofTokens` is how far the counts can be trusted, which does not matter to a cost that the span states. */
function readBasis(attributes: Attributes, ofTokens: CostBasis): CostBasis {
  const basis = attributes.text(FIELD.basis);
  if (basis === "estimated" || basis === "unpriced") return basis;
  if (ofTokens !== "measured" && readMoney(attributes, FIELD.costUsd) < 0) return ofTokens;
  return attributes.text(FIELD.priceMatch) === "loose" ? "loose" : "measured";
}

const EMPTY_FINGERPRINT = 1;

/** An instrumentation that hides content may leave both sides empty, so that counts as not recorded. */
function fingerprintOf(attributes: Attributes, side: Field, other: Field, traceId: string): number {
  const content = attributes.content(side);
  if (content !== "") return fingerprint(content, traceId);
  return attributes.has(side) && attributes.content(other) !== "" ? EMPTY_FINGERPRINT : 0;
}

/** The model that a request's parameters name; "" if they name none. */
function modelInParameters(attributes: Attributes): string {
  const model = objectIn(attributes, FIELD.parameters)?.model;
  return typeof model === "string" && model.length <= MAX_NAME_LENGTH ? model : "";
}

function readCacheMiss(attributes: Attributes): Call["cacheMiss"] {
  const loss = readMoney(attributes, FIELD.cacheLossUsd);
  if (loss <= 0) return undefined;
  return { loss, cause: CACHE_MISS_CAUSES.find((each) => each === attributes.text(FIELD.cacheMissCause)) };
}

/** `toolTraceId` is the trace id of a tool's span, which keys its fingerprints, and "" for any other span. */
export function readCall(
  attributes: Attributes,
  toolTraceId: string,
  scope: string,
  gist: Call["gist"],
): Call {
  const responseModel = attributes.text(FIELD.responseModel);
  const requestModel =
    attributes.text(FIELD.requestModel) || (responseModel ? "" : modelInParameters(attributes));
  const model = responseModel || requestModel;
  const read = !toolTraceId && hasUsage(attributes) ? readTokens(attributes, model, scope) : undefined;
  // No call uses no tokens at all. Some instrumentations write zeros when a stream brings no usage.
  const usage = read && allTokens(read.tokens) > 0 ? read : undefined;
  return {
    callId: attributes.number(toolTraceId ? FIELD.toolCallId : FIELD.responseId),
    model,
    requestModel,
    provider: attributes.text(FIELD.provider),
    serviceTier: attributes.text(FIELD.serviceTier),
    tokens: usage?.tokens,
    inputAudioTokens: count(attributes, FIELD.inputAudioTokens),
    outputAudioTokens: count(attributes, FIELD.outputAudioTokens),
    hourCacheWriteTokens: count(attributes, FIELD.hourCacheWriteTokens),
    webSearches: count(attributes, FIELD.webSearches),
    regional: attributes.has(FIELD.regional),
    cost: readMoney(
      attributes,
      toolTraceId && !attributes.has(FIELD.costUsd) ? FIELD.toolPriceUsd : FIELD.costUsd,
    ),
    reportedCost: readMoney(attributes, FIELD.reportedUsd),
    basis: readBasis(attributes, usage?.basis ?? "measured"),
    held: Math.max(0, readMoney(attributes, FIELD.holdUsd)),
    kind: attributes.text(FIELD.kind) || (attributes.role === "retriever" ? "retrieval" : ""),
    attempt: count(attributes, FIELD.attempt),
    args:
      attributes.number(FIELD.argsFingerprint) ||
      (toolTraceId ? fingerprintOf(attributes, FIELD.args, FIELD.result, toolTraceId) : 0),
    result:
      attributes.number(FIELD.resultFingerprint) ||
      (toolTraceId ? fingerprintOf(attributes, FIELD.result, FIELD.args, toolTraceId) : 0),
    gist,
    cacheMiss: readCacheMiss(attributes),
  };
}
