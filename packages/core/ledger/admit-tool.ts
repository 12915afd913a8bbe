import { type Amount, NOTHING, RETRIES, toolAmount } from "./amount.ts";
import { type Admitted, decide } from "./decide.ts";
import { earliestDeadline, fit } from "./fit.ts";
import { Hold } from "./hold.ts";
import { type Pressure, pressureOn, refusedByRung, rungAgainst } from "./ladder.ts";
import { type Ledger, type Place, type StepBudget, VERIFICATION } from "./ledger.ts";
import { overCeiling, pastDeadline, type Refusal, type Wait } from "./refusal.ts";

/** What admission needs to know of a tool call. */
export interface ToolUse {
  name: string;
  /** Beats the policy's price. */
  price?: number | undefined;
  /** As observed. A latency in the policy beats it. */
  latencyMs?: number | undefined;
  retry?: boolean | undefined;
  /**
   * The call cannot be refused alone, only with the whole reply that asks for it. So nothing but a
   * ceiling refuses it: not the ladder, and not the room kept back.
   */
  inReply?: boolean | undefined;
}

export interface Moment {
  now: number;
  /** False when the step cannot wait, or has waited long enough. */
  mayWait: boolean;
}

export interface Held extends Admitted {
  hold: Hold;
}

/** The kind of a tool call: that of the step around it, else the policy's for the tool. */
export const toolKind = (ledger: Ledger, name: string, around: string | undefined): string =>
  around ?? ledger.policy.tools.get(name)?.kind ?? "tool";

export const toolUseAmount = (ledger: Ledger, use: ToolUse): Amount =>
  toolAmount(use.price ?? ledger.policy.tools.get(use.name)?.price ?? 0, use.retry ? 1 : 0);

export function admitTool(ledger: Ledger, place: Place, use: ToolUse, moment: Moment): Held | Wait | Refusal {
  const accounts = ledger.accountsFor(place, use.name);
  const plan = decide({ ledger, place, accounts }, moment.now, (budget, ladder) =>
    planTool(budget, use, moment, ladder ? pressureOn(ledger, moment.now) : undefined),
  );
  if (plan.type !== "admit") return plan;
  return Object.assign(plan, { hold: new Hold(accounts, toolUseAmount(ledger, use), false) });
}

/** Books a tool call that has already run, whether or not it fits. */
export function bookTool(ledger: Ledger, place: Place, use: ToolUse): Hold {
  return new Hold(ledger.accountsFor(place, use.name), toolUseAmount(ledger, use), false);
}

export function planTool(
  budget: StepBudget,
  use: ToolUse,
  moment: Moment,
  pressure: Pressure | undefined,
): Admitted | Wait | Refusal {
  const { ledger, place } = budget;
  const amount = toolUseAmount(ledger, use);
  if (use.inReply) return planAmount(budget, amount, undefined, 0, moment);
  const rung = pressure && rungAgainst(ledger, place, pressure, use);
  if (rung) return refusedByRung(rung, pressure);
  const latencyMs = ledger.policy.tools.get(use.name)?.latencyMs ?? use.latencyMs ?? 0;
  return planAmount(budget, amount, place.kind === VERIFICATION ? undefined : ledger.kept, latencyMs, moment);
}

export function planAmount(
  budget: StepBudget,
  amount: Amount,
  kept: Readonly<Amount> | undefined,
  neededMs: number,
  { now, mayWait }: Moment,
): Admitted | Wait | Refusal {
  const timed = earliestDeadline(budget.accounts);
  if (timed && neededMs >= timed.timeLeft(now)) return pastDeadline(timed, now, neededMs);
  const worst = { base: amount, perToken: NOTHING };
  const shortfall = (settled: boolean) => {
    const alone = fit(budget, worst, { settled });
    if (alone.tokens < 0 || !kept) return alone;
    // The answer is of another kind, so a partition need not keep room for it.
    const accounts = budget.accounts.filter((account) => account.role !== "share");
    return fit({ ...budget, accounts }, worst, { settled, kept });
  };
  const short = shortfall(false);
  if (!short.account) return { type: "admit", rungs: [] };
  if (mayWait && !shortfall(true).account) return { type: "wait", account: short.account };
  const severity = short.dimension === RETRIES ? "skips" : "blocks";
  return overCeiling(short.account, short.dimension, amount[short.dimension], severity);
}
