/** Rows divided into groups that are numbered from 0, without an object for each. */
export class Grouping {
  readonly count: number;
  readonly #groupOfRow: Uint32Array;
  /** Row numbers, group after group, and where each group starts among them. */
  readonly #rows: Uint32Array;
  readonly #starts: Uint32Array;

  constructor(groupOfRow: Uint32Array, count: number) {
    const starts = new Uint32Array(count + 1);
    for (let row = 0; row < groupOfRow.length; row++) (starts[(groupOfRow[row] as number) + 1] as number)++;
    for (let group = 0; group < count; group++) (starts[group + 1] as number) += starts[group] as number;
    const next = starts.slice();
    const rows = new Uint32Array(groupOfRow.length);
    for (let row = 0; row < rows.length; row++) rows[(next[groupOfRow[row] as number] as number)++] = row;
    this.count = count;
    this.#groupOfRow = groupOfRow;
    this.#rows = rows;
    this.#starts = starts;
  }

  sizeOf(group: number): number {
    return (this.#starts[group + 1] as number) - (this.#starts[group] as number);
  }

  firstRowOf(group: number): number {
    return this.#rows[this.#starts[group] as number] as number;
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
