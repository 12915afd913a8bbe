import type { Block } from "./block.ts";
import type { ChunkReader, StoredRun, StoredSummary } from "./chunk-reader.ts";
import { AMOUNTS, type Clock, hashId, LABELS, type Label, type NumberColumn } from "./columns.ts";
import { NameTable } from "./name-table.ts";

export interface Filter extends Partial<Record<Label, string | undefined>> {
  /** Epoch milliseconds, inclusive. */
  since?: number | undefined;
  /** Epoch milliseconds, exclusive. */
  until?: number | undefined;
  /** The time that `since` and `until` test; `startedAt` unless given. */
  clock?: Clock;
  /** Whether the run was refused a step or stopped by a ceiling. */
  refused?: boolean;
  traceId?: string | undefined;
  spanId?: string | undefined;
}

/** A text for each row: `names[codes[row]]`. Each name occurs in at least one row. */
export interface Labels {
  names: string[];
  codes: Uint32Array;
}

/** Columns of equal length. Each call reads its column afresh, and the caller may change what it gets. */
export interface Rows<Name extends string = Label> {
  readonly size: number;
  numbers(name: NumberColumn): Float64Array;
  labels(name: Name): Labels;
}

/** Some rows of one block, in ascending order. */
export interface Part {
  block: Block;
  rows: Uint32Array;
}

/** Finds the chunk that holds the run with this number. */
export type ChunkAt = (run: number) => { first: number; size: number; reader: ChunkReader };

/**
 * A set of stored runs, oldest first. In the process that writes the store, use it within one turn
 * of the event loop: retention may delete what it refers to.
 */
export class Selection implements Rows {
  readonly size: number;
  readonly #parts: Part[];
  readonly #chunkAt: ChunkAt;

  constructor(parts: Part[], chunkAt: ChunkAt) {
    this.#parts = parts.filter((part) => part.rows.length > 0);
    this.#chunkAt = chunkAt;
    this.size = sizeOf(parts);
  }

  where(filter: Filter): Selection {
    const parts = this.#parts.map(({ block, rows }) => ({ block, rows: matching(block, rows, filter) }));
    return new Selection(parts, this.#chunkAt);
  }

  /** The runs at these positions, still oldest first. */
  pick(positions: ArrayLike<number>): Selection {
    const sorted = Uint32Array.from(positions).sort();
    let offset = 0;
    let next = 0;
    const parts = this.#parts.map(({ block, rows }) => {
      const from = next;
      const start = offset;
      offset += rows.length;
      while ((sorted[next] ?? offset) < offset) next++;
      return { block, rows: sorted.subarray(from, next).map((at) => rows[at - start] as number) };
    });
    return new Selection(parts, this.#chunkAt);
  }

  numbers(name: NumberColumn): Float64Array {
    return gatherNumbers(this.#parts, name);
  }

  total(name: NumberColumn): number {
    let total = 0;
    for (const { block, rows } of this.#parts) {
      const column = block.column(name);
      for (let i = 0; i < rows.length; i++) total += column[rows[i] as number] as number;
    }
    return total;
  }

  /** `rename` may merge names, which is far quicker than telling a million of them apart. */
  labels(name: Label, rename?: (name: string) => string): Labels {
    return gatherLabels(this.#parts, name, rename);
  }

  /** A row for each model of each run. Its amounts are that model's; its other columns are the run's. */
  byModel(): Rows<Label | "model"> {
    const models: Part[] = [];
    const runs: Part[] = [];
    for (const { block, rows } of this.#parts) {
      const selected = new Uint8Array(block.size);
      for (const row of rows) selected[row] = 1;
      const runOf = block.column("model.run");
      const own = keep(allRows(runOf.length), (row) => selected[runOf[row] as number] === 1);
      models.push({ block, rows: own });
      runs.push({ block, rows: own.map((row) => runOf[row] as number) });
    }
    const amounts: readonly string[] = AMOUNTS;
    return {
      size: sizeOf(models),
      numbers: (name) =>
        amounts.includes(name) ? gatherNumbers(models, `model.${name}`) : gatherNumbers(runs, name),
      labels: (name) => (name === "model" ? gatherLabels(models, "model.name") : gatherLabels(runs, name)),
    };
  }

  runs(): Iterable<StoredRun> {
    return { [Symbol.iterator]: () => this.#read((reader, index) => reader.run(index)) };
  }

  /** Several times quicker than `runs`, since the steps are left unread. */
  summaries(): Iterable<StoredSummary> {
    return { [Symbol.iterator]: () => this.#read((reader, index) => reader.summary(index)) };
  }

  *#read<Run>(decode: (reader: ChunkReader, index: number) => Run): Generator<Run> {
    let chunk: ReturnType<ChunkAt> | undefined;
    for (const { block, rows } of this.#parts) {
      for (const row of rows) {
        const run = block.first + row;
        if (!chunk || run >= chunk.first + chunk.size) chunk = this.#chunkAt(run);
        yield decode(chunk.reader, run - chunk.first);
      }
    }
  }
}

const sizeOf = (parts: Part[]) => parts.reduce((size, part) => size + part.rows.length, 0);

let counting = new Uint32Array(0);

/** 0, 1, 2 and so on. The array is shared, and is not to be changed. */
export function allRows(size: number): Uint32Array {
  if (counting.length < size) counting = new Uint32Array(size * 2).map((_, row) => row);
  return counting.subarray(0, size);
}

/** Several times quicker than a typed array's own `filter`. */
export function keep(rows: Uint32Array, test: (row: number) => boolean): Uint32Array {
  const kept = new Uint32Array(rows.length);
  let size = 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i] as number;
    if (test(row)) kept[size++] = row;
  }
  return kept.subarray(0, size);
}

function matching(block: Block, all: Uint32Array, filter: Filter): Uint32Array {
  let rows = all;
  const within = (name: string, least: number, limit: number) => {
    if (rows.length === 0) return;
    const column = block.column(name);
    rows = keep(rows, (row) => (column[row] as number) >= least && (column[row] as number) < limit);
  };
  const equal = (name: string, value: number) => within(name, value, value + 1);

  const { since = -Infinity, until = Infinity, clock = "startedAt" } = filter;
  const [earliest, latest] = block.times[clock];
  if (latest < since || earliest >= until) return allRows(0);
  if (earliest < since || latest >= until) within(clock, since, until);
  if (filter.refused !== undefined) equal("refused", Number(filter.refused));
  if (filter.traceId !== undefined) equal("traceHash", hashId(filter.traceId));
  if (filter.spanId !== undefined) equal("spanHash", hashId(filter.spanId));
  for (const label of LABELS) {
    const name = filter[label];
    if (name !== undefined && rows.length > 0) equal(label, block.names(label).indexOf(name));
  }
  return rows;
}

function gatherNumbers(parts: Part[], name: string): Float64Array {
  const values = new Float64Array(sizeOf(parts));
  let at = 0;
  for (const { block, rows } of parts) {
    const column = block.column(name);
    const first = rows[0] ?? 0;
    // Rows that nothing has filtered follow one another, and are copied at once.
    if (rows.buffer === counting.buffer) values.set(column.subarray(first, first + rows.length), at);
    else for (let i = 0; i < rows.length; i++) values[at + i] = column[rows[i] as number] as number;
    at += rows.length;
  }
  return values;
}

function gatherLabels(parts: Part[], label: string, rename = (name: string) => name): Labels {
  const owns = gatherNumbers(parts, label);
  const codes = new Uint32Array(owns.length);
  const dictionary = new NameTable();
  let at = 0;
  for (const { block, rows } of parts) {
    const names = block.names(label);
    const shared = new Int32Array(names.length).fill(-1);
    for (const end = at + rows.length; at < end; at++) {
      const own = (owns[at] as number) | 0;
      if (shared[own] === -1) shared[own] = dictionary.codeOf(rename(names[own] as string));
      codes[at] = shared[own] as number;
    }
  }
  return { names: dictionary.names, codes };
}
