import {
  counted,
  formatCount,
  formatPercent,
  formatRatio,
  formatUsd,
  type Policy,
  printable,
} from "../../core/index.ts";
import {
  byClassAlone,
  dividesRuns,
  explain,
  type GroupSummary,
  hasKnownCost,
  nameOf,
  type Report,
  tailAgainstMedian,
  titleOf,
} from "../../processor/index.ts";
import { type Column, figures, smallHistograms, table, words } from "../terminal/index.ts";
import { shadowTable } from "./shadow-table.ts";

const BINS_PER_DECADE = 24;
const MAX_NOTED = 10;
/** Explaining a tail reads hundreds of runs. */
const MAX_EXPLAINED = 3;

const percentile = (name: "p50" | "p95" | "p99" | "max") => (group: GroupSummary) =>
  hasKnownCost(group) ? formatUsd(group.cost[name]) : "unknown";

const FIGURES: Record<string, (group: GroupSummary) => string> = {
  runs: ({ runs }) => formatCount(runs),
  median: percentile("p50"),
  p95: percentile("p95"),
  p99: percentile("p99"),
  max: percentile("max"),
  ratio: ({ cost }) => formatRatio(cost.ratio),
  measured: (group) =>
    hasKnownCost(group) || group.spend > 0 ? formatUsd(group.spend - group.estimatedCost) : "-",
  estimated: ({ estimatedCost }) => (estimatedCost > 0 ? formatUsd(estimatedCost) : "-"),
  unpriced: ({ unpricedCalls }) => (unpricedCalls > 0 ? counted(unpricedCalls, "call") : "-"),
};

/** `width` is the terminal's. Histograms are drawn only where there is one. */
export async function asText(report: Report, policy: Policy, width: number | undefined): Promise<string> {
  const groups = [...report.groups];
  const columns = [
    ...words(...report.by.map((dimension) => titleOf(dimension).toUpperCase())),
    ...figures(...Object.keys(FIGURES).map((title) => title.toUpperCase())),
  ];
  const rows = groups.map((group) => [
    ...Object.values(group.key).map((value) => value || "(none)"),
    ...Object.values(FIGURES).map((figure) => figure(group)),
  ]);
  const tables = width === undefined ? [table(columns, rows)] : withHistograms(columns, rows, groups, width);
  const paragraphs = [await notes(report, groups, policy), totals(report, groups.length)].filter(
    (lines) => lines.length > 0,
  );
  return [
    ...tables,
    ...shadowTable(report, groups),
    ...paragraphs.map((lines) => `${lines.map(printable).join("\n")}\n`),
  ].join("\n");
}

/** As a last column where that fits, and else as a table of their own. */
function withHistograms(
  columns: Column[],
  rows: string[][],
  groups: GroupSummary[],
  width: number,
): string[] {
  const drawn = smallHistograms(groups.map((group) => group.histogram(BINS_PER_DECADE)));
  if (!drawn) return [table(columns, rows)];
  const title = `${formatUsd(drawn.from)} to ${formatUsd(drawn.to)}, log`;
  const bars = (at: number) => drawn.lines[at] as string;
  const wide = table(
    [...columns, ...words(title)],
    rows.map((cells, at) => [...cells, bars(at)]),
  );
  if (wide.split("\n").every((line) => line.length <= width)) return [wide];
  return [
    table(columns, rows),
    table(
      words("", title),
      groups.map((group, at) => [nameOf(group), bars(at)]),
    ),
  ];
}

async function notes(report: Report, groups: GroupSummary[], policy: Policy): Promise<string[]> {
  // Pathologies and refusals belong to whole runs, and say nothing of one model.
  const ofRuns = !report.by.some(dividesRuns);
  const heavy = groups
    .filter(
      ({ key, cost }) =>
        byClassAlone(report) && (cost.ratio ?? 0) >= policy.alertsFor(key.taskClass).tailRatio,
    )
    .slice(0, MAX_EXPLAINED);
  const explanations = new Map<GroupSummary, string[]>();
  for (const group of heavy)
    explanations.set(
      group,
      explain(
        await tailAgainstMedian(report.source, { ...report.filter, taskClass: group.key.taskClass }, group),
      ),
    );
  const noted = groups.flatMap((group) => {
    const lines = Object.entries(ofRuns ? group.pathologies : {}).map(
      ([kind, runs]) => `${kind} in ${counted(runs, "run")}`,
    );
    if (ofRuns && group.refusedRuns > 0)
      lines.push(`${formatPercent(group.refusedRuns / group.runs)} of runs were refused a step`);
    if (group.looseCalls > 0) lines.push(`${counted(group.looseCalls, "call")} priced by a loose name match`);
    if (group.unknownCostRuns > 0) lines.push(`cost unknown in ${counted(group.unknownCostRuns, "run")}`);
    lines.unshift(...(explanations.get(group) ?? []));
    return lines.length > 0 ? [[`${nameOf(group)}:`, ...lines.map((line) => `  ${line}`)]] : [];
  });
  const rest = noted.length > MAX_NOTED ? [`and ${noted.length - MAX_NOTED} more: see --json`] : [];
  return [...noted.slice(0, MAX_NOTED).flat(), ...rest];
}

function totals(report: Report, shown: number): string[] {
  const { cost, estimatedCost, unpricedCalls, unpricedTokens, looseCalls, unknownCostRuns } = report;
  const { since, until } = report.filter;
  const time = (word: string, at: number | undefined) => (at === undefined ? "" : ` ${word} ${inUtc(at)}`);
  const runs = counted(report.runs, "run") + time("from", since) + time("before", until);
  const lines = [
    unknownCostRuns === report.runs && cost === 0
      ? `${runs}: cost unknown.`
      : `${runs}: ${formatUsd(cost)} (${formatUsd(cost - estimatedCost)} measured, ${formatUsd(estimatedCost)} estimated).`,
  ];
  if (shown < report.count) {
    lines.unshift(
      `These are ${formatCount(shown)} of ${formatCount(report.count)} rows. --limit, --csv and --json give more.`,
    );
  }
  if (unknownCostRuns > 0) {
    lines.push(
      `No span shows the model calls of ${counted(unknownCostRuns, "run")}, so that cost is unknown and in no figure above. Instrument the model's SDK too.`,
    );
  }
  if (unpricedCalls > 0) {
    const size = unpricedTokens > 0 ? counted(unpricedTokens, "token") : "no usage reported";
    lines.push(
      `${counted(unpricedCalls, "call")} (${size}) could not be priced, so no figure above includes that spend.`,
    );
  }
  if (looseCalls > 0) {
    lines.push(
      `${counted(looseCalls, "call")} took the price of a model with a similar name, which may be wrong.`,
    );
  }
  if (unpricedCalls + looseCalls > 0) {
    lines.push("--by model names the models. A model's price goes under `models:` in the policy.");
  }
  return [...lines, `Ratio is p99 over median. Prices: ${report.priceVersions.join("; ")}.`];
}

export const stillOpen = (runs: number): string =>
  `Not in these figures: ${counted(runs, "run")} still open. ` +
  "`runledger serve` stores a run when it ends, or as incomplete after 15 minutes without a span.";

const inUtc = (at: number) => `${new Date(at).toISOString().slice(0, 16).replace("T", " ")} UTC`;

export const deletedBefore = (keptFrom: number): string =>
  `This period starts before what is kept: retention has deleted the runs from before ${inUtc(keptFrom)}.`;
