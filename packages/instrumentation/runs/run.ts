import { type Context, type Span, SpanKind, trace } from "@opentelemetry/api";
import {
  type Account,
  ATTR,
  type ClassPolicy,
  Ledger,
  LoopWatch,
  type Policy,
  type Receipt,
  type Refusal,
  refusal,
  type Step,
  USD,
  type Worker,
} from "../../core/index.ts";
import type { BudgetExceededError } from "../budget-error.ts";
import { now } from "../clock.ts";
import { DrawnAccount, type Supply } from "../pools/drawn-account.ts";
import type { Borrowed } from "../swarm/borrowed.ts";
import { recordRunCost, startSpan, withLedgerBaggage } from "../telemetry/index.ts";
import { Attempts } from "./attempts.ts";
import { CallsInFlight } from "./calls-in-flight.ts";
import { Fingerprints } from "./fingerprint.ts";
import type { RunHandle } from "./handle.ts";
import { ledgerEntries } from "./ledger-baggage.ts";
import { refusalError } from "./refusal-error.ts";
import { type Boundary, type Spent, spentOn } from "./result.ts";
import { endRunSpan } from "./run-span.ts";
import { Stop } from "./stop.ts";
import { Totals } from "./totals.ts";
import { WireTools } from "./wire-tools.ts";

/** Whom a run is charged to. Absent text is "". */
export interface Labels {
  taskClass: string;
  tenant: string;
  user: string;
  entryPoint: string;
}

export interface RunInit {
  boundary: Boundary;
  labels: Labels;
  policy: Policy;
  classPolicy: ClassPolicy;
  parent: Run | undefined;
  /** The context that the run's span starts in. */
  context: Context;
  /** The caller's own id for the run. */
  key?: string | undefined;
  /** The framework's name for the agent whose loop this is. */
  agent?: string | undefined;
  /** Ceilings that the run shares with others, or that can be raised. */
  pools?: (() => readonly Account[]) | undefined;
  /** Set on a worker whose parent is in another process. */
  borrowed?: Borrowed | undefined;
}

/** Past this many, steps still count in the totals but are left out of the trajectory. */
const MAX_TRAJECTORY = 100_000;

const NO_SUPPLIES: readonly Supply[] = [];

const openRuns = new Set<Run>();

/** Ends what is still running when the process exits, children first, so that their spans are sent. */
export function endOpenRuns(): void {
  for (const run of [...openRuns].reverse()) {
    for (const call of run.inFlight.calls) call.abandon();
    run.end();
  }
}

/** One budgeted piece of work: its ledger, its steps and its span. */
export class Run {
  readonly id: string;
  readonly traceId: string;
  readonly boundary: Boundary;
  readonly key: string | undefined;
  readonly agent: string | undefined;
  readonly labels: Labels;
  readonly policy: Policy;
  readonly parent: Run | undefined;
  /** The outermost run in this process. */
  readonly root: Run;
  readonly borrowed: Borrowed | undefined;
  readonly ledger: Ledger;
  readonly span: Span;
  /** Those of child runs too, in the order that they ended. */
  readonly steps: Step[] = [];
  readonly totals = new Totals();
  readonly attempts = new Attempts();
  readonly fingerprints: Fingerprints;
  readonly wireTools = new WireTools(this);
  readonly inFlight: CallsInFlight;
  /** Aborts, with the refusal as its reason, when the budget of this run or of an ancestor runs out. */
  readonly stopped: Stop;
  /** The child runs at all levels. Only the outermost run has any. */
  readonly workers: Worker[] = [];
  /** This run's index in the outermost run's `workers`; -1 for that run itself. */
  readonly worker: number;
  /** Gives the best answer so far. */
  partial: (() => unknown) | undefined;
  /** Whether the user set the partial answer, in which case a model's text does not replace it. */
  partialIsSet = false;
  success: number | undefined;
  /** What user code sees of the run. */
  handle: RunHandle | undefined;
  /** Money that this run or a child has put on Redis for workers. Only the outermost run has any. */
  pots: Set<Supply> | undefined;
  /** Resolves when what the run's end gives back to Redis, or learns from it, has been booked. */
  settling: Promise<unknown> | undefined;
  readonly #pools: RunInit["pools"];
  readonly #around: Context;
  #context: Context | undefined;
  #loops: LoopWatch | undefined;
  #onEnding: Set<() => void> | undefined;
  #endedAt: number | undefined;
  #onEnd: (() => void)[] | undefined;

  constructor(init: RunInit) {
    const { boundary, labels, policy, classPolicy, parent, context, key, agent, pools, borrowed } = init;
    const startTime = now();
    this.boundary = boundary;
    this.key = key;
    this.agent = agent;
    this.labels = labels;
    this.policy = policy;
    this.parent = parent;
    this.root = parent?.root ?? this;
    this.ledger = new Ledger({
      policy: classPolicy,
      now: startTime,
      parent: borrowed?.ledger ?? parent?.ledger,
      pools,
    });
    this.#pools = pools;
    this.borrowed = borrowed;
    this.inFlight = new CallsInFlight(parent?.inFlight);
    this.stopped = new Stop(parent?.stopped);
    this.fingerprints = parent?.fingerprints ?? new Fingerprints();
    const attributes = { [ATTR.type]: "run" };
    this.span = startSpan(
      `invoke_agent ${labels.taskClass}`,
      { kind: SpanKind.INTERNAL, attributes, startTime },
      context,
    );
    ({ spanId: this.id, traceId: this.traceId } = this.span.spanContext());
    this.#around = context;
    this.worker = parent ? parent.#adopt(this) : -1;
    openRuns.add(this);
  }

  /** Holds the run's span and the live ledger as baggage. No code runs inside a conversation, which needs none. */
  get context(): Context {
    this.#context ??= withLedgerBaggage(trace.setSpan(this.#around, this.span), () => ledgerEntries(this));
    return this.#context;
  }

  /** Undefined while it has too few steps to be in a loop, as most conversations always have. */
  get loops(): LoopWatch | undefined {
    if (this.#loops || this.steps.length < 2 || this.ledger.policy.loops === "off") return this.#loops;
    this.#loops = new LoopWatch();
    this.#loops.see(this.steps[0] as Step, 0);
    return this.#loops;
  }

  get isOpen(): boolean {
    return this.#endedAt === undefined;
  }

  /** The refusal that exhausted the run. In shadow mode only an enforcing ancestor can do that. */
  get exceeded(): Refusal | undefined {
    const { enforced, outcome, parent } = this.ledger;
    return enforced ? outcome.exceeded : parent?.ended;
  }

  get spent(): Spent {
    return spentOn(this.ledger, this.#endedAt ?? now());
  }

  /** What must be settled before the run's totals are final, latest first. Returns a function that withdraws it. */
  beforeEnd(settle: () => void): () => void {
    this.#onEnding ??= new Set();
    this.#onEnding.add(settle);
    return () => this.#onEnding?.delete(settle);
  }

  /** Makes `withRun` wait for this before it returns. */
  settlesWith(work: Promise<unknown>): void {
    this.settling = Promise.all([this.settling, work]).then(() => {});
  }

  /** What can be drawn on to make room for this run's steps. */
  supplies(): readonly Supply[] {
    const above = this.parent?.supplies() ?? (this.pots ? [...this.pots] : NO_SUPPLIES);
    const own = this.#pools?.().filter((pool) => pool instanceof DrawnAccount);
    const lent = this.borrowed?.drawn;
    return own?.length || lent ? [...above, ...(own ?? []), ...(lent ? [lent] : [])] : above;
  }

  onEnd(callback: () => void): void {
    if (this.isOpen) this.#onEnd = [...(this.#onEnd ?? []), callback];
    else callback();
  }

  /** Adds a step that has ended to this run and its ancestors, and lets their loop breakers see it. */
  record(step: Step, receipt?: Receipt): void {
    if (receipt) this.totals.addReceipt(receipt);
    else this.totals.add(step);
    if (this.steps.length < MAX_TRAJECTORY) this.steps.push(step);
    const loop = this.loops?.see(step, this.steps.length - 1);
    if (loop && this.ledger.policy.loops === "stop") {
      this.stop(refusal("ends", `loops.${loop.kind}`, `it is in a loop: ${loop.message}`));
    }
    this.parent?.record(step, receipt);
  }

  /** The error for a refusal of `what`. If the refusal has ended the run, its signal aborts. */
  refuse(cause: Refusal, what: string): BudgetExceededError {
    const error = refusalError(this, cause, what);
    if (this.ledger.ended) this.stopped.abort(error);
    return error;
  }

  /** Ends the run's budget from outside admission: at its deadline, or in a loop. */
  stop(cause: Refusal): void {
    this.ledger.outcome.end(cause, now());
    if (this.ledger.enforced) this.refuse(cause, "further steps");
  }

  /** Sends the run's span. `failure` is what the agent threw, if that was not a refusal. */
  end(failure?: { error: unknown }, time = now()): void {
    if (!this.isOpen) return;
    this.wireTools.close();
    for (const settle of [...(this.#onEnding ?? [])].reverse()) settle();
    this.#endedAt = time;
    this.ledger.close(time);
    openRuns.delete(this);
    const worker = this.root.workers[this.worker];
    if (worker) worker.durationMs = time - this.ledger.startedAt;
    this.stopped.detach();
    if (!this.parent && !this.borrowed)
      recordRunCost(this.ledger.account.spent[USD], { [ATTR.taskClass]: this.labels.taskClass });
    endRunSpan(this, failure, time);
    for (const callback of this.#onEnd ?? []) callback();
  }

  #adopt(child: Run): number {
    const { workers, ledger } = this.root;
    if (workers.length >= MAX_TRAJECTORY) return this.worker;
    const startMs = child.ledger.startedAt - ledger.startedAt;
    return (
      workers.push({
        name: child.agent ?? child.labels.taskClass,
        parent: this.worker,
        startMs,
        durationMs: 0,
      }) - 1
    );
  }
}
