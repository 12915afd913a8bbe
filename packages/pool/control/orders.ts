import { randomUUID } from "node:crypto";
import { type Nanos, toUsd } from "../../core/index.ts";
import type { Pool } from "../connection/pool.ts";
import { recordAction } from "./actions.ts";

/** The runs that have all of these. With none, every run. */
export interface Target {
  runId?: string | undefined;
  taskClass?: string | undefined;
  tenant?: string | undefined;
  user?: string | undefined;
}

/** What an operator has asked of runs. Each process reads all orders, and carries out those that concern it. */
export interface Order {
  id: string;
  action: "stop" | "grant" | "top-up";
  target: Target;
  usd?: Nanos;
  /** ISO 8601. */
  at: string;
  origin: string;
  /** Epoch milliseconds. A stop without it stands until it is lifted. */
  until?: number;
}

const ORDERS = { key: "orders", keepMs: 3650 * 86_400_000 };

/** A stop for one run also meets its workers that were still in a queue, for as long as a lease is good. */
const LASTS_MS = { stop: 3_600_000, grant: 600_000, "top-up": 5000 };

const NOUNS = { runId: "run", taskClass: "class", tenant: "tenant", user: "user" } as const;
const PARTS = Object.keys(NOUNS) as (keyof Target)[];

/** Such as `class "coding" and tenant "acme"`. */
export const targetInWords = (target: Target): string =>
  PARTS.flatMap((part) =>
    target[part] === undefined ? [] : `${NOUNS[part]} ${JSON.stringify(target[part])}`,
  ).join(" and ") || "all runs";

const allOrders = async (pool: Pool): Promise<Order[]> =>
  Object.values(await pool.send({ type: "read", key: ORDERS.key })).map((text) => JSON.parse(text));

const isInForce = ({ until = Infinity }: Order) => until > Date.now();

export const ordersIn = async (pool: Pool): Promise<Order[]> => (await allOrders(pool)).filter(isInForce);

/** The stops of classes, tenants or all runs that have not been lifted. */
export const standingStops = async (pool: Pool): Promise<Order[]> =>
  (await allOrders(pool)).filter(({ until }) => until === undefined);

/** Puts an order where agents find it, and clears away those that have lapsed. */
export async function place(pool: Pool, given: Omit<Order, "id" | "at" | "until">): Promise<void> {
  const { action, target } = given;
  const stands = action === "stop" && target.runId === undefined;
  const id = action === "stop" ? `stop ${targetInWords(target)}` : randomUUID();
  const order: Order = {
    id,
    at: new Date().toISOString(),
    ...given,
    ...(!stands && { until: Date.now() + LASTS_MS[action] }),
  };
  const lapsed = (await allOrders(pool)).filter((each) => !isInForce(each)).map((each) => [each.id, null]);
  await pool.send({
    type: "write",
    ...ORDERS,
    fields: { ...Object.fromEntries(lapsed), [id]: JSON.stringify(order) },
  });
}

export async function stop(pool: Pool, target: Target, origin: string): Promise<void> {
  await place(pool, { action: "stop", target, origin });
  await recordAction(pool, { action: "stop", target: targetInWords(target), origin });
}

export async function grant(pool: Pool, runId: string, usd: Nanos, origin: string): Promise<void> {
  await place(pool, { action: "grant", target: { runId }, usd, origin });
  await recordAction(pool, { action: "grant", target: targetInWords({ runId }), usd: toUsd(usd), origin });
}

/** Lifts these standing stops. */
export async function resume(pool: Pool, stops: Order[], origin: string): Promise<void> {
  for (const { id, target } of stops) {
    await pool.send({ type: "write", ...ORDERS, fields: { [id]: null } });
    await recordAction(pool, { action: "resume", target: targetInWords(target), origin });
  }
}
