import { randomUUID } from "node:crypto";
import { type Limit, type Nanos, type Policy, toUsd } from "../../core/index.ts";
import { type Fields, readOpenParts } from "../backend/index.ts";
import type { Pool } from "../connection/pool.ts";
import { recordAction } from "../control/actions.ts";
import { place, targetInWords } from "../control/orders.ts";
import { type Counter, Counters, keepMsOf, type Subjects, windowName } from "./counters.ts";

/**
 * How much of one limit is used in the current window.
 *
 * @example
 * for (const { window, remainingUsd } of await remainingFor({ tenant: "acme" })) console.log(window, remainingUsd);
 */
export interface LimitUse {
  per: Limit["per"];
  /** The tenant, user or class. */
  name: string;
  /** Set for a limit within one class. */
  taskClass?: string;
  /** `hour`, `day`, `week`, `month`, or a duration such as `12h`. */
  window: string;
  /** With top-ups. `Infinity` for one that is exempt. */
  usd: number;
  spentUsd: number;
  /** The part of `spentUsd` that was booked for processes that fell silent. */
  estimatedUsd: number;
  remainingUsd: number;
  /** ISO 8601. */
  resetsAt: string;
}

export const USE_FIELDS = ["drawn", "open", "added", "estimated"];

/** A counter's figures. What live processes hold or may admit is drawn, but is not spent. */
export function figuresIn(fields: Fields, now: number) {
  let [spent, estimated] = [Number(fields.drawn ?? 0), Number(fields.estimated ?? 0)];
  for (const { unspent, until } of readOpenParts(fields.open)) {
    if (until > now) spent -= unspent;
    else estimated += unspent;
  }
  return { drawn: Number(fields.drawn ?? 0), spent, estimated, added: Number(fields.added ?? 0) };
}

export function describeUse(
  { limit, name, usd, end }: Counter,
  { spent, added, estimated = 0 }: { spent: Nanos; added: Nanos; estimated?: Nanos },
): LimitUse {
  return {
    per: limit.per,
    name,
    ...(limit.taskClass !== undefined && { taskClass: limit.taskClass }),
    window: windowName(limit),
    usd: toUsd(usd + added),
    spentUsd: toUsd(spent),
    estimatedUsd: toUsd(estimated),
    remainingUsd: toUsd(Math.max(0, usd + added - spent)),
    resetsAt: new Date(end).toISOString(),
  };
}

/** For sorting. A limit of nothing is full. */
export const fullestFirst = (a: LimitUse, b: LimitUse): number => shareSpent(b) - shareSpent(a);

const shareSpent = ({ usd, spentUsd }: LimitUse) => (usd > 0 ? spentUsd / usd : 1);

export const useOf = (pool: Pool, counters: Counter[]): Promise<LimitUse[]> =>
  Promise.all(
    counters.map(async (counter) => {
      const fields = await pool.send({ type: "read", key: counter.key, fields: USE_FIELDS });
      return describeUse(counter, figuresIn(fields, Date.now()));
    }),
  );

/** The limits of these tenants, users and classes. Without a class, those within each class are among them. */
export function countersFor(policy: Policy, subjects: Subjects): Counter[] {
  const counters = new Counters(policy);
  const classes = subjects.taskClass ? [subjects.taskClass] : policy.classNames;
  return [undefined, ...classes].flatMap((taskClass) => {
    const limits = policy.limits.filter(
      (limit) => limit.taskClass === taskClass && (limit.per !== "taskClass" || subjects.taskClass),
    );
    return counters.of({ ...subjects, taskClass: taskClass ?? subjects.taskClass }, Date.now(), limits);
  });
}

/** Every counter that was used in its current window, or whose name the policy gives an amount. */
export async function allCounters(pool: Pool, policy: Policy): Promise<Counter[]> {
  const [counters, now] = [new Counters(policy), Date.now()];
  const found = new Map<string, Counter>();
  for (const limit of policy.limits) {
    const { prefix } = counters.windowOf(limit, now);
    const used = (await pool.send({ type: "list", key: prefix })).map((key) => key.slice(prefix.length));
    for (const name of [...used, ...limit.names].sort()) {
      const counter = counters.one(limit, name, now);
      if (counter.usd <= (found.get(counter.key)?.usd ?? Infinity)) found.set(counter.key, counter);
    }
  }
  return [...found.values()];
}

/** Raises a limit until its window ends. */
export async function topUp(pool: Pool, counter: Counter, usd: Nanos, origin: string): Promise<void> {
  const claim = { field: `top-up:${randomUUID()}`, value: String(usd), adds: usd };
  await pool.send({ type: "claim", key: counter.key, keepMs: keepMsOf(counter), ...claim });
  const target = { taskClass: counter.limit.taskClass, [counter.limit.per]: counter.name };
  await place(pool, { action: "top-up", target, usd, origin });
  await recordAction(pool, {
    action: "top-up",
    target: `${targetInWords(target)}, ${windowName(counter.limit)}`,
    usd: toUsd(usd),
    origin,
  });
}
