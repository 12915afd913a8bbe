import type { Account, Demand, Wait } from "../../core/index.ts";
import type { Run } from "./run.ts";

/** Money that is kept outside this process, and is drawn in the background to make room for a step. */
export interface FundingSource {
  /** Starts a draw if the step would be short, and says what to wait on. */
  cover(demand: Demand, contenders: number): Wait | undefined;
}

/** The sources of an outermost run that are not among its accounts, such as money it has put out for workers. */
export class ExtraFunding {
  readonly sources = new Set<FundingSource>();
}

const isSource = (account: Account): account is Account & FundingSource => "cover" in account;

/** What can be drawn on to make room for a run's step of this kind. */
export const fundingOf = ({ root, ledger }: Run, kind: string): FundingSource[] => [
  ...root.feature(ExtraFunding).sources,
  ...ledger.accountsFor({ kind }).filter(isSource),
];
