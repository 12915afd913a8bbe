import type { EventEmitter } from "node:events";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { leaseIn, type RunFacts } from "../../../core/index.ts";
import { ABANDONED_MS, Activity } from "../../run/activity.ts";
import type { Run } from "../../run/run.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { Entry, Scope } from "../../run/scope.ts";
import { WireTools } from "../../run/wire-tools.ts";
import type { Leases } from "../../sharing/leases/leases.ts";
import type { ReceivedLease } from "../../sharing/leases/received-lease.ts";
import { sendReceiptWith } from "../leases/receipt-on-response.ts";
import { PAUSE_MS, PauseTimer } from "./pause-timer.ts";
import { pathIn, RouteNames } from "./route.ts";

/** A `ServerResponse` of either HTTP version, or an HTTP/2 stream. */
export interface Outgoing extends EventEmitter {
  readonly writableEnded: boolean;
  readonly statusCode?: number;
  readonly closed?: boolean;
}

/** A request and its response, on any kind of server. */
export interface Served {
  method: string | undefined;
  /** As it arrived: routers rewrite `request.url`. */
  target: string;
  headers: IncomingHttpHeaders;
  request: object;
  response: Outgoing;
}

/** A request inherits nothing from the run that its server was started in. */
export const EMPTY_SCOPE: Record<keyof Scope, undefined> = {
  run: undefined,
  entry: undefined,
  kind: undefined,
  round: undefined,
  branch: undefined,
  optional: undefined,
  hooked: undefined,
  runTools: undefined,
  tool: undefined,
  retry: undefined,
  listener: undefined,
};

type RouteFacts = RunFacts & { template: string };

const POLL_MS = 100;

/** What all requests to one kind of server share. */
export class Requests {
  readonly leases: Leases;
  readonly routes = new RouteNames();
  readonly pauses: PauseTimer;

  constructor(leases: Leases) {
    this.leases = leases;
    this.pauses = new PauseTimer(leases.runtime.clock);
  }
}

/** An incoming request. It becomes a run at its first step, and until then does no work. */
export class RequestEntry implements Entry {
  readonly #runtime: Runtime;
  readonly #requests: Requests;
  readonly #served: Served;
  /** The lease that a supervisor sent with the request. */
  readonly #lease: ReceivedLease | undefined;
  #facts: RouteFacts | undefined;
  #run: Run | undefined;
  #closedAt: number | undefined;
  /** The handler has gone on working after its response. */
  #goesOn = false;
  /** The pause since the response closed, or since the latest of this many steps. */
  #pause: { steps: number; isOver(): boolean } | undefined;

  constructor(requests: Requests, served: Served) {
    const { leases } = requests;
    this.#runtime = leases.runtime;
    this.#requests = requests;
    this.#served = served;
    const { headers, response } = served;
    const text = this.#runtime.policy.acceptBaggage ? leaseIn(headers.baggage?.toString()) : undefined;
    const lease = text === undefined ? undefined : leases.receive(text);
    this.#lease = lease;
    // Only Node's own responses can carry a receipt. A lease that is sent to `Bun.serve` or a Worker gets none.
    if (lease && "writeHead" in response)
      sendReceiptWith(response as ServerResponse, () => lease.settle(this.#run));
    if (response.closed) this.#closed();
    else response.on("close", () => this.#closed());
  }

  get facts(): RouteFacts {
    if (this.#facts) return this.#facts;
    const { method, target, headers, request } = this.#served;
    const route = pathIn(target);
    const header = (name: string) => (Object.hasOwn(headers, name) ? headers[name]?.toString() : undefined);
    this.#facts = {
      route,
      template: this.#requests.routes.templateOf(request, route, this.#runtime.telemetry.activeContext()),
      method,
      header,
    };
    return this.#facts;
  }

  get entryPoint(): string {
    return this.facts.template;
  }

  /** The response is complete, so work that has a boundary of its own is no longer the request's. */
  get answered(): boolean {
    return this.#served.response.writableEnded && !this.#lease;
  }

  run(): Run | undefined {
    const lease = this.#lease;
    // Work that outlives its lease is refused, rather than given a budget of its own.
    if (!this.#takesSteps && !lease) return undefined;
    this.#goesOn ||= this.answered;
    if (!this.#run) {
      this.#run = this.#runtime.openRun({
        boundary: "request",
        facts: this.facts,
        entryPoint: this.entryPoint,
        remoteParent: lease,
      });
      if (this.#closedAt !== undefined) setTimeout(() => this.#endWhenDone(), POLL_MS).unref();
    }
    return this.#run;
  }

  parent(): Run | undefined {
    if (this.#lease) return this.run();
    return this.#takesSteps && !this.answered ? this.#run : undefined;
  }

  /** For a host that stops all of a request's work at this point. */
  end(): void {
    this.#closedAt = Number.NEGATIVE_INFINITY;
    this.#pause = { steps: 0, isOver: () => true };
    if (!this.#run?.isOpen) return;
    for (const call of this.#run.inFlight.calls) call.abandon();
    this.#endRun(this.#run);
  }

  #closed(): void {
    this.#closedAt ??= this.#runtime.clock.now();
    this.#pause ??= { steps: 0, isOver: this.#requests.pauses.start() };
    this.#endWhenDone();
  }

  #endRun(run: Run): void {
    run.end((this.#served.response.statusCode ?? 200) >= 500 ? { error: undefined } : undefined);
  }

  /** Whether a step now is still the request's. A handler whose caller hangs up goes on, under the same budget. */
  get #takesSteps(): boolean {
    if (this.#closedAt === undefined) return true;
    if (this.#run) return this.#run.isOpen;
    return this.answered ? !this.#pause?.isOver() : this.#runtime.clock.now() < this.#closedAt + ABANDONED_MS;
  }

  /** How long a run with nothing under way waits for another step. */
  #idleMs(run: Run): number {
    const { ledger } = run;
    if (!this.#served.response.writableEnded) return ledger.policy.idleMs;
    if (!this.#goesOn || ledger.ended) return 0;
    return run.feature(WireTools).waiting ? ABANDONED_MS : PAUSE_MS;
  }

  /** Once the response has closed, the run stays open for the work that it has begun. */
  #endWhenDone(): void {
    const run = this.#run;
    if (!run?.isOpen) return;
    const { patienceMs, quietMs } = run.feature(Activity);
    this.#goesOn ||= patienceMs > 0 && this.answered;
    const waitMs = Math.max(patienceMs, this.#idleMs(run));
    const steps = run.trajectory.steps.length;
    if (this.#pause?.steps !== steps) this.#pause = { steps, isOver: this.#requests.pauses.start() };
    if (waitMs === 0 || (quietMs >= waitMs && this.#pause.isOver())) this.#endRun(run);
    else setTimeout(() => this.#endWhenDone(), POLL_MS).unref();
  }
}
