import type { Nanos } from "../money.ts";
import type { TokenClass } from "../usage.ts";

/** `Infinity` where there is no ceiling. */
export interface Ceilings extends Record<TokenClass, number> {
  usd: Nanos;
  /** All five token classes together. */
  tokens: number;
  toolCalls: number;
  /** Attempts after the first, at models and tools together. */
  retries: number;
  wallClockMs: number;
}

export interface ToolPolicy {
  price: Nanos;
  latencyMs: number | undefined;
  kind: string | undefined;
  /** The ladder's first rung drops it. */
  optional: boolean;
  maxCalls: number;
}

/** Each rung is the share of the tightest ceiling at which it starts; `Infinity` switches it off. */
interface LadderPolicy {
  dropTools: number;
  skipReflection: number;
  cheaperModel: number;
  finalAnswer: number;
  /** The first rung also drops a tool that takes longer than this, when time is the tightest ceiling. */
  slowToolMs: number;
  /** The cheaper model for each model. The key `*` stands for any. Empty: never switch. */
  models: ReadonlyMap<string, string>;
}

/** Everything that applies to one task class. Shares are fractions from 0 to 1. */
export interface ClassPolicy {
  mode: "enforce" | "shadow";
  ceilings: Ceilings;
  /** Whether the run keeps back room for a final answer. */
  keepBack: boolean;
  /** A call that cannot be given this many output tokens, or all it asked for if less, is refused. */
  minOutputTokens: { plain: number; reasoning: number };
  /** How long a step waits while no call in flight settles. */
  maxWaitMs: number;
  /** A conversation with no call for this long has ended. */
  idleMs: number;
  tools: ReadonlyMap<string, ToolPolicy>;
  /** The most of each ceiling that a step kind may spend. */
  partitions: ReadonlyMap<string, number>;
  decay: ReadonlyMap<string, { share: number; rate: number }>;
  /** The share of every ceiling that only verification can spend; 0 for none. */
  reserve: number;
  /** The step kind of each LangGraph node and of each named agent. */
  nodeKinds: ReadonlyMap<string, string>;
  agentKinds: ReadonlyMap<string, string>;
  /** The model that serves a step kind. */
  kindModels: ReadonlyMap<string, string>;
  ladder: LadderPolicy;
  /** The confidence gate escalates under `threshold`, or when the top candidates are within `margin`. */
  confidence: { cheap: string | undefined; strong: string | undefined; threshold: number; margin: number };
  loops: "flag" | "answer" | "stop" | "off";
  /** `ask`: a run that would be made to answer for want of money waits up to `askForMs` for a grant. */
  atCeiling: "answer" | "ask";
  askForMs: number;
  /** What a streamed chat ends with when it is refused, in place of an error: by cause, or under `default`. */
  exhaustedMessages: ReadonlyMap<string, string>;
}

/** A ceiling across runs. */
export interface Limit {
  per: "tenant" | "user" | "taskClass";
  /** A unit of the calendar, or milliseconds. */
  window: "hour" | "day" | "week" | "month" | number;
  /** The one class whose runs it counts, if it does not count all. */
  taskClass: string | undefined;
  warnAt: number | undefined;
  /** Those that have an amount of their own. */
  names: string[];
  /** `Infinity` for one that is exempt. */
  usdFor(name: string): Nanos;
}

/** The paths of PEM files, and the name that the server's certificate must have. */
type Certificates = Partial<Record<"ca" | "cert" | "key" | "serverName", string | undefined>>;

/** Where the pool is. With neither `url` nor `inMemory` it is a file. */
export interface PoolPolicy {
  url: string | undefined;
  inMemory: boolean;
  nodes?: readonly string[] | undefined;
  master?: string | undefined;
  tls?: Certificates | undefined;
  whenDown: "refuse" | "allow";
}

/** What is known of a run before it has a task class. */
export interface RunFacts {
  /** The request's path. */
  route?: string | undefined;
  /** The route without its ids, which names a run that no rule matches. */
  template?: string | undefined;
  method?: string | undefined;
  header?: ((name: string) => string | undefined) | undefined;
  agent?: string | undefined;
  model?: string | undefined;
  service?: string | undefined;
}

/** What the `match` rules make of a run's facts. */
export interface Classification {
  taskClass?: string | undefined;
  tenant?: string | undefined;
  user?: string | undefined;
}

/** When the processor alerts on one task class. A threshold of `Infinity` is off. */
export interface AlertPolicy {
  webhook: string | undefined;
  windowMs: number;
  /** A window with fewer runs raises no alert on a ratio or a rate. */
  minRuns: number;
  /** p99 cost over median cost. */
  tailRatio: number;
  /** The window's median cost over the median before it. */
  medianShift: number;
  /** The share of runs that were refused a step. */
  refusalRate: number;
  spendPerHour: Nanos;
  /** What one run may have spent while it is still open. */
  openRunSpend: Nanos;
  /** A link to a trace, in which `{traceId}` stands for its id. */
  traceUrl: string | undefined;
}

/** Where the processor passes spans on. `${NAME}` in the URL or a header is still to be expanded. */
export interface ForwardPolicy {
  url: string;
  protocol?: "http" | "http/protobuf" | "grpc" | undefined;
  headers?: Record<string, string> | undefined;
  compression?: "gzip" | "none" | undefined;
  tls?: Certificates | undefined;
  timeoutMs?: number | undefined;
  queue?: { concurrency?: number | undefined; maxBytes?: number | undefined } | undefined;
}

/** `Infinity` is for ever. What is left unsaid stays as the store remembers it. */
export interface RetentionSetting {
  totalsMs?: number | undefined;
  stepsMs?: number | undefined;
}

export interface ProcessorPolicy {
  maxBatchBytes: number;
  maxSpoolBytes: number;
  /** How many values one metric label may take. */
  maxLabelValues: number;
  forward: ForwardPolicy[];
}
