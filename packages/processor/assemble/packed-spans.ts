import { NO_SPAN } from "../binary/index.ts";
import { type Call, NO_LABELS, ROLES, type Span } from "../dialects/index.ts";

/**
 * Spans of one trace, in about 60 bytes each. Spans wait in this form, in memory and in the log, because
 * objects that live for a second cost the garbage collector more than reading them did. Two of these can be
 * joined end to end. Logs of every release must stay readable, so a new part takes a new flag.
 */
export interface PackedSpans {
  bytes: Buffer;
  start: number;
  end: number;
}

export const CEILINGS = ["usd", "tokens", "toolCalls", "wallClockMs"] as const;

// A span starts with 32 bits: four small numbers, at these places, and then the flags.
export const ROLE_AT = 0;
export const DIALECT_AT = 4;
export const OUTCOME_AT = 8;
export const BASIS_AT = 10;

/** It is the first of its part, so nothing is taken over from the spans before it. */
export const FIRST = 1 << 12;
export const LOCAL_PARENT = 1 << 13;

// Parts that follow only where they differ from those of the last span with the same role.
export const PLACE = 1 << 14;
export const NAME = 1 << 15;
export const ORIGIN = 1 << 16;
export const LABELS = 1 << 17;
export const CALL_NAMES = 1 << 18;

// Parts that follow only where the span has them.
export const CALL = 1 << 19;
export const CALL_ID = 1 << 20;
export const TOKENS = 1 << 21;
export const FINGERPRINTS = 1 << 22;
export const BOOKING = 1 << 23;
export const EXTRAS = 1 << 24;
export const REPORT = 1 << 25;
export const SURCHARGES = 1 << 26;
export const REGIONAL = 1 << 27;
export const GIST = 1 << 28;
export const CACHE_MISS = 1 << 29;
export const SHADOW = 1 << 30;

/** What stands before a span's labels: how many of them follow. */
export const LABEL_SETS = {
  none: 0,
  withoutModel: 1,
  withModel: 2,
  withTaskId: 3,
  withRootClass: 4,
  withJobId: 5,
};

export const BLANK_CALL: Call = {
  callId: 0,
  model: "",
  requestModel: "",
  provider: "",
  serviceTier: "",
  tokens: undefined,
  inputAudioTokens: 0,
  outputAudioTokens: 0,
  hourCacheWriteTokens: 0,
  webSearches: 0,
  regional: false,
  cost: -1,
  reportedCost: -1,
  basis: "measured",
  held: 0,
  kind: "",
  attempt: 0,
  args: 0,
  result: 0,
  gist: undefined,
  cacheMiss: undefined,
};

const BLANK_SPAN: Span = {
  traceId: "",
  id: NO_SPAN,
  parentId: NO_SPAN,
  localParent: false,
  role: "plain",
  dialect: -1,
  name: "",
  start: 0,
  end: 0,
  outcome: "ok",
  origin: { service: "", serviceVersion: "", scope: "", labels: NO_LABELS },
  labels: NO_LABELS,
  runId: NO_SPAN,
  rootId: NO_SPAN,
  call: undefined,
  report: undefined,
};

const BLANK_SPANS = ROLES.map(() => BLANK_SPAN);

/** For each role, what its first span is compared with. */
export const blankSpans = (): Span[] => BLANK_SPANS.slice();
