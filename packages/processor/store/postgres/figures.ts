import { BINS, binOf } from "./bins.ts";

/** How the figures of several runs, or of several roll-ups' rows, become one. */
type Merge = "sum" | "min" | "max" | "bins";

/** `of` names a run `r` or, for the amounts of one model or provider, its share. */
interface Figure {
  merge: Merge;
  value(of: string): string;
  when?: string;
  /** Its values are bins already. */
  binned?: true;
}

const sum = (value: Figure["value"]): Figure => ({ merge: "sum", value });
const amount = (column: string) => sum((of) => `${of}.${column}`);
const steps = (of: string) => (of === "r" ? "(r.model_calls + r.tool_calls)" : `${of}.steps`);

/** The columns of a roll-up. */
const FIGURES = {
  runs: sum(() => "1::float8"),
  cost: amount("cost"),
  first_at: { merge: "min", value: () => "floor(r.started_ms)" },
  last_at: { merge: "max", value: () => "floor(r.started_ms)" },
  unknown_cost_runs: sum(() => "r.cost_unknown::int::float8"),
  estimated_cost: amount("estimated_cost"),
  unpriced_calls: amount("unpriced_calls"),
  unpriced_tokens: amount("unpriced_tokens"),
  loose_calls: amount("loose_calls"),
  at_stake: sum(() => "r.at_stake"),
  refused_runs: sum(() => "r.refused::int::float8"),
  input: amount("input"),
  cache_read: amount("cache_read"),
  cache_write: amount("cache_write"),
  output: amount("output"),
  reasoning: amount("reasoning"),
  max_cost: { merge: "max", value: (of) => `${of}.cost`, when: "NOT r.cost_unknown" },
  ceiling: { merge: "max", value: () => "ARRAY[r.started_ms, r.ceiling]", when: "r.ceiling IS NOT NULL" },
  cost_bins: { merge: "bins", value: (of) => `${of}.cost`, when: "NOT r.cost_unknown" },
  // A run's bin is its set of pathologies, a bit for each kind, so there is room for 16 kinds.
  pathology_bins: { merge: "bins", value: () => "r.pathologies", when: "r.pathologies <> 0", binned: true },
  duration_ms: sum(() => "r.duration_ms"),
  steps: sum(steps),
  fan_out: sum(() => "r.fan_out"),
  token_bins: {
    merge: "bins",
    value: (of) => `(${of}.input + ${of}.cache_read + ${of}.cache_write + ${of}.output + ${of}.reasoning)`,
  },
  duration_bins: { merge: "bins", value: () => "r.duration_ms" },
  step_bins: { merge: "bins", value: steps },
  fan_out_bins: { merge: "bins", value: () => "r.fan_out" },
} satisfies Record<string, Figure>;

export type FigureName = keyof typeof FIGURES;

export const ALL_FIGURES = Object.keys(FIGURES) as FigureName[];

/** `FIGURES` is in order of need: a ranking reads the first few, totals more, and a summary all but the spreads. */
const before = (name: FigureName) => ALL_FIGURES.slice(0, ALL_FIGURES.indexOf(name));
export const RANKING = before("last_at");
export const TOTALS = before("refused_runs");
export const SUMMARY = before("duration_ms");

/**
 * One run's figure. With `signed` it comes from `unrolled`, and may be taken away. With `exact`, the run's own value
 * stands in the place of its bin.
 */
export function ofRun(name: FigureName, how: { of: string; signed: boolean; exact: boolean }): string {
  const figure: Figure = FIGURES[name];
  let value = figure.value(how.of);
  if (figure.merge === "sum" && how.signed) value = `r.sign * ${value}`;
  if (figure.merge === "bins") {
    const entry = `${how.signed ? "r.sign" : 1} * ${BINS} + ${figure.binned ? value : binOf(value)}`;
    value = `(${how.exact && !figure.binned ? value : entry})::text`;
  }
  return `${figure.when ? `CASE WHEN ${figure.when} THEN ${value} END` : value} AS ${name}`;
}

/** The aggregate over a group's rows. */
export function merged(name: FigureName): string {
  const { merge } = FIGURES[name];
  return merge === "bins" ? `string_agg(${name}, ' ')` : `${merge}(${name})`;
}

/** Short lists of bins are not worth adding up. */
export function compact(name: FigureName, value: string): string {
  if (FIGURES[name].merge !== "bins") return value;
  return `CASE WHEN octet_length(${value}) > 150 THEN added_bins(${value}) ELSE ${value} END`;
}

/** A roll-up's row, `kept`, with what has come since. */
export function updated(name: FigureName): string {
  const [kept, more] = [`kept.${name}`, `excluded.${name}`];
  const ways = {
    sum: `${kept} + ${more}`,
    min: `least(${kept}, ${more})`,
    max: `greatest(${kept}, ${more})`,
    bins: compact(name, `nullif(concat_ws(' ', ${kept}, ${more}), '')`),
  };
  return `${name} = ${ways[FIGURES[name].merge]}`;
}
