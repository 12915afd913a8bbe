import {
  DAY_MS,
  dividesRuns,
  type GroupSummary,
  highest,
  type Ranking,
  type SummaryQuestion,
  spreadOf,
} from "../questions/index.ts";
import { ColumnGroup, columnsOf, knownCosts } from "./column-group.ts";
import { type Groups, groupBy } from "./group-by.ts";
import type { Selection } from "./selection.ts";

/** Groups that hold under this share of the runs are read on their own. */
const FEW = 0.05;

/** The groups that a question asks for. Their figures are worked out when they are first read. */
export function summarise(selection: Selection, question: SummaryQuestion): Ranking<GroupSummary> {
  const groups = groupBy(selection, question);
  const { grouping } = groups;
  const all = columnsOf(groups.rows, grouping);
  const { scores, days } = scoresOf(groups, all, question);
  let count = 0;
  for (let group = 0; group < grouping.count; group++) {
    if (grouping.sizeOf(group) < (question.fewestRuns ?? 0)) scores[group] = -Number.MAX_VALUE;
    else count++;
  }
  const ranked = highest(scores, Math.min(count, question.limit ?? Infinity));
  if (days) {
    const spend = all.sums("cost");
    ranked.sort(
      (a, b) => (days[a] as number) - (days[b] as number) || (spend[b] as number) - (spend[a] as number),
    );
  }

  // When a table shows a few of a million groups, the other columns are read for their runs alone.
  const shown = ranked.reduce((runs, group) => runs + grouping.sizeOf(group), 0);
  const few = !question.by.some(dividesRuns) && shown < FEW * selection.size && grouping.only(ranked);
  const columns = few ? columnsOf(selection.pick(few.rows), few.grouping) : all;
  return {
    count,
    groups: {
      *[Symbol.iterator]() {
        for (const [place, group] of ranked.entries())
          yield new ColumnGroup(groups.keyOf(group), columns, few ? place : group);
      },
    },
  };
}

function scoresOf(
  { grouping }: Groups,
  columns: ReturnType<typeof columnsOf>,
  { order = "spend", periodMs = DAY_MS }: SummaryQuestion,
): { scores: Float64Array; days?: Float64Array } {
  const each = (score: (group: number) => number) =>
    new Float64Array(grouping.count).map((_, group) => score(group));
  if (order === "runs" || grouping.count < 2) return { scores: each((group) => grouping.sizeOf(group)) };
  const spend = columns.sums("cost");
  if (order === "spend") return { scores: spend.slice() };
  if (order === "ratio") {
    const ratioOf = (group: number) =>
      grouping.sizeOf(group) === 1 && !columns.sums("costUnknown")[group]
        ? Math.sign(spend[group] as number)
        : (spreadOf(knownCosts(columns, group)).ratio ?? 0);
    return { scores: each(ratioOf) };
  }
  // The day is the whole part of a score and spend its fraction, so a limit keeps the latest days.
  const startedAt = columns.column("startedAt");
  const days = each((group) => Math.floor((startedAt[grouping.firstRowOf(group)] as number) / periodMs));
  const dearest = spend.reduce((most, total) => Math.max(most, total), 0);
  return {
    scores: each((group) => (days[group] as number) + (spend[group] as number) / (dearest + 1) / 2),
    days,
  };
}
