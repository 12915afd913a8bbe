import { CLOCKS, type Clock, LABELS } from "../questions/index.ts";
import { Dictionary, type KeptRun, modelShares } from "../records/index.ts";
import { AMOUNTS, amountsOf, labelsOf, NUMBERS, otherNumbersOf } from "./columns.ts";
import { type Column, packColumn, rangeOf, unpackColumn } from "./packed-column.ts";

export type Times = Record<Clock, [earliest: number, latest: number]>;

/**
 * A few thousand consecutive runs, column by column, so that a query reads only what it needs.
 * A label's column holds indexes into its names. Columns named `model.*` have a row for each model
 * of each run, and `model.run` says which run.
 */
export interface Block {
  /** The number of its first run. Runs are numbered in the order in which they were stored. */
  readonly first: number;
  readonly size: number;
  readonly times: Times;
  column(name: string): Column;
  names(label: string): string[];
}

export type BlockHeader = Pick<Block, "first" | "size" | "times">;

/** Opening the store decodes the runs that are in no full block yet. */
const RUNS_PER_BLOCK = 4096;
const STEPS_PER_BLOCK = 200_000;

const RUN_COLUMNS: readonly string[] = [...NUMBERS, ...LABELS];
const MODEL_COLUMNS = [...AMOUNTS, "run", "name", "provider"].map((name) => `model.${name}`);
const DICTIONARIES = [...LABELS, "model.name", "model.provider"];

/** A block is sealed only at the end of a chunk, so it gets a few more rows than it must have. */
const FIRST_ROWS = RUNS_PER_BLOCK + 1000;

/** Columns of numbers, end to end in one array, filled a row at a time. */
class Table {
  readonly #columns: readonly string[];
  #cells: Float64Array;
  #capacity = FIRST_ROWS;
  #rows = 0;

  constructor(columns: readonly string[]) {
    this.#columns = columns;
    this.#cells = new Float64Array(columns.length * FIRST_ROWS);
  }

  /** Adds a row that starts with these values. `set` and `setFrom` fill the rest of it. */
  add(values: number[]): void {
    if (this.#rows === this.#capacity) this.#grow();
    this.#rows++;
    this.setFrom(0, values);
  }

  setFrom(first: number, values: number[]): void {
    for (let i = 0; i < values.length; i++) this.set(first + i, values[i] as number);
  }

  set(column: number, value: number): void {
    this.#cells[column * this.#capacity + this.#rows - 1] = value;
  }

  column(name: string): Float64Array {
    const start = this.#columns.indexOf(name) * this.#capacity;
    return this.#cells.subarray(start, start + this.#rows);
  }

  #grow(): void {
    const capacity = 2 * this.#capacity;
    const cells = new Float64Array(this.#columns.length * capacity);
    for (const [i, name] of this.#columns.entries()) cells.set(this.column(name), i * capacity);
    this.#cells = cells;
    this.#capacity = capacity;
  }
}

/** The newest block, still in memory and growing. After a restart it is rebuilt from the runs' chunks. */
export class OpenBlock implements Block {
  readonly first: number;
  size = 0;
  #steps = 0;
  readonly #runs = new Table(RUN_COLUMNS);
  readonly #models = new Table(MODEL_COLUMNS);
  readonly #dictionaries = DICTIONARIES.map(() => new Dictionary());

  constructor(first: number) {
    this.first = first;
  }

  add(run: KeptRun, priceVersion: string, storedAt: number): void {
    this.#runs.add(amountsOf(run, run.modelCalls + run.toolCalls));
    this.#runs.setFrom(AMOUNTS.length, otherNumbersOf(run, storedAt));
    const labels = labelsOf(run, priceVersion);
    for (let i = 0; i < labels.length; i++)
      this.#runs.set(NUMBERS.length + i, this.#code(i, labels[i] as string));
    for (const share of modelShares(run)) {
      this.#models.add(amountsOf(share, share.steps));
      this.#models.set(AMOUNTS.length, this.size);
      this.#models.set(AMOUNTS.length + 1, this.#code(LABELS.length, share.model));
      this.#models.set(AMOUNTS.length + 2, this.#code(LABELS.length + 1, share.provider));
    }
    this.size++;
    this.#steps += run.steps.length;
  }

  get full(): boolean {
    return this.size >= RUNS_PER_BLOCK || this.#steps >= STEPS_PER_BLOCK;
  }

  get times(): Times {
    return Object.fromEntries(CLOCKS.map((clock) => [clock, rangeOf(this.column(clock))])) as Times;
  }

  column(name: string): Float64Array {
    return (name.startsWith("model.") ? this.#models : this.#runs).column(name);
  }

  names(label: string): string[] {
    return (this.#dictionaries[DICTIONARIES.indexOf(label)] as Dictionary).names;
  }

  /** Everything that `sealedBlock` will ask for. */
  *blobs(): Iterable<[name: string, data: Buffer]> {
    for (const name of [...RUN_COLUMNS, ...MODEL_COLUMNS]) yield [name, packColumn(this.column(name))];
    for (const label of DICTIONARIES)
      yield [`${label}.names`, Buffer.from(JSON.stringify(this.names(label)))];
  }

  #code(dictionary: number, name: string): number {
    return (this.#dictionaries[dictionary] as Dictionary).codeOf(name);
  }
}

/**
 * A full block, whose columns are read from the database each time they are needed. A column that was added after the
 * block was written holds zeros, and a label the empty name.
 */
export function sealedBlock(header: BlockHeader, read: (name: string) => Buffer | undefined): Block {
  const column = (name: string): Column => {
    const packed = read(name);
    if (packed) return unpackColumn(packed);
    return new Uint8Array(name === "model.provider" ? column("model.run").length : header.size);
  };
  return { ...header, column, names: (label) => JSON.parse(read(`${label}.names`)?.toString() ?? '[""]') };
}
