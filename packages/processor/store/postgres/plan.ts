import {
  DAY_MS,
  type Dimension,
  dividesRuns,
  type Filter,
  LABELS,
  type Question,
} from "../questions/index.ts";
import { allOf, during, needsRuns, onLabels, runsWhere, type Values } from "./conditions.ts";
import { type FigureName, ofRun } from "./figures.ts";
import { GRAIN_MS, type Grain, startOf } from "./grains.ts";
import { ROLL_UPS, type RollUp } from "./roll-ups.ts";
import { COLUMNS } from "./rows.ts";
import { SERVES } from "./share-rows.ts";
import type { State } from "./state.ts";

type Grouping = Pick<Question, "by" | "periodMs">;

/** The roll-up that can answer a question, with only the grains that it can use. */
export function rollUpFor(filter: Filter, { by, periodMs = DAY_MS }: Grouping): RollUp | undefined {
  if (needsRuns(filter)) return undefined;
  const needed = [...by, ...LABELS.filter((label) => filter[label] !== undefined)].filter(
    (each) => each !== "day",
  );
  if (filter.classLike) needed.push("taskClass");
  if (filter.shadowed) needed.push("shadowFinding");
  const found = ROLL_UPS.find(
    ({ labels }) =>
      labels.some(dividesRuns) === by.some(dividesRuns) && needed.every((label) => labels.includes(label)),
  );
  const grains = found?.grains.filter(
    (grain) => !by.includes("day") || (grain !== "month" && periodMs % GRAIN_MS[grain] === 0),
  );
  return found && grains?.length ? { ...found, grains } : undefined;
}

interface Stretch {
  /** Absent for the ends that are shorter than any grain. */
  grain?: Grain;
  since: number;
  until: number;
}

/** Covers a time with the longest whole periods that fit in it. */
function cover(since: number, until: number, [grain, ...shorter]: readonly Grain[]): Stretch[] {
  if (since >= until) return [];
  if (!grain) return [{ since, until }];
  const from = Number.isFinite(since) ? startOf(grain, since - 1, 1) : since;
  const to = Number.isFinite(until) ? startOf(grain, until) : until;
  if (from >= to) return cover(since, until, shorter);
  return [...cover(since, from, shorter), { grain, since: from, until: to }, ...cover(to, until, shorter)];
}

/** What `cellsOf` is grouped by for a dimension. */
export const keyOf = (dimension: Dimension, periodMs = DAY_MS): string =>
  dimension === "day" ? `floor(first_at / ${periodMs})` : COLUMNS[dimension];

interface Cells {
  by: readonly Dimension[];
  figures: FigureName[];
  rollUp: RollUp | undefined;
  values: Values;
  state: State;
}

/**
 * A subquery whose rows add up to a filter's runs: rows of a roll-up for the whole periods, what has not been rolled
 * up yet, and runs for the ends. With no roll-up they are all runs, with exact values in place of bins.
 */
export function cellsOf(filter: Filter, { by, figures, rollUp, values, state }: Cells): string {
  const labels = by.flatMap((dimension) => (dimension === "day" ? [] : COLUMNS[dimension]));
  const [first, second] = new Set(by.filter(dividesRuns));
  const serving = first ? [`serves & ${SERVES[second ? "both" : first]} > 0`] : [];
  const fromRuns = (source: string, signed: boolean, conditions: string[] = []) => {
    const how = { of: first ? "s" : "r", signed, exact: !rollUp };
    return `SELECT ${[...labels, ...figures.map((name) => ofRun(name, how))]}
      FROM ${source} r ${first ? ", unnest(r.shares) s" : ""} WHERE ${allOf([...conditions, ...serving])}`;
  };
  if (!rollUp) return `(${fromRuns(runsWhere(filter, values, state), false)})`;

  const stretches = cover(
    Math.ceil(filter.since ?? -Infinity),
    Math.ceil(filter.until ?? Infinity),
    rollUp.grains,
  );
  const parts = stretches.map(({ grain, since, until }) => {
    if (!grain) return fromRuns(runsWhere({ ...filter, since, until }, values, state), false);
    const conditions = [...onLabels(filter, values), ...during("start", since, until), ...serving];
    return `SELECT ${[...labels, ...figures]} FROM ${rollUp.name}_by_${grain} WHERE ${allOf(conditions)}`;
  });
  const rolled = stretches.filter(({ grain }) => grain);
  const waiting =
    rolled.length > 0 ? during("started_at", rolled[0]?.since, rolled.at(-1)?.until) : ["false"];
  parts.push(fromRuns("unrolled", true, [...onLabels(filter, values), ...waiting]));
  return `(${parts.join(" UNION ALL ")})`;
}
