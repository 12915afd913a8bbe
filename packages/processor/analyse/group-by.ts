import type { Label, Labels, Rows, Selection } from "../store/index.ts";
import { Grouping, numberKeys } from "./grouping.ts";

/** What runs can be grouped by. A `day` is the UTC date on which a run started. */
export type Dimension = Label | "model" | "day";

export type GroupKey = Partial<Record<Dimension, string>>;

const DAY_MS = 86_400_000;

export const dayOf = (time: number): number => Math.floor(time / DAY_MS);

export interface Groups {
  /** The runs; when grouping by model, a row for each model of each run. */
  rows: Rows;
  grouping: Grouping;
  keyOf(group: number): GroupKey;
}

export function groupBy(selection: Selection, dimensions: readonly Dimension[]): Groups {
  const byModel = dimensions.includes("model") ? selection.byModel() : undefined;
  const rows = byModel ?? selection;
  const labelled = dimensions.map((dimension) => {
    if (dimension === "day") return { dimension, ...days(rows) };
    if (dimension === "model") return { dimension, ...(byModel as Rows<"model">).labels(dimension) };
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

function days(rows: Rows): Labels {
  const startedAt = rows.numbers("startedAt");
  const { codes, keys } = numberKeys(rows.size, (row) => dayOf(startedAt[row] as number));
  return { codes, names: keys.map((day) => new Date(day * DAY_MS).toISOString().slice(0, 10)) };
}
