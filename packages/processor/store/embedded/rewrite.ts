import { setTimeout } from "node:timers/promises";
import type { Filter } from "../questions/index.ts";
import { ChunkWriter, type StoredRun } from "../records/index.ts";
import { OpenBlock } from "./block.ts";
import type { Part } from "./rows.ts";
import type { Store } from "./store.ts";

/** A running processor waits for each block's transaction, and needs a gap to get in. */
const PAUSE_MS = 50;

type Change = (run: StoredRun) => StoredRun | undefined;

/** Replaces runs where they lie, a block at a time, so that they keep their numbers and their times of storing. */
export async function rewrite(store: Store, filter: Filter, change: Change): Promise<void> {
  const writer = new ChunkWriter();
  for (const { block } of store.select(filter).parts) {
    store.transaction(() => {
      const [part] = store.from(block.first, block.first + 1).where(filter).parts;
      if (part) rewriteBlock(store, part, change, writer);
    });
    await setTimeout(PAUSE_MS);
  }
}

function rewriteBlock(store: Store, { block, rows }: Part, change: Change, writer: ChunkWriter): void {
  const chosen = new Set(rows);
  const columns = new OpenBlock(block.first);
  let blockChanged = false;
  for (let next = Math.max(block.first, store.oldest); next < block.first + block.size; ) {
    const { first, size, storedAt, reader } = store.tables.chunkAt(next);
    const before = Array.from({ length: size }, (_, index) => reader.run(index));
    const after = before.map((run, index) => (chosen.has(first + index - block.first) && change(run)) || run);
    for (const [index, run] of after.entries()) {
      // Expired runs have no chunk. Nothing reads their rows, which the first run that is left fills.
      while (columns.size <= first + index - block.first) columns.add(run, run.priceVersion, storedAt);
    }
    if (after.some((run, index) => run !== before[index])) {
      for (const run of after) writer.add(run, run.priceVersion);
      store.tables.putChunk(first, storedAt, writer);
      blockChanged = true;
    }
    next = first + size;
  }
  if (!blockChanged) return;
  if (!(block instanceof OpenBlock)) store.tables.putBlock(columns);
  store.load();
}
