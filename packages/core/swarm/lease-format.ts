import { type Amount, amountOf, CEILING_NAMES, DIMENSIONS, NOTHING, USD } from "../ledger/amount.ts";
import { type Nanos, toNanos, toUsd } from "../money.ts";

/** What a worker may spend, and whose run it is part of. */
export interface Lease {
  /** The id of the lease's span: 16 hex digits. */
  id: string;
  traceId: string;
  sampled: boolean;
  runId: string;
  rootRunId: string;
  /** The outermost run's task class. It names that run while it is open, and picks no policy. */
  rootClass?: string | undefined;
  /** `Infinity` where the lease sets no limit. */
  limit: Amount;
  /** Time left when it was sent. */
  ms: number;
  /** Epoch milliseconds after which it must not be taken up. */
  expiresAt: number;
  /** A pool on Redis that its money is drawn from. */
  pool: string | undefined;
  /** Its supervisor will open a line, over which it can be topped up. */
  line?: boolean | undefined;
}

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
  exhausted: boolean;
}

/** The baggage member, and the response header or trailer. */
export const LEASE_KEY = "runledger.lease";
export const RECEIPT_KEY = "runledger-receipt";

/** Several times the longest that we write. */
const MAX_LENGTH = 2048;
/** A million dollars in nanos, so that sums stay exact. */
const MAX_FIGURE = 1e15;

type Fields = Record<string, string | number | undefined>;

const write = (fields: Fields): string =>
  Object.entries(fields)
    .flatMap(([name, value]) => (value === undefined || value === Infinity ? [] : `${name}:${value}`))
    .join("|");

const usdText = (nanos: Nanos) =>
  nanos === Infinity
    ? undefined
    : toUsd(nanos)
        .toFixed(9)
        .replace(/\.?0+$/, "");

const amountFields = (amount: Readonly<Amount>, leaveOut: number, prefix = ""): Fields =>
  Object.fromEntries(
    DIMENSIONS.filter((each) => each === USD || amount[each] !== leaveOut).map((each) => [
      prefix + CEILING_NAMES[each],
      each === USD ? usdText(amount[each]) : amount[each],
    ]),
  );

/** A longer name is left out, so that the lease stays well within `MAX_LENGTH`. */
const MAX_CLASS_LENGTH = 700;

/** Percent-encoding with `.` for `%`, since a field holds only letters, digits and `_.-`. */
function classText(name: string): string | undefined {
  const text = Array.from(new TextEncoder().encode(name), (byte) => {
    const character = String.fromCharCode(byte);
    return /[\w-]/.test(character) ? character : `.${byte.toString(16).padStart(2, "0")}`;
  }).join("");
  return text.length <= MAX_CLASS_LENGTH ? text : undefined;
}

const classOf = (text: string) =>
  new URLSearchParams(`class=${text.replaceAll(".", "%")}`).get("class") as string;

export function writeLease({
  id,
  traceId,
  sampled,
  runId,
  rootRunId,
  rootClass,
  limit,
  ms,
  expiresAt,
  pool,
  line,
}: Lease): string {
  const ids = { id, trace: traceId, sampled: Number(sampled), run: runId, root: rootRunId };
  return write({
    v: 1,
    ...ids,
    class: rootClass && classText(rootClass),
    ...amountFields(limit, Infinity),
    ms: Math.floor(ms),
    pool,
    line: line ? 1 : undefined,
    exp: Math.floor(expiresAt),
  });
}

/** Before the name of a receipt's figure: the part of it that is only held. */
const HELD = "held.";

/** Each figure includes what is only held, so that a reader which does not tell the two apart errs on the safe side. */
export function writeReceipt(receipt: Receipt): string {
  const { id, spent, unconfirmed = NOTHING, estimated, drawn, exhausted } = receipt;
  return write({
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

/** Reads fields, and remembers whether any was not as it should be. */
class FieldReader {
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

const SPAN_ID = /^[0-9a-f]{16}$/;

/** Undefined unless every field is in order. `exp` comes last, so a lease that was cut short has none. */
export function readLease(text: string): Lease | undefined {
  const fields = new FieldReader(text);
  const lease = {
    id: fields.text("id", SPAN_ID),
    traceId: fields.text("trace", /^[0-9a-f]{32}$/),
    sampled: fields.count("sampled", 1) === 1,
    runId: fields.text("run", SPAN_ID),
    rootRunId: fields.text("root", SPAN_ID),
    ...(fields.has("class") && { rootClass: classOf(fields.text("class", /./)) }),
    limit: fields.amount(Infinity),
    ms: fields.count("ms", Infinity),
    expiresAt: Number(fields.text("exp", /^\d{1,15}$/)),
    pool: fields.has("pool") ? fields.text("pool", /^[0-9a-f-]{36}$/) : undefined,
    ...(fields.count("line", 0) === 1 && { line: true }),
  };
  return fields.valid ? lease : undefined;
}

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

/** The lease in a W3C `baggage` header, as text; undefined if it has none. Two leases give "", which is invalid. */
export function leaseIn(baggage: string | undefined): string | undefined {
  if (!baggage?.includes(LEASE_KEY)) return undefined;
  const values = baggage
    .split(",")
    .flatMap((member) => /^\s*runledger\.lease\s*=([^;]*)/.exec(member)?.[1] ?? []);
  // Propagators percent-encode the two separators, though baggage allows them.
  return values.length > 1 ? "" : values[0]?.replace(/%3a/gi, ":").replace(/%7c/gi, "|");
}
