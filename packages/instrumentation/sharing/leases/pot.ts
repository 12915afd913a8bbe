import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Account,
  type Demand,
  Hold,
  type Nanos,
  type Receipt,
  USD,
  usdAmount,
  type Wait,
} from "../../../core/index.ts";
import { type Pool, THIS_SERVER } from "../../../pool/index.ts";
import { ExtraFunding, type FundingSource } from "../../run/funding.ts";
import type { Run } from "../../run/run.ts";
import type { CounterKey } from "../pools/pool-accounts.ts";
import { leaseStep } from "./lease-step.ts";

const KEEP_MS = 24 * 3_600_000;
/** After finding the pot empty, the supervisor leaves it alone for this long. */
const EMPTY_MS = 250;
/** A worker's last write to the pot may come after its receipt. The supervisor waits this long for it. */
const LAST_WRITE_MS = 1000;
const POLL_MS = 10;
const SUPERVISOR = "supervisor";

export const potNamed = (id: string): CounterKey => ({ key: `pot:${id}`, keepMs: KEEP_MS });

/**
 * A supervisor's money on Redis, where workers at any depth draw on it as they go. It is one hold in the
 * supervisor's ledger, and closes when its last lease has ended.
 */
export class Pot implements FundingSource {
  readonly id = randomUUID();
  readonly run: Run;
  readonly kind: string;
  /** Resolves when workers can draw on it; to false if Redis could not be reached. */
  readonly opened: Promise<boolean>;
  readonly #pool: Pool;
  readonly #hold: Hold;
  /** The supervisor's tightest account, on which its own steps wait. */
  readonly #account: Account;
  #leases = 0;
  #allCameBack = true;
  /** What the receipts say was drawn. */
  #reported: Nanos = 0;
  /** What the supervisor took back for its own steps, less what it returned for its workers. */
  #takenBack: Nanos = 0;
  /** Requests to the pot go one at a time. */
  #queue: Promise<unknown>;
  #busy = 0;
  #emptyUntil = 0;

  constructor(run: Run, kind: string, pool: Pool, accounts: readonly Account[], amount: Nanos) {
    this.run = run;
    this.kind = kind;
    this.#pool = pool;
    this.#hold = new Hold(accounts, usdAmount(amount), false);
    this.#account = accounts.reduce((a, b) => (b.room(USD) < a.room(USD) ? b : a));
    const fields = { limit: String(amount), drawn: "0", server: THIS_SERVER };
    this.opened = pool.send({ type: "write", ...potNamed(this.id), fields }).then(
      () => true,
      () => false,
    );
    this.#queue = this.opened;
    run.root.feature(ExtraFunding).sources.add(this);
  }

  get isOpen(): boolean {
    return this.#leases > 0;
  }

  join(): void {
    this.#leases++;
  }

  /** One of its leases has ended. The caller books what the receipt says was spent, or is still held. */
  leave(receipt: Receipt | undefined): void {
    const used = receipt ? receipt.spent[USD] + (receipt.unconfirmed?.[USD] ?? 0) : 0;
    if (!receipt) this.#allCameBack = false;
    else {
      this.#hold.reduce(usdAmount(Math.min(used, this.#hold.amount[USD])));
      this.#reported += receipt.drawn;
      this.#takenBack -= receipt.drawn - used;
    }
    if (--this.#leases === 0) this.run.settlesWith(this.#enqueue(() => this.#close()));
    else if (receipt && receipt.drawn !== used) void this.#enqueue(() => this.#takeBack(0));
  }

  /** The run is ending and cannot wait for Redis, so a lost lease may have drawn all that is left. */
  abandon(): void {
    this.#book(this.#allCameBack ? 0 : this.#hold.amount[USD]);
  }

  /** The supervisor's own steps take back from the pot what they are short of. */
  cover({ need }: Demand, contenders: number): Wait | undefined {
    const account = this.#account;
    // Some of the room may be kept back from this step, so it asks for twice its need.
    const short = need[USD] * (contenders + 1) - account.room(USD);
    if (short > 0 && this.isOpen && this.#busy === 0 && this.run.now() >= this.#emptyUntil)
      void this.#enqueue(() => this.#takeBack(short));
    return this.#busy > 0 && (short > 0 || !this.isOpen) ? { type: "wait", account } : undefined;
  }

  async #takeBack(need: Nanos): Promise<void> {
    const own = {
      holder: SUPERVISOR,
      part: this.#takenBack,
      unspent: 0,
      returning: 0,
      now: Date.now(),
      until: 0,
    };
    const { granted, returning } = await this.#pool
      .send({
        type: "draw",
        ...potNamed(this.id),
        ...own,
        limit: undefined,
        need: Math.ceil(need),
        want: 0,
        spare: 0,
      })
      .catch(() => ({ granted: 0, returning: 0 }));
    this.#takenBack += granted;
    this.#hold.reduce(usdAmount(Math.min(granted, this.#hold.amount[USD])));
    if (granted === 0 && need > 0 && returning > 0) await sleep(EMPTY_MS);
    else if (granted < need) this.#emptyUntil = this.run.now() + EMPTY_MS;
  }

  async #close(): Promise<void> {
    if (!(await this.opened)) return this.#book(0);
    const deadline = this.run.now() + LAST_WRITE_MS;
    while (this.#allCameBack && this.run.now() < deadline && (await this.#unreported(false)))
      await sleep(POLL_MS);
    const lost = await this.#unreported(true);
    if (lost === undefined) this.abandon();
    else this.#book(lost);
  }

  /** What workers have drawn and no receipt tells of; undefined if the pool has lost the pot. */
  async #unreported(remove: boolean): Promise<Nanos | undefined> {
    const pot = await this.#pool
      .send({ type: "read", key: potNamed(this.id).key, remove })
      .catch(() => undefined);
    if (pot?.limit === undefined) return undefined;
    return Math.max(0, Number(pot.drawn) - Number(pot[`holder:${SUPERVISOR}`] ?? 0) - this.#reported);
  }

  /** Ends the hold. `lost` was drawn by workers whose receipts never came, and counts as spent. */
  #book(lost: Nanos): void {
    const { run, kind } = this;
    if (!run.root.feature(ExtraFunding).sources.delete(this)) return;
    this.#hold.settle(usdAmount(lost));
    if (lost > 0)
      leaseStep(run, "pool", kind, run.context).end({ cost: lost, basis: "estimated", error: "unsettled" });
  }

  #enqueue(work: () => Promise<void>): Promise<unknown> {
    this.#busy++;
    this.#queue = this.#queue.then(work).finally(() => {
      this.#busy--;
      this.#account.onSettle?.();
    });
    return this.#queue;
  }
}
