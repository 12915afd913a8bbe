import { ChunkReader, type ChunkWriter } from "../records/index.ts";
import { type Block, type BlockHeader, type OpenBlock, sealedBlock } from "./block.ts";
import type { Connection } from "./database.ts";

interface ChunkRow {
  first: number;
  size: number;
  stored_at: number;
  format?: number;
  names: string;
  runs: Buffer;
}

export type Tables = ReturnType<typeof tablesOf>;

/** Every statement on the store's tables. Lists come back as one JSON value, since each row costs a native call. */
export function tablesOf(db: Connection) {
  const statements = new Map<string, ReturnType<Connection["prepare"]>>();
  const prepared = (sql: string) => {
    if (!statements.has(sql)) statements.set(sql, db.prepare(sql));
    return statements.get(sql) as ReturnType<Connection["prepare"]>;
  };
  const run = (sql: string, ...values: unknown[]) => void prepared(sql).run(values);
  const row = <Row>(sql: string, ...values: unknown[]) => prepared(sql).get(values) as Row;
  const value = <Value>(sql: string, ...values: unknown[]) =>
    row<{ value: Value } | undefined>(sql, ...values)?.value;
  const json = (sql: string, ...values: unknown[]) => JSON.parse(value<string>(sql, ...values) ?? "null");
  const column = "SELECT data AS value FROM columns WHERE block = ? AND name = ?";
  const blockOf = (header: BlockHeader) =>
    sealedBlock(header, (name) => value<Buffer>(column, header.first, name));

  return {
    /** Replaces any chunk that starts with the same run. */
    putChunk(first: number, storedAt: number, writer: ChunkWriter): void {
      const { size } = writer;
      const { names, runs, format } = writer.take();
      run("REPLACE INTO chunks VALUES (?, ?, ?, ?, ?, ?)", first, size, storedAt, names, runs, format);
    },
    chunkAt(number: number) {
      const chunk = row<ChunkRow>(
        "SELECT * FROM chunks WHERE first <= ? ORDER BY first DESC LIMIT 1",
        number,
      );
      return {
        first: chunk.first,
        size: chunk.size,
        storedAt: chunk.stored_at,
        reader: new ChunkReader(chunk),
      };
    },
    /** The number after the newest run's; 0 when there is no run. */
    endOfChunks: (): number =>
      value<number>("SELECT first + size AS value FROM chunks ORDER BY first DESC LIMIT 1") ?? 0,
    /** The first run from `from` on that was stored at or after `time`. */
    firstStoredSince: (time: number, from: number): number | undefined =>
      value(
        "SELECT first AS value FROM chunks WHERE first >= ? AND stored_at >= ? ORDER BY first LIMIT 1",
        from,
        time,
      ),

    /** Replaces any block that starts with the same run. */
    putBlock(block: OpenBlock): Block {
      const { first, size, times } = block;
      run("REPLACE INTO blocks VALUES (?, ?, ?)", first, size, JSON.stringify(times));
      for (const [name, data] of block.blobs())
        run("REPLACE INTO columns VALUES (?, ?, ?)", first, name, data);
      return blockOf({ first, size, times });
    },
    blocks(): Block[] {
      const headers: BlockHeader[] = json(
        `SELECT json_group_array(json_object('first', first, 'size', size, 'times', json(times))) AS value
         FROM (SELECT * FROM blocks ORDER BY first)`,
      );
      return headers.map(blockOf);
    },

    addRemovals(runs: number[]): void {
      run("INSERT OR IGNORE INTO removals (run) SELECT value FROM json_each(?)", JSON.stringify(runs));
    },
    removedFrom: (block: Pick<Block, "first" | "size">): number[] =>
      json(
        "SELECT json_group_array(run) AS value FROM removals WHERE run >= ? AND run < ?",
        block.first,
        block.first + block.size,
      ),
    /** Up to `limit` removals after this one, as their ids and their runs' numbers. */
    removalsAfter: (removal: number, limit: number): [id: number, run: number][] =>
      json(
        `SELECT json_group_array(json_array(id, run)) AS value
         FROM (SELECT * FROM removals WHERE id > ? ORDER BY id LIMIT ?)`,
        removal,
        limit,
      ),
    removedAfter: (removal: number): number[] =>
      json("SELECT json_group_array(run) AS value FROM removals WHERE id > ?", removal),
    lastRemoval: (): number => value<number>("SELECT max(id) AS value FROM removals") ?? 0,

    deleteBefore(number: number): void {
      run("DELETE FROM chunks WHERE first < ?", number);
      run("DELETE FROM removals WHERE run < ?", number);
      run("DELETE FROM columns WHERE block IN (SELECT first FROM blocks WHERE first + size <= ?)", number);
      run("DELETE FROM blocks WHERE first + size <= ?", number);
    },

    /** Changes when another process has written. */
    dataVersion: (): number => row<{ data_version: number }>("PRAGMA data_version").data_version,

    state: (key: string): unknown => json("SELECT value FROM state WHERE key = ?", key) ?? undefined,
    setState(key: string, state: unknown): void {
      run("INSERT OR REPLACE INTO state VALUES (?, ?)", key, JSON.stringify(state));
    },
  };
}
