import { context } from "@opentelemetry/api";
import type { PolicyInput } from "../core/index.ts";
import { admitAtExec } from "./adapters/exec/admit-call.ts";
import { joinExec } from "./adapters/exec/child.ts";
import { ExecParent } from "./adapters/exec/parent.ts";
import { gatedFetch } from "./adapters/fetch/fetch.ts";
import { keepAnswerTools } from "./adapters/frameworks/answer-tools.ts";
import { hookFrameworks } from "./adapters/frameworks/index.ts";
import { standInForSkippedAgents } from "./adapters/frameworks/skipped-agent.ts";
import { acceptLines } from "./adapters/leases/line-over-http.ts";
import { leasingFetch, readReceiptsInTrailers } from "./adapters/leases/over-fetch.ts";
import { leaseOverHttp } from "./adapters/leases/over-http.ts";
import { patchExports } from "./adapters/loading/patch-exports.ts";
import { hookQueues, noticeLateCalls } from "./adapters/queues/index.ts";
import { watchServers } from "./adapters/servers/index.ts";
import { whenNextResetsFetch } from "./adapters/servers/next.ts";
import { gateWorkerFetch, type WorkerHandler } from "./adapters/servers/workers.ts";
import { undici } from "./adapters/undici/index.ts";
import { countingUnpriced, countUngatedCalls } from "./adapters/ungated.ts";
import { WebSockets } from "./adapters/websocket/index.ts";
import { publicFunctions } from "./api/functions.ts";
import { Gate } from "./gate/gate.ts";
import { Runtime, type RuntimeOptions } from "./run/runtime.ts";
import { Control } from "./sharing/control/control.ts";
import { takeUpProcessLease } from "./sharing/leases/carrier.ts";
import { Leases } from "./sharing/leases/leases.ts";
import { Pools } from "./sharing/pools/pools.ts";
import { VERSION } from "./version.ts";

/** Bun and workerd have Node's modules, but their own `fetch` and `WebSocket`. */
const IN_NODE = !/^(Bun|Cloudflare-Workers|Deno)/.test(Reflect.get(globalThis, "navigator")?.userAgent ?? "");

/** A runtime with all its layers wired together. Making one changes nothing in the process. */
export class Runledger {
  readonly version = VERSION;
  readonly runtime: Runtime;
  readonly pools: Pools;
  readonly leases: Leases;
  readonly control: Control;
  readonly gate: Gate;
  readonly functions: ReturnType<typeof publicFunctions>;
  /** The `runledger exec` that started this process, if one did. */
  readonly exec: ExecParent | undefined;
  #policyGiven = false;
  #hooked = false;
  #leasing = false;

  constructor(options?: RuntimeOptions) {
    const runtime = new Runtime(options);
    const link = runtime.env.RUNLEDGER_EXEC;
    const exec = link ? new ExecParent(JSON.parse(link)) : undefined;
    this.runtime = runtime;
    this.exec = exec;
    this.pools = new Pools(runtime);
    this.leases = new Leases(runtime, this.pools);
    this.control = new Control(runtime, this.pools, this.leases);
    runtime.plugins.opened = (run) => this.control.opened(run);
    runtime.plugins.reloaded = () => this.#gating && this.register();
    runtime.plugins.sharedBudget = (run) => this.pools.sharedBudget(run);
    this.gate = new Gate(runtime, {
      interceptors: [
        noticeLateCalls(runtime),
        standInForSkippedAgents(runtime),
        keepAnswerTools(runtime),
        ...(exec ? [admitAtExec(runtime, exec)] : []),
      ],
      directUrl: exec && ((url) => exec.directUrl(url)),
    });
    this.functions = publicFunctions(this, () => this.register());
  }

  /** A `fetch` that gates model calls and sends leases from the time of `register`, and until then is `inner`. */
  wrapFetch(inner: typeof globalThis.fetch): typeof globalThis.fetch {
    const leasing = leasingFetch(this.leases, inner);
    const gated = gatedFetch(this.gate, inner, IN_NODE ? leasing : countingUnpriced(this.runtime, leasing));
    const fetch: typeof inner = (input, init) => (this.#gating ? gated : inner)(input, init);
    return Object.assign(fetch, inner);
  }

  /** Hooks the process. A second call only replaces the policy. */
  register(policy?: PolicyInput): void {
    const { runtime, leases, gate } = this;
    if (policy) runtime.usePolicy(policy);
    this.#policyGiven ||= Boolean(policy);
    if (runtime.policy.propagateTo.length > 0 && !this.#leasing) {
      this.#leasing = true;
      leaseOverHttp(leases, gate);
      readReceiptsInTrailers(leases);
    }
    if (!this.#hooked) this.#hook();
    if (!this.exec) this.pools.prepare(runtime.policy);
  }

  /** Prepares export, and has open runs ended when the process does. A gateway needs no more, and hooks nothing. */
  start(): void {
    const { runtime } = this;
    runtime.telemetry.start();
    runtime.telemetry.onExit((ending) => {
      runtime.conversations.end("all");
      if (ending === "exit") runtime.endOpenRuns();
    });
  }

  #hook(): void {
    const { runtime, leases, gate, exec } = this;
    this.#hooked = true;
    this.start();
    this.#hookTransports();
    hookFrameworks(gate, leases);
    watchServers(leases);
    acceptLines(leases);
    takeUpProcessLease(leases);
    if (exec) joinExec(runtime, this.pools, exec);
    runtime.isAgent = true;
  }

  /** For a caller who expects a policy to apply, and so is told if there is none, as when its file was not deployed. */
  registerExplicitly(policy?: PolicyInput): void {
    this.runtime.enabled = true;
    this.register(policy);
    this.#sayIfNoPolicy();
  }

  gateWorker<T extends WorkerHandler>(worker: T): T {
    this.register();
    const gated = gateWorkerFetch(this.leases, worker, () => this.flush());
    const fetch: typeof gated = (...args) => {
      // Not earlier, since `register(policy)` may follow.
      this.#sayIfNoPolicy();
      return gated(...args);
    };
    return Object.assign(worker, { fetch });
  }

  #sayIfNoPolicy(): void {
    const { runtime } = this;
    if (this.#policyGiven || this.exec || runtime.policy.source.file) return;
    runtime.warnings.once(
      "no policy",
      "found no policy, so it only observes. Add runledger.yaml, put its text in RUNLEDGER_POLICY, or pass it to register().",
    );
  }

  get #gating(): boolean {
    return this.#hooked && this.runtime.enabled;
  }

  async flush(): Promise<void> {
    this.runtime.conversations.end("answered");
    await Promise.all([this.runtime.telemetry.flush(), this.pools.giveBack()]);
  }

  /** The ways to a provider besides the global `fetch`. */
  #hookTransports(): void {
    const { gate, exec } = this;
    const isOn = () => this.#gating;
    const sockets = new WebSockets(gate, isOn);
    sockets.hookGlobal(IN_NODE);
    patchExports(
      [undici(gate, isOn, (inner) => this.wrapFetch(inner)), ...sockets.hooks],
      gate.runtime.warnings,
    );
    countUngatedCalls(gate, {
      gatedLater: (path) => !isOn() || (exec?.serves(path) ?? false),
      inNode: IN_NODE,
      gatesWs: () => sockets.hasWs,
    });
  }
}

const SHARED = Symbol.for("runledger");

/** The one of this process. Whichever copy of the package loads first makes it, and does the work for all. */
export function processRunledger(): Runledger {
  const existing = Reflect.get(globalThis, SHARED) as Runledger | undefined;
  if (existing && existing.version !== VERSION) {
    existing.runtime.warnings.once(
      `version ${VERSION}`,
      `versions ${existing.version} and ${VERSION} are both loaded, and ${existing.version} does the work for both. Install only one.`,
    );
  }
  // A bundle may have its own copy of the API too, which should show the active run.
  existing?.runtime.telemetry.lendContextTo(context);
  if (existing) return existing;

  const runledger = new Runledger();
  Object.defineProperty(globalThis, SHARED, { value: runledger });
  // SDK clients keep the `fetch` that they find when they are made, which may be before `register`.
  const ours = runledger.wrapFetch(globalThis.fetch);
  globalThis.fetch = ours;
  whenNextResetsFetch(() => {
    if (globalThis.fetch !== ours) globalThis.fetch = runledger.wrapFetch(globalThis.fetch);
  });
  // Queues, too, may be made before `register`.
  hookQueues(runledger.runtime);
  return runledger;
}
