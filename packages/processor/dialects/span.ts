import type {
  CacheMiss,
  CostBasis,
  Gist,
  Nanos,
  RunEvent,
  RunSummary,
  Step,
  Tokens,
} from "../../core/index.ts";
import type { SpanId } from "../binary/index.ts";
import type { Labels } from "./labels.ts";

/**
 * What a span is to a run. `run` and `lease` are only ours. A `chain` groups steps without being an agent,
 * a `request` serves a call or a message, and a `plain` span only links its children to its parent.
 * A `crossReference` is no span: it says that we recorded a call in another trace, and names the call by its `callId`
 * or by a span, its parent. An `execution` is the part of a tool call that says whether it failed.
 * Spans are logged with their place in this list, so a new role goes at its end.
 */
export const ROLES = [
  "plain",
  "request",
  "chain",
  "agent",
  "run",
  "model",
  "tool",
  "lease",
  "crossReference",
  "execution",
] as const;
export type Role = (typeof ROLES)[number];

/** The resource and the instrumentation that a span came from. */
export interface Origin {
  service: string;
  serviceVersion: string;
  scope: string;
  labels: Labels;
}

/** What a step says of itself, or an agent or a chain of its usage. */
export interface Call {
  /** A digest of the response id or the tool call id; 0 when not known. */
  callId: number;
  /** The model that answered, and the one asked for. */
  model: string;
  requestModel: string;
  provider: string;
  serviceTier: string;
  /** Undefined when the span reports no usage. */
  tokens: Tokens | undefined;
  inputAudioTokens: number;
  outputAudioTokens: number;
  hourCacheWriteTokens: number;
  webSearches: number;
  regional: boolean;
  /** A cost to take as it is; -1 when the call has to be priced. */
  cost: Nanos;
  /** Another tool's figure, for a model that has no price here; -1 when there is none. */
  reportedCost: Nanos;
  basis: CostBasis;
  held: Nanos;
  kind: string;
  /** 0 when not known. */
  attempt: number;
  /** Digests of what went in and came out; 0 when not known. */
  args: number;
  result: number;
  gist: Gist<number> | undefined;
  cacheMiss: CacheMiss | undefined;
}

/** What a run adds up. */
export type RunTotals = Pick<
  RunSummary,
  | "cost"
  | "estimatedCost"
  | "unpricedCalls"
  | "unpricedTokens"
  | "tokens"
  | "modelCalls"
  | "toolCalls"
  | "retries"
  | "reflections"
  | "refusals"
>;

/** What the span of one of our runs says of the run. Anybody's span may give a score and ceilings. */
export interface RunReport extends Pick<RunSummary, "exceeded" | "success" | "ceilings" | "fanOut"> {
  status: string;
  totals: RunTotals;
  /** The lease that a worker draws on. */
  leaseId: SpanId;
  unverified: boolean;
  /** The kinds that the agent's own detectors found, with commas between. */
  pathologies: string;
  priceVersion: string;
  /** Timed in epoch milliseconds. */
  events: RunEvent[];
  /** In shadow mode. `reasons` has commas between, and `atStake` is -1 on spans recorded by 0.2.0. */
  shadow: { reasons: string; exceeded: string; atStake: Nanos } | undefined;
}

/** All that is kept of a span. It holds no prompt, argument or result text. */
export interface Span {
  /** In lower-case hex. */
  traceId: string;
  id: SpanId;
  parentId: SpanId;
  /** Whether the parent is known to be in the same process, so that it can be expected. */
  localParent: boolean;
  role: Role;
  /** The id of the dialect that gave it its role; -1 for none. */
  dialect: number;
  /** The model, tool or agent, else the span's name. */
  name: string;
  /** Epoch milliseconds. */
  start: number;
  end: number;
  outcome: Step["outcome"];
  origin: Origin;
  labels: Labels;
  /** On our spans: the run that holds this step or child run, and the outermost run. */
  runId: SpanId;
  rootId: SpanId;
  call: Call | undefined;
  report: RunReport | undefined;
}

/** The id of our own dialect. */
export const RUNLEDGER = 0;

export const isOurs = (span: Span): boolean => span.dialect === RUNLEDGER;
