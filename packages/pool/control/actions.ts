import { randomUUID } from "node:crypto";
import type { Pool } from "../connection/pool.ts";

/** Something that an operator did. */
export interface Action {
  action: "stop" | "resume" | "grant" | "top-up";
  /** ISO 8601. */
  at: string;
  /** Such as `command by ada@build-1` or `page from 10.0.0.7`. */
  origin: string;
  /** Such as `tenant "acme"`. */
  target: string;
  usd?: number | undefined;
}

const KEEP_MS = 400 * 86_400_000;

/** One record a month, so that old ones expire. */
const keyOf = (time: Date) => `actions:${time.toISOString().slice(0, 7)}`;

export async function recordAction(pool: Pool, done: Omit<Action, "at">): Promise<void> {
  const now = new Date();
  const action: Action = { at: now.toISOString(), ...done };
  await pool.send({
    type: "write",
    key: keyOf(now),
    keepMs: KEEP_MS,
    fields: { [randomUUID()]: JSON.stringify(action) },
  });
}

/** The actions of this month and of so many before it, newest first. */
export async function actionsIn(pool: Pool, months: number): Promise<Action[]> {
  const now = new Date();
  const records = await Promise.all(
    Array.from({ length: months + 1 }, (_, back) =>
      pool.send({
        type: "read",
        key: keyOf(new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back))),
      }),
    ),
  );
  const actions = records.flatMap((fields) => Object.values(fields).map((text): Action => JSON.parse(text)));
  return actions.sort((a, b) => b.at.localeCompare(a.at));
}
