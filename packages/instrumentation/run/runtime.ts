import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { type Context, ROOT_CONTEXT } from "@opentelemetry/api";
import {
  type Account,
  definePolicy,
  loadPolicy,
  type Policy,
  type PolicyInput,
  watchPolicy,
} from "../../core/index.ts";
import { inWorkerd } from "../telemetry/index.ts";
import { Conversations } from "./conversations.ts";
import { describeRun, labelsOf, type Opening } from "./describe-run.ts";
import type { RunLabels } from "./identity.ts";
import { Run, type RunInit } from "./run.ts";
import { changeScope, type Scope, scopeOf } from "./scope.ts";
import { type ServiceOptions, Services } from "./services.ts";
import type { ToolRun } from "./tool-run.ts";

export interface RuntimeOptions extends ServiceOptions {
  env?: NodeJS.ProcessEnv;
}

/** The ceilings that a run shares with other runs. */
export interface SharedBudget {
  /** Asked at each step, since a window turns and a tenant may be learnt late. */
  accounts(): readonly Account[];
  /** Gives back what the run drew and left. */
  release?: (() => Promise<unknown>) | undefined;
}

const readPolicyFile = (path: string) => (inWorkerd() ? undefined : readFileSync(path, "utf8"));

type Execute<T> = () => T | PromiseLike<T>;

/** Where the layers above plug into runs. */
export interface RunPlugins {
  sharedBudget?(run: RunInit): SharedBudget | undefined;
  /** Is told of each run that a boundary opens. */
  opened?(run: Run): void;
  /** Is told when a changed policy file has been taken up. */
  reloaded?(): void;
  /** Wraps an admitted tool call in whatever else must admit it. */
  aroundTool?<T>(run: Run, tool: ToolRun<T>, attempt: number, execute: Execute<T>): Execute<T>;
  /** Sees what a run's function threw, and may give it a refusal as its cause. */
  explainFailure?(run: Run, error: unknown): void;
}

/** Owns the policy and the open runs. A process has one, and a test can make its own. */
export class Runtime extends Services {
  readonly env: NodeJS.ProcessEnv;
  readonly plugins: RunPlugins = {};
  readonly conversations = new Conversations((opening) => this.openRun(opening));
  /** Whether `boundary: process` is about this process. It is not about `exec` or a gateway, which only relay. */
  isAgent = false;
  readonly #open = new Set<Run>();
  #policy: Policy | undefined;
  #whileDisabled: Policy | undefined;
  #processRun: Run | undefined;
  #stopWatching: (() => void) | undefined;

  constructor({ env = process.env, ...services }: RuntimeOptions = {}) {
    super(services);
    this.env = env;
  }

  /** The policy for runs that start now: the one given in code, else the policy file. */
  get policy(): Policy {
    this.#policy ??= this.#loadAndWatch();
    return this.#whileDisabled ?? this.#policy;
  }

  get enabled(): boolean {
    return !this.#whileDisabled;
  }

  /** While it is not, the runs that start enforce nothing and record nothing. */
  set enabled(enabled: boolean) {
    this.#whileDisabled = enabled ? undefined : definePolicy({}).withMode("shadow");
    this.telemetry.paused = !enabled;
  }

  usePolicy(input: PolicyInput): void {
    this.#policy = definePolicy(input).withEnvironment(this.env);
    this.#stopWatching?.();
  }

  #loadAndWatch(): Policy {
    const files = { env: this.env, read: readPolicyFile };
    const policy = loadPolicy(files);
    const onChange = (changed: Policy) => {
      this.#policy = changed;
      this.plugins.reloaded?.();
    };
    const log = (message: string) => this.warnings.say(message);
    this.#stopWatching = watchPolicy(policy, { ...files, resolve, onChange, log });
    return policy;
  }

  /** The run of a process that is one as a whole. Every other run in it is its child. */
  get processRun(): Run | undefined {
    if (this.isAgent && this.policy.boundary === "process")
      this.#processRun ??= this.openRun({ boundary: "process", context: ROOT_CONTEXT });
    return this.#processRun;
  }

  set processRun(run: Run) {
    this.#processRun = run;
  }

  /** The labels that an outermost run would be given. */
  labelsFor(opening: Opening): RunLabels {
    const { context = this.telemetry.activeContext() } = opening;
    return labelsOf({ ...opening, context }, this.policy, this.env);
  }

  /** Every boundary opens its runs here. */
  openRun(opening: Opening): Run {
    const { remoteParent, award, context = this.telemetry.activeContext() } = opening;
    const parent =
      remoteParent || opening.boundary === "process" ? undefined : (opening.parent ?? this.processRun);
    const init = describeRun({ ...opening, parent, context }, this.policy, this.env);
    const shared = this.plugins.sharedBudget?.(init);
    const pools = award ? () => [award, ...(shared?.accounts() ?? [])] : shared?.accounts;
    const run = this.startRun({ ...init, pools });
    const release = shared?.release;
    if (release) run.onEnd(() => run.settlesWith(release()));
    this.plugins.opened?.(run);
    return run;
  }

  /** Starts a run exactly as it is described. */
  startRun(init: RunInit): Run {
    const run = new Run(this, init);
    this.#open.add(run);
    run.onEnd(() => this.#open.delete(run));
    return run;
  }

  get openRunCount(): number {
    return this.#open.size;
  }

  /** Ends what is still running when the process exits, children first, so that their spans are sent. */
  endOpenRuns(): void {
    for (const run of [...this.#open].reverse()) {
      for (const call of run.inFlight.calls) call.abandon();
      run.end();
    }
  }

  /** Where the calling code stands. */
  get scope(): Scope {
    return scopeOf(this.telemetry.activeContext());
  }

  /** A context that has the current scope with these changes. */
  withScope(changes: Scope, context = this.telemetry.activeContext()): Context {
    return changeScope(context, this.scope, changes);
  }

  /** Runs `fn` in the current scope with these changes. */
  inScope<T>(changes: Scope, fn: () => T, context?: Context): T {
    return this.telemetry.withContext(this.withScope(changes, context), fn);
  }

  /**
   * The run that a step in this scope belongs to, short of a conversation. Work that outlives `withRun`
   * stays on its budget. Work that outlives a boundary we inferred may be unrelated, and does not.
   */
  runOf({ run, entry }: Scope = this.scope): Run | undefined {
    return run && (run.isOpen || run.boundary === "withRun" || run.ledger.ended)
      ? run
      : (entry?.run() ?? this.processRun);
  }
}
