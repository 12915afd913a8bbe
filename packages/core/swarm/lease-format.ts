import type { Amount } from "../ledger/amount.ts";
import { amountFields, FieldReader, SPAN_ID, writeFields } from "./fields.ts";

/** What a worker may spend, and whose run it is part of. */
export interface Lease {
  /** The id of the lease's span: 16 hex digits. */
  id: string;
  traceId: string;
  sampled: boolean;
  runId: string;
  rootRunId: string;
  /** The outermost run's task class. It names that run while it is open, and picks no policy. Its field is `class`. */
  rootClass?: string | undefined;
  /** `Infinity` where the lease sets no limit. */
  limit: Amount;
  /**
   * Time left when it was sent. It is a length of time, so that clocks need not agree. Time spent in a queue is not
   * taken off.
   */
  ms: number;
  /** Epoch milliseconds after which it must not be taken up. */
  expiresAt: number;
  /** A pool on Redis that its money is drawn from. */
  pool: string | undefined;
  /**
   * Its supervisor will open a line, over which it can be topped up. Its field is `line:1`, which a worker may
   * ignore.
   */
  line?: boolean | undefined;
}

/** The baggage member that carries a lease. */
export const LEASE_KEY = "runledger.lease";

/** A longer name is left out, so that the lease stays well within the length that is read. */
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
  return writeFields({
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

/** The lease in a W3C `baggage` header, as text; undefined if it has none. Two leases give "", which is invalid. */
export function leaseIn(baggage: string | undefined): string | undefined {
  if (!baggage?.includes(LEASE_KEY)) return undefined;
  const values = baggage
    .split(",")
    .flatMap((member) => /^\s*runledger\.lease\s*=([^;]*)/.exec(member)?.[1] ?? []);
  // Propagators percent-encode the two separators, though baggage allows them.
  return values.length > 1 ? "" : values[0]?.replace(/%3a/gi, ":").replace(/%7c/gi, "|");
}
