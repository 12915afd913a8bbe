import type { Boundary, Spent, TrajectoryStep } from "./result.ts";

/**
 * What a refusal says of its run.
 *
 * @example
 * if (isBudgetError(error)) console.log(error.exceeded, error.spent.usd, error.partial);
 */
export interface BudgetFacts {
  /** The ceiling's name, such as `usd`, `tokens.output`, `toolCalls` or `wallClock`. */
  readonly exceeded: string;
  /** For a refusal by a limit: when it starts afresh, in ISO 8601. */
  readonly resetsAt?: string | undefined;
  readonly runId: string;
  readonly taskClass: string;
  /** What made these calls one run. */
  readonly boundary: Boundary;
  readonly spent: Spent;
  /** The steps up to the refusal, with running cost. */
  readonly trajectory: TrajectoryStep[];
  /** What `run.setPartial` was last given, else the last text that a model wrote. */
  readonly partial: unknown;
}

const FACTS = [
  "exceeded",
  "resetsAt",
  "runId",
  "taskClass",
  "boundary",
  "spent",
  "trajectory",
  "partial",
] as const;

const BRAND = Symbol.for("runledger.BudgetExceededError");

/**
 * A step was refused, or cut off at the deadline. SDKs and frameworks may wrap it, and `isBudgetError` finds it
 * there too.
 *
 * @example
 * await search(query).catch((error) => {
 *   if (!(error instanceof BudgetExceededError)) throw error;
 *   console.log(`Refused by ${error.exceeded}`);
 * });
 */
export class BudgetExceededError extends Error implements BudgetFacts {
  override readonly name = "BudgetExceededError";
  readonly code = "budget_exceeded";
  /** SDKs and frameworks do not retry a 402. */
  readonly status = 402;
  readonly exceeded: string;
  declare readonly resetsAt?: string | undefined;
  readonly runId: string;
  readonly taskClass: string;
  readonly boundary: Boundary;
  readonly spent: Spent;
  readonly #facts: BudgetFacts;

  constructor(message: string, facts: BudgetFacts) {
    super(message);
    this.exceeded = facts.exceeded;
    if (facts.resetsAt) this.resetsAt = facts.resetsAt;
    this.runId = facts.runId;
    this.taskClass = facts.taskClass;
    this.boundary = facts.boundary;
    this.spent = facts.spent;
    this.#facts = facts;
  }

  /** Also true of an error that another copy of the package made. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return BRAND in Object(value);
  }

  get [BRAND](): true {
    return true;
  }

  // Getters, so that a logged error holds neither hundreds of steps nor a model's text.
  get trajectory(): TrajectoryStep[] {
    return this.#facts.trajectory;
  }

  get partial(): unknown {
    return this.#facts.partial;
  }

  /** The same refusal, for a caller that has a partial answer of its own. */
  withPartial(partial: unknown): BudgetExceededError {
    const facts = Object.create(this.#facts, { partial: { value: partial } });
    return new BudgetExceededError(this.message, facts);
  }
}

const MAX_WRAPPING = 8;

/** The refusal that an error is, or that an SDK or framework has wrapped in it. */
export function budgetErrorIn(error: unknown, depth = 0): BudgetExceededError | undefined {
  if (error instanceof BudgetExceededError) return error;
  if (typeof error !== "object" || error === null || depth === MAX_WRAPPING) return undefined;
  const { cause, error: inner, lastError, errors } = error as Record<string, unknown>;
  for (const each of [cause, inner, lastError, ...(Array.isArray(errors) ? errors : [])]) {
    const found = budgetErrorIn(each, depth + 1);
    if (found) return found;
  }
  return undefined;
}

/**
 * Whether an error is a refusal, also when an SDK or framework has wrapped it. A wrapper is given the
 * refusal's facts, so that they can be read in the same way.
 *
 * @example
 * try {
 *   await agent(question);
 * } catch (error) {
 *   if (!isBudgetError(error)) throw error;
 *   console.log(`Stopped by ${error.exceeded} after $${error.spent.usd}`);
 * }
 */
export function isBudgetError(error: unknown): error is Error & BudgetFacts {
  const refusal = budgetErrorIn(error);
  if (refusal && refusal !== error) {
    for (const fact of FACTS) {
      if (fact in (error as object)) continue;
      Reflect.defineProperty(error as object, fact, { get: () => refusal[fact], configurable: true });
    }
  }
  return refusal !== undefined;
}
