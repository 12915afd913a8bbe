/** Rows divided into groups that are numbered from 0, without an object for each. */
export class Grouping {
  readonly count: number;
  readonly #groupOfRow: Uint32Array;
  /** Where each group starts among the rows, once they are put group after group. */
  readonly #starts: Uint32Array;
  readonly #firstRows: Uint32Array;
  #ordered: Uint32Array | undefined;

  constructor(groupOfRow: Uint32Array, count: number) {
    const starts = new Uint32Array(count + 1);
    const firstRows = new Uint32Array(count);
    for (let row = groupOfRow.length - 1; row >= 0; row--) {
      const group = groupOfRow[row] as number;
      (starts[group + 1] as number)++;
      firstRows[group] = row;
    }
    for (let group = 0; group < count; group++) (starts[group + 1] as number) += starts[group] as number;
    this.count = count;
    this.#groupOfRow = groupOfRow;
    this.#starts = starts;
    this.#firstRows = firstRows;
  }

  /** Row numbers, group after group. Sums do without them. */
  get #rows(): Uint32Array {
    if (this.#ordered) return this.#ordered;
    const groupOfRow = this.#groupOfRow;
    const next = this.#starts.slice();
    const rows = new Uint32Array(groupOfRow.length);
    for (let row = 0; row < rows.length; row++) rows[(next[groupOfRow[row] as number] as number)++] = row;
    this.#ordered = rows;
    return rows;
  }

  sizeOf(group: number): number {
    return (this.#starts[group + 1] as number) - (this.#starts[group] as number);
  }

  firstRowOf(group: number): number {
    return this.#firstRows[group] as number;
  }

  /** A copy of one group's part of a column, in the column's order. */
  valuesOf(column: Float64Array, group: number): Float64Array {
    const start = this.#starts[group] as number;
    const rows = this.#rows;
    const values = new Float64Array(this.sizeOf(group));
    for (let i = 0; i < values.length; i++) values[i] = column[rows[start + i] as number] as number;
    return values;
  }

  /** The rows of a few groups, in order, and those rows grouped by each group's place in `groups`. */
  only(groups: Uint32Array): { rows: Uint32Array; grouping: Grouping } {
    const placeOf = new Map(Array.from(groups, (group, place) => [group, place]));
    const rowsOf = (group: number) => [...this.#rows.subarray(this.#starts[group], this.#starts[group + 1])];
    const rows = Uint32Array.from([...groups].flatMap(rowsOf)).sort();
    const places = rows.map((row) => placeOf.get(this.#groupOfRow[row] as number) as number);
    return { rows, grouping: new Grouping(places, groups.length) };
  }

  /** A column's total for each group. */
  sums(column: Float64Array): Float64Array {
    const sums = new Float64Array(this.count);
    const groupOfRow = this.#groupOfRow;
    for (let row = 0; row < column.length; row++) {
      (sums[groupOfRow[row] as number] as number) += column[row] as number;
    }
    return sums;
  }
}

/** Gives equal keys the same number, from 0 up. `keys[number]` is the key. */
export function numberKeys(
  size: number,
  keyOf: (row: number) => number,
): { codes: Uint32Array; keys: number[] } {
  const numbers = new Map<number, number>();
  const codes = new Uint32Array(size);
  for (let row = 0; row < size; row++) {
    const key = keyOf(row);
    let code = numbers.get(key);
    if (code === undefined) {
      code = numbers.size;
      numbers.set(key, code);
    }
    codes[row] = code;
  }
  return { codes, keys: [...numbers.keys()] };
}
