import { type Amount, amountOf, NOTHING } from "../ledger/amount.ts";
import type { Nanos } from "../money.ts";

import { amountFields, FieldReader, SPAN_ID, usdText, writeFields } from "./fields.ts";

/** The response header or trailer that carries a receipt. */
export const RECEIPT_KEY = "runledger-receipt";

export const RECEIPT_COUNTS = [
  "modelCalls",
  "reflections",
  "refusals",
  "unpricedCalls",
  "unpricedTokens",
] as const;

/** What a worker did with its lease. */
export interface Receipt extends Record<(typeof RECEIPT_COUNTS)[number], number> {
  id: string;
  spent: Amount;
  /** What providers may still bill beyond that. It stays held at the supervisor. */
  unconfirmed?: Amount | undefined;
  /** The part of the money spent that is an estimate. */
  estimated: Nanos;
  /** The money drawn from the lease's pool, spent or not. */
  drawn: Nanos;
  /** The worker, or one of its own workers, ran out. Its field is `exhausted:1`. */
  exhausted: boolean;
}

/** Before the name of a receipt's figure: the part of it that is only held. */
const HELD = "held.";

/** Each figure includes what is only held, so that a reader which does not tell the two apart errs on the safe side. */
export function writeReceipt(receipt: Receipt): string {
  const { id, spent, unconfirmed = NOTHING, estimated, drawn, exhausted } = receipt;
  return writeFields({
    v: 1,
    id,
    ...amountFields(
      amountOf((each) => spent[each] + unconfirmed[each]),
      0,
    ),
    ...(unconfirmed.some(Boolean) && amountFields(unconfirmed, 0, HELD)),
    ...Object.fromEntries(RECEIPT_COUNTS.map((name) => [name, receipt[name] || undefined])),
    estimated: estimated ? usdText(estimated) : undefined,
    drawn: drawn ? usdText(drawn) : undefined,
    exhausted: exhausted ? 1 : undefined,
  });
}

/** Only `v`, `id` and `usd` are required. Any other figure is 0 if it is absent. */
export function readReceipt(text: string): Receipt | undefined {
  const fields = new FieldReader(text);
  const [used, unconfirmed] = [fields.amount(0), fields.amount(0, HELD)];
  const receipt = {
    id: fields.text("id", SPAN_ID),
    spent: amountOf((each) => used[each] - unconfirmed[each]),
    unconfirmed,
    estimated: fields.usd("estimated", 0),
    drawn: fields.usd("drawn", 0),
    exhausted: fields.count("exhausted", 0) === 1,
    ...Object.fromEntries(RECEIPT_COUNTS.map((name) => [name, fields.count(name, 0)])),
  } as Receipt;
  return fields.valid && fields.has("usd") && receipt.spent.every((figure) => figure >= 0)
    ? receipt
    : undefined;
}
