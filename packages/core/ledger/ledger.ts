import type { Nanos } from "../money.ts";
import type { ClassPolicy } from "../policy/resolved.ts";
import { Account, type AccountOptions } from "./account.ts";
import { type Amount, amountOf, limitOf, limitOn, shareOf, TOOL_CALLS, USD } from "./amount.ts";
import { CallHistory } from "./call-history.ts";
import { Outcome, type Reason } from "./outcome.ts";
import type { Refusal } from "./refusal.ts";
import { WallClock } from "./wall-clock.ts";

/** The kind of a model call that nothing else names. */
export const GENERATION = "generation";
export const VERIFICATION = "verification";
export const SYNTHESIS = "synthesis";
export const REFLECTION = "reflection";

/** More than any run needs, and little enough for sums to stay exact. */
export const PLENTY: Nanos = 1e14;

/** Where in a run a step is taken. */
export interface Place {
  kind: string;
  /**
   * Steps that pass the same object are one round of a decaying kind. Without it, steps that overlap
   * in time are one round.
   */
  round?: object | undefined;
  /** One of several parallel branches, whose results a later step joins. It cannot end the run. */
  branch?: boolean | undefined;
  /** Work that the run can do without. It never uses the room kept back, and refusing it harms nothing. */
  optional?: boolean | undefined;
}

/** The budget as one step sees it: its run, its place there, and the accounts that it must fit. */
export interface StepBudget {
  ledger: Ledger;
  place: Place;
  accounts: readonly Account[];
}

export interface LedgerOptions {
  policy: ClassPolicy;
  /** Milliseconds on any clock that does not go back. Every later `now` is on the same clock. */
  now: number;
  parent?: Ledger | undefined;
  /** Asked at each step, since a window turns and a tenant may be learnt late. */
  pools?: (() => readonly Account[]) | undefined;
}

/** One run's accounts. `admitModel` and `admitTool` charge steps to them. */
export class Ledger {
  readonly policy: ClassPolicy;
  readonly parent: Ledger | undefined;
  readonly startedAt: number;
  readonly clock: WallClock;
  readonly enforced: boolean;
  /** The run's ceilings, and everything that it and its child runs have spent. */
  readonly account: Account;
  /** Where steps other than verification run out: `account` itself unless there is a reserved tail. */
  readonly open: Account;
  readonly outcome: Outcome;
  readonly history = new CallHistory();
  /** What the final answer needs, as the run's latest model call worked it out. */
  kept: Readonly<Amount> | undefined;
  /** Whether a loop that outgrew its decaying kind has had its answer from the rest of the budget. */
  answeredAfterDecay = false;
  /** Whether it would rather wait for more money than take the ladder. */
  asks: boolean;
  /** Whether its parent's `usd` ceiling stands in for its own. */
  defersCeiling = false;
  readonly #pools: LedgerOptions["pools"];
  /** The accounts of a kind that has no partition and is not verification. */
  readonly #usual: readonly Account[];
  #shares: Map<string, Account> | undefined;
  #prices: Map<string, Nanos> | undefined;
  /** The rounds of each decaying kind. */
  #rounds: Map<string, WeakMap<object, Account>> | undefined;

  constructor({ policy, now, parent, pools }: LedgerOptions) {
    const { ceilings, reserve } = policy;
    this.policy = policy;
    this.parent = parent;
    this.startedAt = now;
    this.clock = new WallClock(now, parent?.clock);
    this.enforced = policy.mode === "enforce";
    this.asks = this.enforced && policy.atCeiling === "ask";
    this.outcome = new Outcome(now);
    this.#pools = pools;
    this.account = this.#newAccount({
      role: "run",
      limit: limitOf(ceilings),
      deadline: now + ceilings.wallClockMs,
    });
    this.open =
      reserve === 0
        ? this.account
        : this.#newAccount({
            role: "open",
            limit: shareOf(this.account.limit, 1 - reserve),
            deadline:
              ceilings.wallClockMs === Infinity ? Infinity : now + ceilings.wallClockMs * (1 - reserve),
          });
    this.#usual = reserve === 0 ? [this.account] : [this.account, this.open];
  }

  /** The refusal that ended this run or an enforcing ancestor. */
  get ended(): Refusal | undefined {
    return (this.enforced ? this.outcome.ended : undefined) ?? this.parent?.ended;
  }

  /** Every account that a step here is charged to, in this run and in its ancestors. */
  accountsFor(place: Place, tool?: string): readonly Account[] {
    let accounts = this.#fixedFor(place.kind);
    if (this.#pools) accounts = [...accounts, ...this.#pools()];
    const decay = this.policy.decay.get(place.kind);
    if (decay) {
      const share = this.#share(`decay.${place.kind}`, () => shareOf(this.account.limit, decay.share));
      accounts = [...accounts, share, this.#round(place, share, decay.rate)];
    }
    const maxCalls = tool === undefined ? Infinity : (this.policy.tools.get(tool)?.maxCalls ?? Infinity);
    if (maxCalls !== Infinity) {
      accounts = [...accounts, this.#share(`tools.${tool}.maxCalls`, () => limitOn(TOOL_CALLS, maxCalls))];
    }
    if (!this.parent) return accounts;
    const inherited = this.parent.accountsFor(place, tool);
    return [...accounts.filter((account) => !inherited.includes(account)), ...inherited];
  }

  /** Adds to its `usd` ceiling, and to the shares of that in proportion. */
  raise(usd: Nanos): void {
    const { reserve, partitions, decay } = this.policy;
    const add = (account: Account | undefined, share: number) => {
      if (account) account.limit[USD] += Math.trunc(usd * share);
    };
    add(this.account, 1);
    if (this.open !== this.account) add(this.open, 1 - reserve);
    // A share that is not yet made will be worked out from the raised ceiling.
    for (const [kind, share] of partitions) add(this.#shares?.get(`partitions.${kind}`), share);
    for (const [kind, { share }] of decay) add(this.#shares?.get(`decay.${kind}`), share);
  }

  /** Leaves it to the parent's `usd` ceiling alone to bound the run. */
  deferCeiling(): void {
    this.defersCeiling = true;
    this.asks = false;
    this.raise(PLENTY);
  }

  /** Remembers a price that code gave for a tool, under the name that the model calls it by. */
  notePrice(tool: string, price: Nanos): void {
    this.#prices ??= new Map();
    this.#prices.set(tool, price);
  }

  /** What the next call of a tool will probably cost; undefined if nothing has priced it. */
  expectedPrice(tool: string): Nanos | undefined {
    return this.#prices?.get(tool) ?? this.policy.tools.get(tool)?.price;
  }

  /** The ledger, this one or an ancestor, whose own ceilings the account holds. */
  ownerOf(account: Account): Ledger | undefined {
    return account === this.account || account === this.open ? this : this.parent?.ownerOf(account);
  }

  /** The account that sets the earliest enforced deadline for a step of this kind, if any does. */
  deadlineFor(kind: string): Account | undefined {
    const own = kind === VERIFICATION ? this.account : this.open;
    const inherited = this.parent?.deadlineFor(kind);
    return own.enforced && own.deadline < (inherited?.deadline ?? Infinity) ? own : inherited;
  }

  /** A step was changed, and so was the work of this run and of those above it in the same mode. */
  note(reason: Reason, now: number): void {
    this.outcome.note(reason, now);
    if (this.parent?.enforced === this.enforced) this.parent.note(reason, now);
  }

  /** A model call has answered, so this run and those above it got past the steps that were refused. */
  answered(): void {
    this.outcome.answered();
    this.parent?.answered();
  }

  /** A verification step has succeeded, for this run and those above it. */
  verify(): void {
    this.outcome.verified = true;
    this.outcome.answered();
    this.parent?.verify();
  }

  /** Records how the run ends. Steps that are still in flight settle as usual. */
  close(now: number): void {
    const { outcome, parent } = this;
    if (this.policy.reserve > 0 && !outcome.verified) outcome.note("unverified", now);
    if (!outcome.exceeded) return;
    outcome.note("exhausted", now);
    if (this.enforced || !parent?.enforced) parent?.note("child_exhausted", now);
  }

  #fixedFor(kind: string): readonly Account[] {
    const { account } = this;
    const accounts = kind === VERIFICATION ? [account] : this.#usual;
    const partition = this.policy.partitions.get(kind);
    if (partition === undefined) return accounts;
    return [...accounts, this.#share(`partitions.${kind}`, () => shareOf(account.limit, partition))];
  }

  #round({ kind, round }: Place, share: Account, rate: number): Account {
    this.#rounds ??= new Map();
    const rounds = this.#rounds.get(kind) ?? new WeakMap<object, Account>();
    this.#rounds.set(kind, rounds);
    let account = rounds.get(round ?? share);
    if (!account || (!round && account.openHolds === 0)) {
      // At least one of each, or a small count such as tool calls would round down to none.
      const limit = amountOf((each) => Math.max(1, Math.floor(share.roomOnceSettled(each) * rate + 1e-6)));
      account = this.#newAccount({ role: "share", name: `decay.${kind}`, isRound: true, limit });
      rounds.set(round ?? share, account);
    }
    return account;
  }

  #share(name: string, limit: () => Amount): Account {
    this.#shares ??= new Map();
    let account = this.#shares.get(name);
    if (!account) {
      account = this.#newAccount({ role: "share", name, limit: limit() });
      this.#shares.set(name, account);
    }
    return account;
  }

  #newAccount({ role, limit, name, isRound, deadline }: AccountOptions): Account {
    return new Account({ role, limit, name, isRound, deadline, clock: this.clock, enforced: this.enforced });
  }
}
