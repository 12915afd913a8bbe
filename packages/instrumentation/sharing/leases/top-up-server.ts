import {
  Account,
  type Demand,
  GENERATION,
  lendable,
  limitOn,
  type Nanos,
  USD,
  usdAmount,
  type Wait,
} from "../../../core/index.ts";
import { grantFor } from "../../../pool/index.ts";
import { admit } from "../../run/admission.ts";
import { ExtraFunding, type FundingSource } from "../../run/funding.ts";
import type { Run } from "../../run/run.ts";
import type { GrantedLease } from "./granted-lease.ts";
import type { Line, Message } from "./line.ts";

/** How long a recall waits for the workers' answers. */
const ANSWER_MS = 1000;
/** How soon the next recall may follow. */
const AGAIN_MS = 100;

interface Worker {
  line: Line | undefined;
  /** What it holds and might yet give back, as it last said. */
  returning: Nanos;
  answered?: () => void;
}

/**
 * The supervisor's end of the lines to its workers. It moves money between the open leases of one outermost run, from
 * workers that have it to those that need it. It is an account only so that steps can wait on it.
 */
export class TopUpServer extends Account implements FundingSource {
  readonly #root: Run;
  readonly #workers = new Map<GrantedLease, Worker>();
  #recalling: Promise<void> | undefined;
  #recalledAt = -Infinity;

  constructor(root: Run) {
    super({ role: "pool", limit: limitOn(USD, Infinity) });
    this.#root = root;
    root.feature(ExtraFunding).sources.add(this);
  }

  /** Serves a lease over each line that `dial` opens to its worker, until the lease ends or there is no line. */
  async serve(lease: GrantedLease, dial: () => Promise<Line | undefined>): Promise<void> {
    const worker: Worker = { line: undefined, returning: lease.usd };
    this.#workers.set(lease, worker);
    void lease.settled.then(() => {
      this.#workers.delete(lease);
      worker.line?.close();
    });
    for (let line = await dial(); line; line = await dial()) {
      worker.line = line;
      line.listen((message) => void this.#hear(lease, worker, message));
      if (!lease.isOpen) line.close();
      await line.closed;
      worker.line = undefined;
      worker.answered?.();
    }
    this.#workers.delete(lease);
  }

  /** The supervisor's own steps take back what workers can spare, but do not wait for them to finish. */
  cover({ need }: Demand, contenders: number): Wait | undefined {
    if (this.#workers.size === 0 || need[USD] === 0) return undefined;
    const { ledger } = this.#root;
    const place = { kind: GENERATION };
    if (lendable({ ledger, place, accounts: ledger.accountsFor(place) })[USD] >= need[USD] * contenders)
      return undefined;
    if (this.#root.now() > this.#recalledAt + AGAIN_MS) void this.#recall();
    return this.#recalling && { type: "wait", account: this };
  }

  async #hear(lease: GrantedLease, worker: Worker, message: Message): Promise<void> {
    const { line } = worker;
    if (message.type !== "ask" && message.type !== "release") return;
    lease.resize(-message.released);
    if (message.type === "release") {
      worker.returning = message.returning;
      worker.answered?.();
      return;
    }
    await this.#makeRoom(lease, message.need);
    const usd = await this.#grant(lease, message);
    worker.returning += usd;
    line?.send({ type: "grant", usd });
  }

  /** Waits while other workers, or the supervisor's own calls, have what would meet the need. */
  async #makeRoom(lease: GrantedLease, need: Nanos): Promise<void> {
    const { ledger, services } = lease.run;
    const deadline = lease.run.now() + ledger.policy.maxWaitMs;
    while (lease.isOpen && !ledger.ended && lease.lendable < need) {
      await this.#recall();
      let returning = this.#root.ledger.account.inFlight[USD];
      for (const worker of this.#workers.values()) returning += worker.returning;
      if (lease.lendable >= need || lease.lendable + returning < need || lease.run.now() > deadline) return;
      await new Promise<void>((resolve) => services.clock.at(lease.run.now() + AGAIN_MS, resolve));
    }
  }

  /** Through admission, so that this run's own supervisor or pool is drawn on first. */
  async #grant(lease: GrantedLease, { need, want }: { need: Nanos; want: Nanos }): Promise<Nanos> {
    const { run, kind } = lease;
    let granted = 0;
    const withKept = (usd: Nanos) => usdAmount(usd + (run.ledger.kept?.[USD] ?? 0));
    const ask = () => {
      granted = grantFor({ need, want, spare: 0 }, lease.lendable, 0);
      lease.resize(granted);
      return { type: "admit" as const };
    };
    await admit({ run, kind, demand: () => ({ need: withKept(need), want: withKept(want) }), ask });
    return granted;
  }

  /** Asks workers to give back what they can spare. A busy one keeps an even share, so that a runaway cannot starve it. */
  #recall(): Promise<void> {
    if (this.#recalling) return this.#recalling;
    const { clock } = this.#root.services;
    const leases = [...this.#workers.keys()];
    const share = Math.floor(leases.reduce((sum, { usd }) => sum + usd, 0) / leases.length) || 0;
    const answers = [...this.#workers.values()].map(
      (worker) =>
        worker.line &&
        new Promise<void>((resolve) => {
          worker.answered = resolve;
          worker.line?.send({ type: "recall", share });
          clock.at(clock.now() + ANSWER_MS, resolve, { keepAlive: false });
        }),
    );
    this.#recalling = Promise.all(answers).then(() => {
      this.#recalling = undefined;
      this.#recalledAt = clock.now();
      this.onSettle?.();
    });
    return this.#recalling;
  }
}
