import { type Context, TraceFlags, trace } from "@opentelemetry/api";
import {
  type Amount,
  type Hold,
  LEASE_KEY,
  lendable,
  type Nanos,
  readReceipt,
  tokensOf,
  USD,
  usdAmount,
  VERIFICATION,
  writeLease,
} from "../../../core/index.ts";
import type { OpenStep } from "../../run/open-step.ts";
import type { Run } from "../../run/run.ts";
import { withoutLedgerEntries } from "../../telemetry/index.ts";
import { leaseStep } from "./lease-step.ts";
import type { Pot } from "./pot.ts";
import { leaseOf } from "./received-lease.ts";

/** A lease can be taken up for this long past its time left, which allows for queues and for clocks that differ. */
const VALID_MS = 3_600_000;

/** The worker's deadline comes this much sooner, at most a twentieth, so that its reply is in time. */
const WAY_BACK_MS = 1000;

interface Terms {
  run: Run;
  /** The host, tool or queue that the lease goes to. */
  to: string;
  kind: string;
  context: Context;
  limit: Amount;
  hold: Hold;
  /** The supervisor's pot, if the money is there rather than in the lease. */
  pot: Pot | undefined;
  /** Whether the worker can be reached to top the lease up. */
  reachable: boolean;
}

/** A lease at its supervisor: held in the ledger from when it is granted until its receipt comes, or never does. */
export class GrantedLease {
  readonly type = "admit";
  readonly id: string;
  /** The lease, as it is written in baggage. */
  readonly text: string;
  readonly expiresAt: number;
  readonly context: Context;
  isOpen = true;
  /** Whether its worker is told to expect a line. */
  readonly hasLine: boolean;
  readonly settled: Promise<void>;
  #resolveSettled!: () => void;
  readonly #terms: Terms;
  readonly #step: OpenStep;
  readonly #withdraw: () => void;

  constructor(terms: Terms) {
    const { run, to, kind, context, limit, hold, pot, reachable } = terms;
    const { root, ledger } = run;
    this.#terms = terms;
    this.#step = leaseStep(run, to, kind, context);
    this.#step.held = hold.amount[USD];
    this.context = this.#step.context;
    const { spanId, traceId, traceFlags } = trace.getSpanContext(this.context) ?? run.span.span.spanContext();
    const left = ledger.ended ? 0 : Math.max(0, ledger.deadlineFor(kind)?.timeLeft(run.now()) ?? Infinity);
    this.id = spanId;
    this.hasLine = reachable && limit[USD] !== Infinity && !ledger.ended;
    this.settled = new Promise((resolve) => {
      this.#resolveSettled = resolve;
    });
    this.expiresAt = Date.now() + VALID_MS + (left === Infinity ? 0 : left);
    this.text = writeLease({
      id: spanId,
      traceId,
      sampled: (traceFlags & TraceFlags.SAMPLED) !== 0,
      runId: run.id,
      rootRunId: leaseOf(run)?.lease?.rootRunId ?? root.id,
      rootClass: run.span.rootClass,
      limit,
      ms: left - Math.min(WAY_BACK_MS, left / 20),
      expiresAt: this.expiresAt,
      pool: pot?.id ?? leaseOf(run)?.lease?.pool,
      line: this.hasLine,
    });
    pot?.join();
    this.#withdraw = run.beforeEnd(() => {
      this.settle(undefined);
      pot?.abandon();
    });
  }

  get run(): Run {
    return this.#terms.run;
  }

  get kind(): string {
    return this.#terms.kind;
  }

  get usd(): Nanos {
    return this.#terms.hold.amount[USD];
  }

  /** How much more its run could lend it now. */
  get lendable(): Nanos {
    const { run, kind, hold } = this.#terms;
    const { ledger } = run;
    return this.isOpen && !ledger.ended
      ? lendable({ ledger, place: { kind }, accounts: hold.accounts })[USD]
      : 0;
  }

  /** Tops it up, or with a negative amount takes back what the worker has released. */
  resize(by: Nanos): void {
    this.#terms.hold.reduce(usdAmount(Math.min(-by, this.usd)));
    this.#step.held = Math.max(this.#step.held, this.usd);
  }

  /** A `baggage` header with this lease, and with other people's entries as they were. */
  baggage(header: string | null | undefined): string {
    const theirs = header ? withoutLedgerEntries(header) : "";
    return `${theirs}${theirs && ","}${LEASE_KEY}=${this.text}`;
  }

  /** For a lease that cannot have reached a worker. */
  cancel(): void {
    this.settle(`v:1|id:${this.id}|usd:0`);
  }

  /** The worker's whole response has come. Any receipt in it has settled the lease by now. */
  responseEnded(): void {
    if (!this.isOpen) return;
    const { run, to } = this.#terms;
    run.services.warnings.once(
      `receipt ${to}`,
      `${to} answered without a receipt, so its whole lease counts as spent. List only workers in propagateTo, ` +
        "set acceptBaggage: true on them, and let any proxy between pass on trailers.",
    );
    this.settle(undefined);
  }

  /** Without a valid receipt for this lease, all of it counts as spent. Only the first call counts. */
  settle(text: string | null | undefined): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.#resolveSettled();
    const { run, kind, hold, pot } = this.#terms;
    const read = readReceipt(text ?? "");
    const receipt = read?.id === this.id ? read : undefined;
    const spent = receipt?.spent ?? hold.amount;
    this.#withdraw();
    pot?.leave(receipt);
    hold.settle(spent, receipt?.unconfirmed);
    if (!receipt) {
      this.#step.end({ cost: spent[USD], basis: "estimated", error: "unsettled" });
      return;
    }
    leaseOf(run)?.drawn?.takeOver(receipt.drawn, spent[USD], receipt.unconfirmed?.[USD] ?? 0);
    if (receipt.exhausted) run.ledger.note("child_exhausted", run.now());
    else if (kind === VERIFICATION && receipt.modelCalls > 0) run.ledger.verify();
    this.#step.end({
      cost: spent[USD],
      basis: receipt.estimated > 0 ? "estimated" : "measured",
      tokens: tokensOf(spent),
      receipt,
    });
  }
}
