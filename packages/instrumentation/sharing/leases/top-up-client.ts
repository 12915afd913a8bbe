import { Account, type Demand, type Ledger, limitOn, USD, type Wait } from "../../../core/index.ts";
import type { Clock } from "../../run/clock.ts";
import type { FundingSource } from "../../run/funding.ts";
import type { Line, Message } from "./line.ts";

/** How long a step waits for the supervisor to open a line, or to open it again. */
const LINE_MS = 3000;
/** After the supervisor has answered, steps make do with that for this long. */
const SHORT_MS = 250;
/** A worker with no step for this long gives back all that it has not used. */
const IDLE_MS = 3000;
/** It asks for this many steps' need at a time. */
const STEPS_AHEAD = 3;

/**
 * A worker's end of the line to its supervisor. It raises and lowers the `usd` ceiling of the lease's ledger. It is an
 * account only so that steps can wait on it.
 */
export class TopUpClient extends Account implements FundingSource {
  /** Is called when no line is to be expected any more. */
  onGone: (() => void) | undefined;
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  #line: Line | undefined;
  #expectedUntil = 0;
  /** What it has asked for and not yet been answered. */
  #asked: number | undefined;
  #answeredAt = -Infinity;
  #usedAt: number;
  #spent = 0;

  constructor(ledger: Ledger, clock: Clock) {
    super({ role: "pool", limit: limitOn(USD, Infinity) });
    this.#ledger = ledger;
    this.#clock = clock;
    this.#usedAt = clock.now();
    this.#expectLine();
  }

  connect(line: Line): void {
    this.#line?.close();
    this.#line = line;
    this.#asked = undefined;
    this.#ledger.asks = true;
    line.listen((message) => this.#hear(line, message));
    void line.closed.then(() => this.#line === line && this.#expectLine());
    this.onSettle?.();
  }

  cover({ need, want }: Demand, contenders: number): Wait | undefined {
    const now = this.#clock.now();
    const needed = Math.ceil(need[USD]);
    this.#usedAt = now;
    if (needed === 0 || this.#room >= needed * contenders || this.#ledger.ended) return undefined;
    if (!this.#line && now >= this.#expectedUntil) return undefined;
    if (now < this.#answeredAt + SHORT_MS && (this.#room >= needed || !this.#ledger.asks)) return undefined;
    if (this.#line && this.#asked === undefined) {
      this.#asked = needed;
      const wish = Math.max(Math.ceil(want[USD]), needed * STEPS_AHEAD) * contenders;
      // It gives back what it has first. Workers that each kept a part of their need would wait for one another.
      this.#line.send({ type: "ask", released: this.#release(Infinity), need: needed, want: wish });
    }
    return { type: "wait", account: this };
  }

  get #room(): number {
    return Math.max(0, this.#ledger.account.room(USD));
  }

  #hear(line: Line, message: Message): void {
    const { account } = this.#ledger;
    const now = this.#clock.now();
    if (message.type === "grant") {
      this.#ledger.raise(message.usd);
      this.#ledger.asks = message.usd >= (this.#asked ?? 0);
      this.#asked = undefined;
      this.#answeredAt = now;
      this.#usedAt = now;
      this.onSettle?.();
    } else if (message.type === "recall") {
      if (account.inFlight[USD] > 0 || account.spent[USD] !== this.#spent) this.#usedAt = now;
      this.#spent = account.spent[USD];
      const released = this.#release(
        now > this.#usedAt + IDLE_MS ? Infinity : account.limit[USD] - message.share,
      );
      line.send({ type: "release", released, returning: this.#room + account.inFlight[USD] });
    }
  }

  #release(most: number): number {
    const released = Math.max(0, Math.min(most, this.#room));
    this.#ledger.raise(-released);
    return released;
  }

  /** While more may come, the ladder does not act on how much of the lease is spent. */
  #expectLine(): void {
    this.#line = undefined;
    this.#ledger.asks = true;
    this.#expectedUntil = this.#clock.now() + LINE_MS;
    const giveUp = () => {
      if (this.#line || this.#clock.now() < this.#expectedUntil) return;
      this.#ledger.asks = false;
      this.onGone?.();
      this.onSettle?.();
    };
    this.#clock.at(this.#expectedUntil, giveUp, { keepAlive: false });
  }
}
