import { DAY_MS, dateOf, dividesRuns, type GroupKey, type Question } from "../questions/index.ts";
import { Grouping, numberKeys } from "./grouping.ts";
import type { LabelColumn, Rows } from "./rows.ts";
import type { Selection } from "./selection.ts";
import { shareRows } from "./share-rows.ts";

export interface Groups {
  /** The runs; when grouping by model or provider, a row for each of those in each run. */
  rows: Rows;
  grouping: Grouping;
  keyOf(group: number): GroupKey;
}

export function groupBy(
  selection: Selection,
  { by, periodMs = DAY_MS }: Pick<Question, "by" | "periodMs">,
): Groups {
  const shares = by.some(dividesRuns) ? shareRows(selection, by.filter(dividesRuns)) : undefined;
  const rows = shares ?? selection;
  const labelled = by.map((dimension) => {
    if (dimension === "day") return { dimension, ...periods(rows, periodMs) };
    if (dividesRuns(dimension)) return { dimension, ...(shares as Rows<typeof dimension>).labels(dimension) };
    return { dimension, ...rows.labels(dimension) };
  });

  let codes = labelled[0]?.codes ?? new Uint32Array(rows.size);
  let count = labelled[0]?.names.length ?? Math.min(1, rows.size);
  for (const next of labelled.slice(1)) {
    const [outer, inner, width] = [codes, next.codes, next.names.length];
    const pairs = numberKeys(rows.size, (row) => (outer[row] as number) * width + (inner[row] as number));
    codes = pairs.codes;
    count = pairs.keys.length;
  }

  const grouping = new Grouping(codes, count);
  const keyOf = (group: number) => {
    const row = grouping.firstRowOf(group);
    const key: GroupKey = {};
    for (const { dimension, names, codes } of labelled)
      key[dimension] = names[codes[row] as number] as string;
    return key;
  };
  return { rows, grouping, keyOf };
}

function periods(rows: Rows, periodMs: number): LabelColumn {
  const startedAt = rows.numbers("startedAt");
  const { codes, keys } = numberKeys(rows.size, (row) => Math.floor((startedAt[row] as number) / periodMs));
  return { codes, names: keys.map((period) => dateOf(period * periodMs)) };
}
