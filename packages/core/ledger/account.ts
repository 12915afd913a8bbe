import { type Amount, CEILING_NAMES, DIMENSIONS, type Dimension, nothing } from "./amount.ts";
import type { Refusal } from "./refusal-type.ts";
import type { WallClock } from "./wall-clock.ts";

/**
 * - `run`: a run's own ceilings.
 * - `open`: what a run with a reserved tail may spend on anything but verification.
 * - `share`: a partition, a decaying kind, one of its rounds, or one tool's calls.
 * - `award`: what a supervisor has given a worker, who may bid for more.
 * - `pool`: a ceiling that several runs draw on, such as those with one `id`.
 * - `limit`: a limit across runs. It goes by what is charged, and keeps no hold for usage that never came.
 */
export type AccountRole = "run" | "open" | "share" | "award" | "pool" | "limit";

export interface AccountOptions {
  role: AccountRole;
  /** A pool may raise its limit later, on the dimensions that have one. */
  limit: Amount;
  /** The ceiling's name in a refusal. Without it, the dimension names the ceiling. */
  name?: string | undefined;
  /** One round of a decaying kind. */
  isRound?: boolean | undefined;
  /** On `clock`, if there is one. */
  deadline?: number | undefined;
  clock?: WallClock | undefined;
  /** False in shadow mode. */
  enforced?: boolean | undefined;
}

/** One set of ceilings and what stands against it. A step is charged to several accounts at once. */
export class Account {
  readonly role: AccountRole;
  readonly limit: Amount;
  readonly isRound: boolean;
  readonly enforced: boolean;
  /** The dimensions that have a ceiling. */
  readonly limited: readonly Dimension[];
  readonly spent = nothing();
  /** Held by model calls, which always settle, so a step may wait for them. */
  readonly inFlight = nothing();
  /**
   * Held by tools, leases and unconfirmed charges. Nothing waits for these: they may be waiting for the step,
   * or stay for good.
   */
  readonly lent = nothing();
  /** The part of `lent` that providers may bill beyond the estimates in `spent`. */
  readonly unconfirmed = nothing();
  openHolds = 0;
  /** Calls in flight to which the provider adds input that their requests do not show. */
  unseenCalls = 0;
  /** Called after a hold on this account has settled. */
  onSettle: (() => void) | undefined;
  /** Workers' awards. What is left of each is promised to its worker, and no other step may use it. */
  awards: Set<Account> | undefined;
  readonly #name: string | undefined;
  readonly #deadline: number;
  readonly #clock: WallClock | undefined;

  constructor({
    role,
    limit,
    name,
    isRound = false,
    deadline = Infinity,
    clock,
    enforced = true,
  }: AccountOptions) {
    this.role = role;
    this.limit = limit;
    this.isRound = isRound;
    this.#deadline = deadline;
    this.#clock = clock;
    this.enforced = enforced;
    this.limited = DIMENSIONS.filter((dimension) => limit[dimension] !== Infinity);
    this.#name = name;
  }

  /** When its time is up, unless its clock is suspended before then. */
  get deadline(): number {
    return this.#deadline + (this.#clock?.delayMs ?? 0);
  }

  /** Negative past the deadline. */
  timeLeft(now: number): number {
    return this.#deadline - (this.#clock?.read(now) ?? now);
  }

  /** What is left now. Negative after an overrun. */
  room(dimension: Dimension): number {
    return this.roomOnceSettled(dimension) - this.inFlight[dimension];
  }

  /** The most that can be left when the model calls in flight have settled. */
  roomOnceSettled(dimension: Dimension): number {
    return this.limit[dimension] - this.spent[dimension] - this.lent[dimension];
  }

  /** Whether more can probably be drawn into it. */
  get refills(): boolean {
    return false;
  }

  /** Whether its limit is only what has been drawn so far from a pool elsewhere, and not what is left. */
  get isDrawn(): boolean {
    return this.refuse !== undefined;
  }

  /** An account that draws on a pool writes its own refusals, since only it knows why it has no more. */
  refuse?(severity: Refusal["severity"], needed: string): Refusal;

  ceilingName(dimension: Dimension): string {
    return this.#name ?? CEILING_NAMES[dimension];
  }
}
