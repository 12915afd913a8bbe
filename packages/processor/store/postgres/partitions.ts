import { timestamp } from "./column-values.ts";
import type { Sql } from "./database.ts";
import { startOf } from "./grains.ts";

/** The tables that are divided by when their runs were stored, and how finely. */
const GRAINS = { runs: "month", steps: "day" } as const;

export type Partitioned = keyof typeof GRAINS;

export interface Partition {
  name: string;
  since: number;
  until: number;
}

function partitionAt(table: Partitioned, time: number): Partition {
  const since = startOf(GRAINS[table], time);
  const name = `${table}_${timestamp(since).slice(0, 10).replaceAll("-", "_")}`;
  return { name, since, until: startOf(GRAINS[table], time, 1) };
}

/** Oldest first. */
export async function partitionsOf(sql: Sql, table: Partitioned): Promise<Partition[]> {
  const rows = await sql<{ name: string }>(
    "SELECT inhrelid::regclass::text AS name FROM pg_inherits WHERE inhparent = $1::regclass ORDER BY 1",
    [table],
  );
  return rows.map(({ name }) => partitionAt(table, Date.parse(name.slice(-10).replaceAll("_", "-"))));
}

/** Makes the partitions that these times of storing need. Attaching one does not wait for readers, as `PARTITION OF` would. */
export async function makePartitions(sql: Sql, table: Partitioned, times: number[]): Promise<void> {
  const made = new Set((await partitionsOf(sql, table)).map(({ name }) => name));
  for (const time of new Set(times)) {
    const { name, since, until } = partitionAt(table, time);
    if (made.has(name)) continue;
    made.add(name);
    await sql(`CREATE TABLE ${name} (LIKE ${table});
      ALTER TABLE ${table} ATTACH PARTITION ${name} FOR VALUES FROM ('${timestamp(since)}') TO ('${timestamp(until)}')`);
  }
}
