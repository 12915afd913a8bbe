import type { Nanos } from "../money.ts";
import type { Account } from "./account.ts";
import { planTool, toolKind } from "./admit-tool.ts";
import { TOOL_CALLS, USD } from "./amount.ts";
import { type Pressure, rungAgainst } from "./ladder.ts";
import type { Ledger, StepBudget } from "./ledger.ts";

export interface ToolOffer {
  /** The tools that would be refused if the model called them. */
  dropped: string[];
  /** Whether a ceiling, and not just the ladder, is what drops one. */
  pastCeiling: boolean;
  /** How many more calls fit, at the least. */
  callsLeft: number;
}

interface Review {
  /** The kind of the step around the model call. */
  around: string | undefined;
  now: number;
  /** Undefined when the ladder does not apply. */
  pressure: Pressure | undefined;
  /** What the model call and the answer after it need. */
  spokenFor: Nanos;
}

const isDeclared = (ledger: Ledger | undefined, name: string): boolean =>
  ledger !== undefined && (ledger.expectedPrice(name) !== undefined || isDeclared(ledger.parent, name));

/** Finds what to take off a request, so that the model does not ask for calls that cannot be had. */
export function reviewTools(
  { ledger, place }: StepBudget,
  tools: readonly string[],
  { around, now, pressure, spokenFor }: Review,
): ToolOffer {
  const offer: ToolOffer = { dropped: [], pastCeiling: false, callsLeft: Infinity };
  const callsLeft = (name: string) => {
    const at = { ...place, kind: toolKind(ledger, name, around) };
    const all = ledger.accountsFor(at, name);
    const accounts = pressure && !ledger.enforced ? all : all.filter((account) => account.enforced);
    const price = ledger.expectedPrice(name) ?? 0;
    const latencyMs = ledger.policy.tools.get(name)?.latencyMs ?? 0;
    const paidFor = (account: Account) => {
      if (price === 0) return Infinity;
      return Math.floor((account.roomOnceSettled(USD) - (account.role === "share" ? 0 : spokenFor)) / price);
    };
    // A pool that is drawn in chunks will be drawn on for the call, unless it has run dry.
    const fixed = accounts.filter((account) => !account.refills);
    const moment = { now: now + latencyMs, mayWait: true };
    const plan = planTool({ ledger, place: at, accounts: fixed }, { name, inReply: true }, moment, undefined);
    const left =
      plan.type === "refuse"
        ? 0
        : Math.min(...fixed.map((account) => Math.min(account.room(TOOL_CALLS), paidFor(account))));
    offer.pastCeiling ||= left <= 0;
    return pressure && rungAgainst(ledger, at, pressure, { name }) ? 0 : left;
  };

  // Tools that no policy names are all alike, so one review serves them.
  let plain: number | undefined;
  for (const name of tools) {
    const declared = isDeclared(ledger, name);
    if (!declared) plain ??= callsLeft(name);
    const left = declared ? callsLeft(name) : (plain as number);
    if (left <= 0) offer.dropped.push(name);
    else offer.callsLeft = Math.min(offer.callsLeft, left);
  }
  return offer;
}
