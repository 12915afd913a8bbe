import type { OutgoingHttpHeaders } from "node:http";
import { type Run, remainingOn } from "../../instrumentation/internal.ts";

/** A run's id, what it has spent, and what is left under each ceiling that it has. */
export function budgetHeaders(run: Run): OutgoingHttpHeaders {
  const { spent } = run;
  const { usd, tokens, toolCalls, ms } = remainingOn(run.ledger, run.now());
  const headers: OutgoingHttpHeaders = {
    "x-runledger-run-id": run.id,
    "x-runledger-spent-usd": asDecimal(spent.usd),
    "x-runledger-spent-tokens": spent.tokens,
  };
  if (usd !== Infinity) headers["x-runledger-remaining-usd"] = asDecimal(usd);
  if (tokens !== Infinity) headers["x-runledger-remaining-tokens"] = tokens;
  if (toolCalls !== Infinity) headers["x-runledger-remaining-tool-calls"] = toolCalls;
  if (ms !== Infinity) headers["x-runledger-remaining-ms"] = Math.floor(ms);
  return headers;
}

/** Never as `1e-7`. */
const asDecimal = (usd: number): string => usd.toFixed(9).replace(/\.?0+$/, "");
