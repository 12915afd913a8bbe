import { formatCount } from "../figures.ts";
import { formatUsd } from "../money.ts";
import type { Account } from "./account.ts";
import { type Dimension, USD } from "./amount.ts";
import type { Refusal, Severity } from "./refusal-type.ts";

export type { Refusal };

/** The step may fit once the model calls in flight on this account have settled. */
export interface Wait {
  type: "wait";
  account: Account;
}

export const refusal = (severity: Severity, ceiling: string, cause: string): Refusal => ({
  type: "refuse",
  severity,
  ceiling,
  cause,
});

/** Only a run's own ceilings and its pools can end it: other accounts leave something to other steps. */
function severityOn(account: Account, most: Severity): Severity {
  if (account.role === "share") return "skips";
  return (account.role === "open" || account.role === "award") && most === "ends" ? "blocks" : most;
}

export function overCeiling(account: Account, dimension: Dimension, needed: number, most: Severity): Refusal {
  const show = dimension === USD ? formatUsd : formatCount;
  const ceiling = account.ceilingName(dimension);
  if (account.refuse) return account.refuse(severityOn(account, most), show(needed));
  const limit = account.limit[dimension];
  const spent = account.spent[dimension];
  const held = account.inFlight[dimension] + account.lent[dimension];
  const unconfirmed = account.unconfirmed[dimension];
  const fitsAlone = needed <= account.room(dimension);
  return refusal(
    severityOn(account, most),
    ceiling,
    `it needs room for ${show(needed)} under the ${ceiling} ceiling of ${show(limit)}` +
      `${account.role === "open" ? " (the rest is reserved for verification)" : ""}, ` +
      `of which ${show(spent)} is spent${held > 0 ? ` and ${show(held)} is held` : ""}` +
      `${unconfirmed > 0 ? ` (${show(unconfirmed)} of it in case estimated calls are billed more)` : ""}` +
      `${fitsAlone ? ", and the rest is kept back for a final answer or awarded to workers" : ""}`,
  );
}

/** Refuses a step that cannot finish by the account's deadline. */
export function pastDeadline(account: Account, now: number, neededMs: number): Refusal {
  const left = Math.round(account.timeLeft(now));
  const reserved = account.role === "open" ? " (the rest is reserved for verification)" : "";
  return left > 0 && neededMs > 0
    ? refusal("blocks", "wallClock", `it needs ${Math.round(neededMs)} ms and ${left} ms are left${reserved}`)
    : refusal(severityOn(account, "ends"), "wallClock", `the wallClock ceiling is reached${reserved}`);
}
