import type { Label } from "../questions/index.ts";
import type { ChunkReader } from "../records/index.ts";
import type { Block } from "./block.ts";
import type { NumberColumn } from "./columns.ts";
import { NameTable } from "./name-table.ts";
import type { Column } from "./packed-column.ts";

/** A text for each row: `names[codes[row]]`. Each name occurs in at least one row. */
export interface LabelColumn {
  names: string[];
  codes: Uint32Array;
}

/** Columns of equal length. Each call reads its column afresh, and the caller may change what it gets. */
export interface Rows<Name extends string = Label> {
  readonly size: number;
  numbers(name: NumberColumn): Float64Array;
  labels(name: Name): LabelColumn;
}

/** The store that a block is in. */
export interface Origin {
  /** Finds the chunk that holds the run with this number. */
  chunkAt(run: number): { first: number; size: number; storedAt: number; reader: ChunkReader };
  /** The number of the first run whose steps are kept. */
  stepsFrom: number;
}

/** Some rows of one block, in ascending order. */
export interface Part {
  block: Block;
  rows: Uint32Array;
  origin: Origin;
}

export const sizeOf = (parts: readonly Part[]): number =>
  parts.reduce((size, part) => size + part.rows.length, 0);

let counting = new Uint32Array(0);

/** 0, 1, 2 and so on. The array is shared, and is not to be changed. */
export function allRows(size: number): Uint32Array {
  if (counting.length < size) {
    counting = new Uint32Array(size * 2);
    for (let row = 0; row < counting.length; row++) counting[row] = row;
  }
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
  return size === rows.length ? rows : kept.subarray(0, size);
}

let scratch = new Uint32Array(0);

/** The commonest test, without a call for each row. Both ends are included. */
export function keepWithin(rows: Uint32Array, column: Column, least: number, most: number): Uint32Array {
  if (scratch.length < rows.length) scratch = new Uint32Array(2 * rows.length);
  const kept = scratch;
  let size = 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i] as number;
    const value = column[row] as number;
    if (value >= least && value <= most) kept[size++] = row;
  }
  return size === rows.length ? rows : kept.slice(0, size);
}

export function gatherNumbers(parts: readonly Part[], name: string): Float64Array {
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

export function gatherLabels(
  parts: readonly Part[],
  label: string,
  rename = (name: string) => name,
): LabelColumn {
  const codes = new Uint32Array(sizeOf(parts));
  const table = new NameTable();
  let at = 0;
  for (const { block, rows } of parts) {
    const [column, names] = [block.column(label), block.names(label)];
    const shared = new Int32Array(names.length).fill(-1);
    for (let i = 0; i < rows.length; i++) {
      const own = (column[rows[i] as number] as number) | 0;
      if (shared[own] === -1) shared[own] = table.codeOf(rename(names[own] as string));
      codes[at++] = shared[own] as number;
    }
  }
  return { names: table.names, codes };
}
