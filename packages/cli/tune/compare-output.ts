import {
  counted,
  formatCount,
  formatKept,
  formatPercent,
  formatUsd,
  printable,
  toUsd,
} from "../../core/index.ts";
import {
  type Comparison,
  type Interval,
  type Judgement,
  METRIC_TITLES,
  METRICS,
} from "../../processor/index.ts";
import { notesText, table, words } from "../terminal/index.ts";

export interface Heading {
  a: string;
  b: string;
  confidence: number;
}

const MOST_CLASSES = 50;

const figuresOf = ({ figures }: Judgement) =>
  METRICS.flatMap((metric) => (figures[metric] ? [{ metric, ...figures[metric] }] : []));

/** Costs are in USD. JSON writes an open end of an interval as null. */
function judgementJson(judgement: Judgement) {
  const figures = figuresOf(judgement).map(({ metric, a, b, change, verdict }) => {
    const unit = metric === "successRate" ? Number : toUsd;
    const inUnit = ({ value, low, high }: Interval) => ({
      value: unit(value),
      low: unit(low),
      high: unit(high),
    });
    return [metric, { a: inUnit(a), b: inUnit(b), change: inUnit(change), verdict: verdict ?? null }];
  });
  const { verdict, runs, paired } = judgement;
  return {
    verdict,
    runs,
    paired: paired && { ...paired, verdict: paired.verdict ?? null },
    ...Object.fromEntries(figures),
  };
}

export const compareJson = ({ overall, classes, ...facts }: Comparison, heading: Heading) => ({
  ...heading,
  ...facts,
  overall: judgementJson(overall),
  classes: classes.map((each) => ({ taskClass: each.taskClass, ...judgementJson(each) })),
});

export function compareText(comparison: Comparison, { a, b, confidence }: Heading): string {
  const { overall, classes, notes } = comparison;
  return [
    `A: ${printable(a)}, ${counted(overall.runs.a, "run")}\nB: ${printable(b)}, ${counted(overall.runs.b, "run")}\n`,
    `${figureTable(overall)}In brackets: ${formatKept(confidence)} confidence intervals. A ? is an end that takes more runs to know.\n`,
    pairedLine(overall),
    classes.length > 0 ? classTable(classes) : "",
    notesText(notes),
    `${conclusion(comparison)}\n`,
  ]
    .filter(Boolean)
    .join("\n");
}

function pairedLine({ paired }: Judgement): string {
  if (!paired) return "";
  const change = show(paired.change, (share) => `${share < 0 ? "-" : "+"}${formatPercent(Math.abs(share))}`);
  return `Cost of the same task, over ${counted(paired.tasks, "paired task")}: ${change}${paired.verdict ? `, ${paired.verdict}` : ""}.\n`;
}

function figureTable(judgement: Judgement): string {
  const rows = figuresOf(judgement).map(({ metric, a, b, change, verdict }) => {
    const plain = metric === "successRate" ? formatPercent : (nanos: number) => formatUsd(Math.round(nanos));
    const signed = (value: number) => `${value < 0 ? "-" : "+"}${plain(Math.abs(value))}`;
    return [METRIC_TITLES[metric], show(a, plain), show(b, plain), show(change, signed), verdict ?? ""];
  });
  return table(words("", "A", "B", "B MINUS A", ""), rows);
}

function show({ value, low, high }: Interval, format: (value: number) => string): string {
  const [from, to] = [low, high].map((end) => (Number.isFinite(end) ? format(end) : "?"));
  return `${format(value)} (${from} to ${to})`;
}

function classTable(classes: Comparison["classes"]): string {
  const pair = (figure: { a: Interval; b: Interval } | undefined, format: (value: number) => string) =>
    figure ? `${format(figure.a.value)} → ${format(figure.b.value)}` : "unknown";
  return table(
    words("CLASS", "RUNS", "SUCCESS", "MEAN", "MEDIAN", "VERDICT"),
    classes
      .filter(({ verdict }, rank) => rank < MOST_CLASSES || verdict === "regression")
      .map(({ taskClass, runs, figures, verdict }) => [
        taskClass,
        `${formatCount(runs.a)} → ${formatCount(runs.b)}`,
        pair(figures.successRate, formatPercent),
        pair(figures.mean, formatUsd),
        pair(figures.p50, formatUsd),
        verdict,
      ]),
  );
}

function conclusion({ overall, classes, successKnown }: Comparison): string {
  const regressed =
    overall.verdict === "regression" ? undefined : classes.find((each) => each.verdict === "regression");
  const { verdict, figures } = regressed ?? overall;
  switch (verdict) {
    case "regression": {
      const dearer = successKnown ? "is dearer, with no clear gain in success" : "is dearer";
      const how = figures.successRate?.verdict === "worse" ? "succeeds less often" : dearer;
      return `Regression${regressed ? ` in ${printable(regressed.taskClass)}` : ""}: B ${how}.`;
    }
    case "improvement":
      return `Improvement: B ${figures.successRate?.verdict ? "succeeds more often" : "is cheaper"}, and nothing is clearly worse.`;
    case "trade-off":
      return `Trade-off: B is dearer on some measures, but ${figures.successRate?.verdict ? "succeeds more often" : "its mean cost is lower"}.`;
    case "no clear change":
      return "No clear change. The intervals show how large a one could still be hidden.";
    case "too few runs":
      return "No verdict: too few runs.";
  }
}
