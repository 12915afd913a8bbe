import type { OutgoingHttpHeaders } from "node:http";
import { type Run, remainingOn } from "../../instrumentation/internal.ts";

/** A run's id, what it has spent, and what is left under each ceiling that it has. */
export function figuresOf(run: Run): OutgoingHttpHeaders {
  const { spent } = run;
  const { usd, tokens, toolCalls, ms } = remainingOn(run.ledger, run.now());
  const headers: OutgoingHttpHeaders = {
    "x-runledger-run-id": run.id,
    "x-runledger-spent-usd": asDecimal(spent.usd),
    "x-runledger-spent-tokens": spent.tokens,
  };
  for (const [name, left] of Object.entries({ usd, tokens, "tool-calls": toolCalls, ms: Math.floor(ms) })) {
    if (left !== Infinity) headers[`x-runledger-remaining-${name}`] = asDecimal(left);
  }
  return headers;
}

/** Never as `1e-7`. */
const asDecimal = (value: number): string => value.toFixed(9).replace(/\.?0+$/, "");
