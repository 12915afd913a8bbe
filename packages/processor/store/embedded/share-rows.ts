import type { Label, ShareDimension } from "../questions/index.ts";
import { AMOUNTS } from "./columns.ts";
import { allRows, gatherLabels, gatherNumbers, keep, type Part, type Rows, sizeOf } from "./rows.ts";
import type { Selection } from "./selection.ts";

const COLUMNS = { model: "model.name", provider: "model.provider" };
const amounts: readonly string[] = AMOUNTS;

/** A row for each model, provider or pair of them in each run. Its amounts are its own, and the rest is the run's. */
export function shareRows(selection: Selection, by: readonly ShareDimension[]): Rows<Label | ShareDimension> {
  const parts = selection.parts.map((part) => sharesOf(part, by));
  const firsts = parts.map(({ firsts }) => firsts);
  const runs = parts.map(({ runs }) => runs);
  return {
    size: sizeOf(firsts),
    numbers(name) {
      if (!amounts.includes(name)) return gatherNumbers(runs, name);
      const values = gatherNumbers(firsts, `model.${name}`);
      let start = 0;
      for (const { firsts, repeats } of parts) {
        const column = repeats.length > 0 ? firsts.block.column(`model.${name}`) : [];
        for (let i = 0; i < repeats.length; i += 2)
          (values[start + (repeats[i + 1] as number)] as number) += column[repeats[i] as number] as number;
        start += firsts.rows.length;
      }
      return values;
    },
    labels: (name) =>
      name === "model" || name === "provider"
        ? gatherLabels(firsts, COLUMNS[name])
        : gatherLabels(runs, name),
  };
}

/**
 * One row for each group of each run, in `firsts`. When runs are grouped by provider, a run's second model from one
 * provider is added to its first. `repeats` lists those in pairs: the row, and the position that it is added to.
 */
function sharesOf(part: Part, by: readonly ShareDimension[]) {
  const { block } = part;
  const selected = new Uint8Array(block.size);
  for (let i = 0; i < part.rows.length; i++) selected[part.rows[i] as number] = 1;
  const runOf = block.column("model.run");
  const own = keep(allRows(runOf.length), (row) => selected[runOf[row] as number] === 1);
  const codes = by.length === 1 ? block.column(COLUMNS[by[0] as ShareDimension]) : allRows(runOf.length);

  const rows = new Uint32Array(own.length);
  const runs = new Uint32Array(own.length);
  const repeats: number[] = [];
  const lastPositionOf = new Int32Array(runOf.length).fill(-1);
  let size = 0;
  for (let i = 0; i < own.length; i++) {
    const row = own[i] as number;
    const code = codes[row] as number;
    const position = lastPositionOf[code] as number;
    if (position >= 0 && runs[position] === runOf[row]) repeats.push(row, position);
    else {
      lastPositionOf[code] = size;
      rows[size] = row;
      runs[size++] = runOf[row] as number;
    }
  }
  return {
    firsts: { ...part, rows: repeats.length > 0 ? rows.subarray(0, size) : own },
    runs: { ...part, rows: runs.subarray(0, size) },
    repeats,
  };
}
