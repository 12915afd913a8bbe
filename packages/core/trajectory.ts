import type { Nanos } from "./money.ts";
import type { Tokens, Usage } from "./usage.ts";

/**
 * How a cost is known: from reported usage, from an estimate of the usage or the price, or not at all. The processor
 * also tells `loose` apart: reported usage, at the price of a model whose name is only similar.
 */
export type CostBasis = "measured" | "estimated" | "unpriced" | "loose";

export type RunStatus = "ok" | "degraded" | "exhausted";

/** What the price of a model call depends on, beyond its name, provider and tokens. Each is absent when it does not apply. */
export interface PriceFacts extends Omit<Usage, "tokens"> {
  /** The model that was asked for, when another name answered. */
  requestModel?: string;
  /** Another tool's figure, which stands in when there is no price. */
  reportedCost?: Nanos;
  /** `unknown`: its tokens are missing or beyond belief, so no price helps. `estimated`: they are a guess. */
  tokens?: "unknown" | "estimated";
  /** Its span stated its cost, which may cover what the span does not count, such as hosted tools. */
  stated?: true;
}

/** What a step's text shows. Spans are logged and runs stored with a sign's place here, so a new one goes last. */
export const SIGNS = ["failure", "acknowledgement", "summary", "repetition"] as const;

/** What the loop detectors know of a step's text: fingerprints that leave out its noise, if any, and a sign. */
export interface Gist<Fingerprint = string> {
  /** Of a tool's arguments, or of what is new in a model's prompt. */
  args: Fingerprint;
  /** Of a tool's result, or of a reply that calls no tool. */
  result: Fingerprint;
  /**
   * A result reads as a `failure` or as a bare `acknowledgement`. A prompt asks for a `summary`. A reply has
   * fallen into `repetition`.
   */
  sign: (typeof SIGNS)[number] | undefined;
}

/** As with `SIGNS`, a new one goes last. */
export const CACHE_MISS_CAUSES = ["tools", "system", "message", "model", "expired"] as const;

/** A model call paid again for input that its run had cached. */
export interface CacheMiss {
  loss: Nanos;
  /** What changed since the turn before, if that is known. */
  cause: (typeof CACHE_MISS_CAUSES)[number] | undefined;
}

/** One attempt at a model call or a tool call, or a lease that no worker's spans account for. */
export interface Step {
  type: "model" | "tool" | "lease";
  /** The model, the tool, or where the lease went. */
  name: string;
  /** The step kind, such as `retrieval`. */
  kind: string;
  /** 1, or more when it repeats a failed step. */
  attempt: number;
  /** Milliseconds from the start of the outermost run. */
  startMs: number;
  durationMs: number;
  /** A refused step was never sent and costs nothing. */
  outcome: "ok" | "error" | "refused";
  cost: Nanos;
  basis: CostBasis;
  tokens: Tokens;
  /** Who bills a model call, such as `openai` or `aws.bedrock`. Absent when not known. */
  provider?: string | undefined;
  /** Lets a model call be priced again without its span. Absent when there is nothing to add. */
  priceFacts?: PriceFacts | undefined;
  /** Its worst case at admission; 0 when not known. */
  held: Nanos;
  /** The index in `RunRecord.workers` of the worker that took it; -1 for the run itself. */
  worker: number;
  /** Fingerprints of what went in and came out; "" when not known. Comparable only within one run. */
  args: string;
  result: string;
  /** Absent when its text is not known. */
  gist?: Gist | undefined;
  /** The store keeps it only as a finding. */
  cacheMiss?: CacheMiss | undefined;
}

/** A child run or sub-agent. */
export interface Worker {
  name: string;
  /** Where it ran, if that is not where the run did: its service, or else where its lease went. */
  service?: string | undefined;
  /** The index of its parent in `RunRecord.workers`; -1 for the run itself. */
  parent: number;
  startMs: number;
  durationMs: number;
}

/** The store keeps a bit for each by its place here, so a new kind goes last. */
export const PATHOLOGY_KINDS = [
  "retry_storm",
  "repeated_call",
  "cycle",
  "fan_out",
  "duplicate_work",
  "shared_failure",
  "reflection_loop",
  "context_growth",
  "step_outlier",
  "verification_starved",
  "repeated_reply",
  "stalled_compaction",
  "runaway_reply",
  "cache_miss",
] as const;
export type PathologyKind = (typeof PATHOLOGY_KINDS)[number];

export interface Finding {
  kind: PathologyKind;
  /** The tool, model or worker at fault. */
  subject: string;
  /** Indexes into the run's steps. */
  steps: number[];
  /** The money spent on it. */
  cost: Nanos;
  /** One sentence with the numbers. */
  message: string;
}

/** The event that starts every run in shadow mode. */
export const SHADOW_EVENT = "shadow";

/** Something that the policy did to a run, or in shadow mode would have done. */
export interface RunEvent {
  /** A ladder rung, another `Reason`, or `SHADOW_EVENT`. */
  name: string;
  atMs: number;
}

/** What enforcement would have done to a run in shadow mode. */
export interface ShadowFinding {
  outcome: "degraded" | "stopped";
  /** The ceiling that would have stopped it, or the rung or other `Reason` that would have degraded it. */
  cause: string;
  /** What it spent from the first step that would have been changed or refused. */
  atStake: Nanos;
}

/** A run's totals: what lists, distributions and alerts need. Absent text is "". */
export interface RunSummary {
  traceId: string;
  /** The id of the run's own span. With `traceId` it identifies the run. */
  spanId: string;
  taskClass: string;
  /** Which task of a test set it worked on. Absent when it has none. */
  taskId?: string | undefined;
  /** The `id` that it was given, which the attempts of one job share. Absent when it has none. */
  jobId?: string | undefined;
  tenant: string;
  user: string;
  entryPoint: string;
  service: string;
  serviceVersion: string;
  /** Epoch milliseconds. */
  startedAt: number;
  durationMs: number;
  /** `error`: the agent threw. `incomplete`: the run's own span never came. `open`: still running. */
  status: RunStatus | "error" | "incomplete" | "open";
  /** The name of the ceiling that stopped it. */
  exceeded: string;
  /** A score from 0 to 1, from `run.set`. */
  success: number | undefined;
  /** Only those that were set. */
  ceilings: { usd?: Nanos; tokens?: number; toolCalls?: number; wallClockMs?: number };
  /** Everything the run and its workers spent, estimates included. */
  cost: Nanos;
  estimatedCost: Nanos;
  /** It called models that no span shows, so `cost` is only a floor and belongs in no percentile. */
  costUnknown?: boolean | undefined;
  unpricedCalls: number;
  unpricedTokens: number;
  /** How many of its recorded steps have the basis `loose`. */
  looseCalls: number;
  tokens: Tokens;
  modelCalls: number;
  toolCalls: number;
  retries: number;
  reflections: number;
  refusals: number;
  /** The most workers or tool calls that one parent had running at once. */
  fanOut: number;
  pathologies: Finding[];
  /** Absent unless it ran in shadow mode and would not have been left alone. */
  shadow?: ShadowFinding | undefined;
}

/** A whole run. An unsampled run has its totals and no steps. */
export interface RunRecord extends RunSummary {
  /** In order of start. */
  steps: Step[];
  workers: Worker[];
  events: RunEvent[];
}
