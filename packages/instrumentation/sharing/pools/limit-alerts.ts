import { randomUUID } from "node:crypto";
import { formatUsd, type Policy } from "../../../core/index.ts";
import { type Counter, type Drawn, describeUse, keepMsOf, type Pool, titleOf } from "../../../pool/index.ts";
import type { Notices } from "./notices.ts";

/** After a webhook has failed, a later step in any process tries again. This process waits at least this long. */
const RETRY_MS = 60_000;

/** Tells of one counter's `warnAt` and of its end, once each, whichever process sees it first. */
export class LimitAlerts {
  counter: Counter;
  #policy: Policy;
  readonly #pool: Pool;
  readonly #notices: Notices;
  readonly #quietUntil = { limit_warning: 0, limit_reached: 0 };

  constructor(pool: Pool, notices: Notices, policy: Policy, counter: Counter) {
    this.#pool = pool;
    this.#notices = notices;
    this.#policy = policy;
    this.counter = counter;
  }

  /** Takes these from the latest run, so that a reloaded policy applies. */
  update(policy: Policy, counter: Counter): void {
    this.#policy = policy;
    this.counter = counter;
  }

  hear(drawn: Drawn, refused: boolean): void {
    const { usd, limit } = this.counter;
    const share = drawn.spent / (usd + drawn.added);
    if (share >= (limit.warnAt ?? Infinity)) this.#alert("limit_warning", drawn);
    if (share >= 1 || refused) this.#alert("limit_reached", drawn);
  }

  #alert(kind: "limit_warning" | "limit_reached", drawn: Drawn): void {
    if (Date.now() < this.#quietUntil[kind]) return;
    this.#quietUntil[kind] = Infinity;
    const { counter } = this;
    const policy = this.#policy;
    const record = { key: counter.key, keepMs: keepMsOf(counter) };
    const field = `alert:${kind}`;
    const use = describeUse(counter, drawn);
    const state = kind === "limit_reached" ? "is reached" : "is nearly reached";
    const notice = {
      id: `${kind}:${counter.key}`,
      kind,
      status: "firing",
      firedAt: new Date().toISOString(),
      summary: `${titleOf(counter, drawn.added)} ${state}: ${formatUsd(drawn.spent)} is spent. It resets at ${use.resetsAt}.`,
      ...use,
    };
    const taskClass = counter.limit.per === "taskClass" ? counter.name : counter.limit.taskClass;
    this.#notices.start(async () => {
      let told = false;
      try {
        const first = await this.#pool.send({ type: "claim", ...record, field, value: randomUUID() });
        told = !first || (await this.#notices.post(policy.alertsFor(taskClass).webhook, notice));
        if (!told) await this.#pool.send({ type: "write", ...record, fields: { [field]: null } });
      } finally {
        if (!told) this.#quietUntil[kind] = Date.now() + RETRY_MS;
      }
    });
  }
}
