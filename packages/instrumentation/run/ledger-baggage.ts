import { ATTR, type Ledger } from "../../core/index.ts";
import type { RunLabels } from "./identity.ts";
import { remainingOn, type Spent } from "./result.ts";

interface Shown {
  id: string;
  labels: RunLabels;
  ledger: Ledger;
  spent: Spent;
}

/** The live ledger as baggage entries. They are for reading: only a lease lets another process spend. */
export function ledgerEntries(run: Shown, now: number): Record<string, string> {
  const left = remainingOn(run.ledger, now);
  const entries: Record<string, string> = {
    [ATTR.runId]: run.id,
    [ATTR.taskClass]: run.labels.taskClass,
    "runledger.spent.usd": String(run.spent.usd),
  };
  const figures = { usd: left.usd, tokens: left.tokens, tool_calls: left.toolCalls, ms: Math.floor(left.ms) };
  for (const [name, figure] of Object.entries(figures)) {
    if (figure !== Infinity) entries[`runledger.remaining.${name}`] = String(figure);
  }
  return entries;
}
