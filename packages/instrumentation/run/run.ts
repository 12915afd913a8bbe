import { type Context, trace } from "@opentelemetry/api";
import {
  type Account,
  ATTR,
  type CeilingsInput,
  type ClassPolicy,
  Ledger,
  type Policy,
  type Receipt,
  type Refusal,
  type Step,
  USD,
} from "../../core/index.ts";
import type { BudgetExceededError } from "./budget-error.ts";
import { CallsInFlight } from "./calls-in-flight.ts";
import { Fingerprints } from "./fingerprint.ts";
import type { RemoteParent, RunIdentity, RunLabels } from "./identity.ts";
import { ledgerEntries } from "./ledger-baggage.ts";
import { PartialAnswer } from "./partial-answer.ts";
import { refusalError } from "./refusal-error.ts";
import { type Boundary, type Spent, spentOn } from "./result.ts";
import { RunSpan } from "./run-span.ts";
import type { Services } from "./services.ts";
import { Stop } from "./stop.ts";
import { Trajectory } from "./trajectory.ts";

export interface RunInit extends RunIdentity {
  policy: Policy;
  classPolicy: ClassPolicy;
  /** Those of its class's ceilings that code has replaced. */
  ceilings?: CeilingsInput | undefined;
  /** Runs of one class that have the same one share their ceilings. */
  budgetId?: string | undefined;
  parent: Run | undefined;
  /** The context that the run's span starts in. */
  context: Context;
  /** Ceilings that the run shares with others, or that can be raised. */
  pools?: (() => readonly Account[]) | undefined;
}

/** One budgeted piece of work: its ledger, its steps and its span. */
export class Run {
  readonly services: Services;
  readonly boundary: Boundary;
  readonly labels: RunLabels;
  readonly budgetId: string | undefined;
  readonly policy: Policy;
  readonly ceilings: CeilingsInput | undefined;
  readonly parent: Run | undefined;
  /** The outermost run in this process. */
  readonly root: Run;
  readonly remoteParent: RemoteParent | undefined;
  readonly ledger: Ledger;
  readonly span: RunSpan;
  readonly trajectory: Trajectory;
  /** This run's index among the outermost run's workers; -1 for that run itself. */
  readonly worker: number;
  readonly fingerprints: Fingerprints;
  readonly inFlight: CallsInFlight;
  /** Aborts, with the refusal as its reason, when the budget of this run or of an ancestor runs out. */
  readonly stopped: Stop;
  readonly partial: PartialAnswer;
  success: number | undefined;
  /** Resolves when what the run's end gives back to a pool, or learns from it, has been booked. */
  settling: Promise<unknown> | undefined;
  readonly #around: Context;
  readonly #features = new Map<unknown, unknown>();
  readonly #beforeEnd = new Set<() => void>();
  readonly #onEnd: (() => void)[] = [];
  #context: Context | undefined;
  #endedAt: number | undefined;

  constructor(services: Services, init: RunInit) {
    const { boundary, labels, key, agent, remoteParent, classPolicy, parent, context, pools } = init;
    const now = services.clock.now();
    this.services = services;
    this.boundary = boundary;
    this.labels = labels;
    this.budgetId = init.budgetId;
    this.policy = init.policy;
    this.ceilings = init.ceilings;
    this.parent = parent;
    this.root = parent?.root ?? this;
    this.remoteParent = remoteParent;
    this.ledger = new Ledger({
      policy: classPolicy,
      now,
      parent: remoteParent?.ledger ?? parent?.ledger,
      pools,
    });
    this.span = new RunSpan(
      services.telemetry,
      { boundary, labels, key, agent, remoteParent },
      { parent: parent?.span, context, startTime: now },
    );
    this.trajectory = new Trajectory(this.ledger);
    this.fingerprints = parent?.fingerprints ?? new Fingerprints();
    this.inFlight = new CallsInFlight(parent?.inFlight);
    this.stopped = new Stop(parent?.stopped);
    this.partial = new PartialAnswer(boundary !== "conversation");
    this.#around = context;
    this.worker = parent
      ? this.root.trajectory.addWorker({
          name: agent ?? labels.taskClass,
          parent: parent.worker,
          startMs: now - this.root.ledger.startedAt,
          durationMs: 0,
        })
      : -1;
  }

  get id(): string {
    return this.span.id;
  }

  get traceId(): string {
    return this.span.traceId;
  }

  /** Holds the run's span, and the live ledger as baggage. */
  get context(): Context {
    this.#context ??= this.services.telemetry.withLedgerBaggage(
      trace.setSpan(this.#around, this.span.span),
      () => ledgerEntries(this, this.now()),
    );
    return this.#context;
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
    return spentOn(this.ledger, this.#endedAt ?? this.now());
  }

  now(): number {
    return this.services.clock.now();
  }

  /** The state that one feature keeps for this run, made when it is first asked for. */
  feature<T>(Feature: new (run: Run) => T): T {
    if (!this.#features.has(Feature)) this.#features.set(Feature, new Feature(this));
    return this.#features.get(Feature) as T;
  }

  /** The same, for a reader that has no use for a new and empty one. */
  featureIfUsed<T>(Feature: new (run: Run) => T): T | undefined {
    return this.#features.get(Feature) as T | undefined;
  }

  /** What must be settled before the run's totals are final, latest first. Returns a function that withdraws it. */
  beforeEnd(settle: () => void): () => void {
    this.#beforeEnd.add(settle);
    return () => this.#beforeEnd.delete(settle);
  }

  onEnd(callback: () => void): void {
    if (this.isOpen) this.#onEnd.push(callback);
    else callback();
  }

  /** Makes `withRun` wait for this before it returns. */
  settlesWith(work: Promise<unknown>): void {
    this.settling = Promise.all([this.settling, work]).then(() => {});
  }

  /** Adds a step that has ended to this run and its ancestors, and lets their loop breakers see it. */
  record(step: Step, receipt?: Receipt): void {
    const loop = this.trajectory.add(step, receipt, this.now());
    if (loop) this.stop(loop);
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
    this.ledger.outcome.end(cause, this.now());
    if (this.ledger.enforced) this.refuse(cause, "further steps");
  }

  /** Sends the run's span. `failure` is what the agent threw, if that was not a refusal. */
  end(failure?: { error: unknown }, time = this.now()): void {
    if (!this.isOpen) return;
    for (const settle of [...this.#beforeEnd].reverse()) settle();
    const { ledger, trajectory, success, labels } = this;
    this.#endedAt = time;
    ledger.close(time);
    const worker = this.root.trajectory.workers[this.worker];
    if (worker) worker.durationMs = time - ledger.startedAt;
    this.stopped.detach();
    if (!this.parent && !this.remoteParent)
      this.services.telemetry.recordRunCost(ledger.account.spent[USD], {
        [ATTR.taskClass]: labels.taskClass,
      });
    const priceVersion = this.policy.prices.version;
    this.span.end({ ledger, trajectory, exceeded: this.exceeded, success, priceVersion, failure }, time);
    for (const callback of this.#onEnd.splice(0)) callback();
  }
}
