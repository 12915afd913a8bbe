import type { Batch, Sender } from "./sender.ts";
import type { Target } from "./settings.ts";

/** A drain gives up after this long without a delivery. It leaves room for one `Retry-After: 1`. */
const PATIENCE_MS = 1500;

const HTTP_ERROR = /\b[45]\d\d\b/;

interface Route {
  sender: Sender;
  url: URL | undefined;
  /** It is no fault if nothing answers there: nobody asked for it, and nothing has been delivered to it yet. */
  mayBeAbsent: boolean;
  /** Why the last attempt got no connection. The exporter goes on trying, but no drain waits for that. */
  unreachable?: Error | undefined;
}

interface Delivery {
  route: Route;
  size: number;
}

/** Sends each batch through its target's exporter, and knows which are still on their way. */
export class Deliveries {
  readonly #senderFor: (target: Target) => Sender;
  readonly #warn: (message: string) => void;
  readonly #routes = new Map<string, Route>();
  readonly #underWay = new Set<Delivery>();
  readonly #waiting = new Set<() => void>();
  #deliveredAt = 0;

  constructor(senderFor: (target: Target) => Sender, warn: (message: string) => void) {
    this.#senderFor = senderFor;
    this.#warn = warn;
  }

  /** How many spans and measurements are not yet delivered or given up on. */
  get unsent(): number {
    return [...this.#underWay].reduce((sum, { size }) => sum + size, 0);
  }

  /** Resolves once the batch is delivered or given up on. */
  send(target: Target, batch: Batch): Promise<void> {
    const key = JSON.stringify(target);
    const route = this.#routes.get(key) ?? {
      sender: this.#senderFor(target),
      url: "url" in target ? new URL(target.url) : undefined,
      mayBeAbsent: "url" in target && target.isGuess === true,
    };
    this.#routes.set(key, route);
    return this.#track({ route, size: batch.length }, route.sender.send(batch));
  }

  /** Resolves once all that was sent so far is delivered or given up on. No later drain waits for it again. */
  async drain(): Promise<void> {
    for (const route of this.#routes.values()) {
      if (route.sender.flush) void this.#track({ route, size: 0 }, route.sender.flush());
    }
    const startedAt = performance.now();
    const awaited = [...this.#underWay];
    const left = () => awaited.filter((delivery) => this.#underWay.has(delivery));
    while (left().some(({ route }) => !route.unreachable)) {
      const patience = Math.max(startedAt, this.#deliveredAt) + PATIENCE_MS - performance.now();
      if (!(await this.#changesWithin(patience))) break;
    }
    for (const delivery of left()) {
      const { route } = delivery;
      this.#report(route, route.unreachable ?? new Error(`no answer in ${PATIENCE_MS} ms`));
      this.#underWay.delete(delivery);
    }
    this.#changed();
  }

  /** Notes that the targets which `isAt` accepts got no connection. Metrics have no `url`. */
  markUnreachable(isAt: (url: URL | undefined) => boolean, error: Error): void {
    for (const route of this.#routes.values()) if (isAt(route.url)) route.unreachable = error;
    this.#changed();
  }

  async #track(delivery: Delivery, sent: Promise<void>): Promise<void> {
    const { route } = delivery;
    this.#underWay.add(delivery);
    route.unreachable = undefined;
    try {
      await sent;
      this.#deliveredAt = performance.now();
      route.mayBeAbsent = false;
    } catch (error) {
      this.#report(route, error);
    }
    this.#underWay.delete(delivery);
    this.#changed();
  }

  async #changesWithin(ms: number): Promise<boolean> {
    let timer: NodeJS.Timeout | undefined;
    const changed = await new Promise<boolean>((resolve) => {
      timer = setTimeout(resolve, Math.max(0, ms), false);
      this.#waiting.add(() => resolve(true));
    });
    clearTimeout(timer);
    return changed;
  }

  #changed(): void {
    for (const wake of this.#waiting) wake();
    this.#waiting.clear();
  }

  #report({ url, mayBeAbsent }: Route, error: unknown): void {
    const cause = causeOf(error);
    if (mayBeAbsent && !HTTP_ERROR.test(cause)) return;
    const advice = /\b401\b/.test(cause)
      ? "Check RUNLEDGER_TOKEN or OTEL_EXPORTER_OTLP_HEADERS."
      : "Start `runledger serve`, check the endpoint, or switch export off with OTEL_TRACES_EXPORTER=none.";
    this.#warn(
      url
        ? `could not export spans to ${url.origin} (${cause}). Budgets still hold. ${advice}`
        : `could not export metrics (${cause}). Budgets still hold.`,
    );
  }
}

function causeOf(error: unknown): string {
  const { code, message, cause } = error as { code?: string | number; message?: string; cause?: unknown };
  if (typeof code === "string") return code;
  return cause ? causeOf(cause) : [code, message].filter(Boolean).join(" ");
}
