// Leases and receipts are written as `name:value|name:value`, which fits a header or a baggage member.
import { type Amount, amountOf, CEILING_NAMES, DIMENSIONS, USD } from "../ledger/amount.ts";
import { type Nanos, toNanos, toUsd } from "../money.ts";

/** Several times the longest that we write. */
const MAX_LENGTH = 2048;
/** A million dollars in nanos, so that sums stay exact. */
const MAX_FIGURE = 1e15;

type Fields = Record<string, string | number | undefined>;

export const writeFields = (fields: Fields): string =>
  Object.entries(fields)
    .flatMap(([name, value]) => (value === undefined || value === Infinity ? [] : `${name}:${value}`))
    .join("|");

export const usdText = (nanos: Nanos) =>
  nanos === Infinity
    ? undefined
    : toUsd(nanos)
        .toFixed(9)
        .replace(/\.?0+$/, "");

export const amountFields = (amount: Readonly<Amount>, leaveOut: number, prefix = ""): Fields =>
  Object.fromEntries(
    DIMENSIONS.filter((each) => each === USD || amount[each] !== leaveOut).map((each) => [
      prefix + CEILING_NAMES[each],
      each === USD ? usdText(amount[each]) : amount[each],
    ]),
  );

/** Reads fields, and remembers whether any was not as it should be. */
export class FieldReader {
  valid: boolean;
  readonly #fields = new Map<string, string>();

  constructor(text: string) {
    const parts = text.length <= MAX_LENGTH ? text.trim().split("|") : [];
    for (const part of parts) this.#fields.set(...(part.split(":", 2) as [string, string]));
    this.valid =
      this.#fields.get("v") === "1" &&
      this.#fields.size === parts.length &&
      parts.every((part) => /^[\w.]+:[\w.-]+$/.test(part));
  }

  has(name: string): boolean {
    return this.#fields.has(name);
  }

  text(name: string, pattern: RegExp): string {
    const value = this.#fields.get(name) ?? "";
    this.valid &&= pattern.test(value);
    return value;
  }

  count(name: string, absent: number): number {
    return this.has(name) ? this.#bounded(Number(this.text(name, /^\d+$/))) : absent;
  }

  usd(name: string, absent: number): Nanos {
    return this.has(name) ? this.#bounded(toNanos(Number(this.text(name, /^\d+(\.\d+)?(e-\d+)?$/)))) : absent;
  }

  amount(absent: number, prefix = ""): Amount {
    return amountOf((each) => {
      const name = prefix + CEILING_NAMES[each];
      return each === USD ? this.usd(name, absent) : this.count(name, absent);
    });
  }

  #bounded(figure: number): number {
    this.valid &&= figure <= MAX_FIGURE;
    return figure;
  }
}

export const SPAN_ID = /^[0-9a-f]{16}$/;
