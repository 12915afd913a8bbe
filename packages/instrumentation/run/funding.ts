import { Account, type Demand, limitOn, type Refusal, USD, type Wait } from "../../core/index.ts";
import type { Run } from "./run.ts";

/** Money that is kept outside this process, and is drawn in the background to make room for a step. */
export interface FundingSource {
  /** Set while the ledger decides on a step, which may then count on nothing but what has been drawn. */
  admitting?: boolean;
  /**
   * Starts a draw if the step would be short, and says what to wait on.
   *
   * @param patienceMs How long the step waits for other processes while nothing changes.
   */
  cover(demand: Demand, contenders: number, patienceMs: number): Wait | undefined;
  /** Hears of each refusal of a step that it was asked to cover. */
  refused?(refusal: Refusal): void;
}

/** An outermost run's sources besides its accounts, such as money that it can take back from its workers. */
export class ExtraFunding {
  readonly sources = new Set<FundingSource>();
}

/** Limits nothing, but makes steps wait for an answer that they must not start without. */
export class Pending extends Account implements FundingSource {
  #waiting = true;

  constructor(answer: Promise<unknown>) {
    super({ role: "pool", limit: limitOn(USD, Infinity) });
    const done = () => {
      this.#waiting = false;
      this.onSettle?.();
    };
    answer.then(done, done);
  }

  cover(): Wait | undefined {
    return this.#waiting ? { type: "wait", account: this } : undefined;
  }
}

const isSource = (account: Account): account is Account & FundingSource => "cover" in account;

/** What can be drawn on to make room for a run's step of this kind. */
export const fundingOf = ({ root, ledger }: Run, kind: string): FundingSource[] => [
  ...(root.featureIfUsed(ExtraFunding)?.sources ?? []),
  ...ledger.accountsFor({ kind }).filter(isSource),
];
