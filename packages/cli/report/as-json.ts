import { type Nanos, toUsd } from "../../core/index.ts";
import {
  byClassAlone,
  type GroupSummary,
  hasKnownCost,
  type Report,
  type ShadowTotals,
  type StoredSummary,
  shadowGroups,
} from "../../processor/index.ts";

/** The lists are read as they are printed. */
export async function asJson(report: Report, { runs, openRuns }: { runs: boolean; openRuns: number }) {
  const { source, filter, groups } = report;
  const classes = byClassAlone(report)
    ? report
    : await source.summarise(filter, { by: ["taskClass"], spreads: true });
  const shadowOfClasses = byClassAlone(report)
    ? report.shadow
    : await shadowGroups(source, filter, ["taskClass"]);
  return {
    since: timeOf(filter.since),
    until: timeOf(filter.until),
    runsDeletedBefore: timeOf(report.keptFrom),
    priceVersions: report.priceVersions,
    total: {
      runs: report.runs,
      usd: toUsd(report.cost),
      ...basisOf(report.cost, report),
      unknownCostRuns: report.unknownCostRuns || undefined,
    },
    openRuns,
    classes: map(classes.groups, (group) => groupJson(group, shadowOfClasses.of(group.key))),
    groups: byClassAlone(report)
      ? undefined
      : map(groups, (group) => groupJson(group, report.shadow.of(group.key))),
    runs: runs ? runPages(source.summaries(filter)) : undefined,
  };
}

const timeOf = (at: number | undefined) => (at === undefined ? undefined : new Date(at).toISOString());

async function* runPages(pages: AsyncIterable<StoredSummary[]>) {
  for await (const page of pages) yield page.map(runJson);
}

function* map<From, To>(items: Iterable<From>, convert: (item: From) => To): Iterable<To> {
  for (const item of items) yield convert(item);
}

const basisOf = (
  cost: Nanos,
  parts: Pick<Report, "estimatedCost" | "unpricedCalls" | "unpricedTokens" | "looseCalls">,
) => ({
  measuredUsd: toUsd(cost - parts.estimatedCost),
  estimatedUsd: toUsd(parts.estimatedCost),
  unpricedCalls: parts.unpricedCalls,
  unpricedTokens: parts.unpricedTokens,
  looseCalls: parts.looseCalls,
});

function inUsd(group: GroupSummary) {
  const { p50, p95, p99, max, total } = group.cost;
  const usd = (cost: Nanos) => (hasKnownCost(group) ? toUsd(cost) : null);
  return { p50: usd(p50), p95: usd(p95), p99: usd(p99), max: usd(max), total: toUsd(total) };
}

const stakeInUsd = <Rest>({ atStake, ...rest }: Rest & { atStake: Nanos }) => ({
  ...rest,
  atStakeUsd: toUsd(atStake),
});

const shadowJson = ({ degraded, stopped, atStake, causes }: ShadowTotals) =>
  stakeInUsd({ degraded, stopped, atStake, causes: causes.map(stakeInUsd) });

const groupJson = (group: GroupSummary, shadow: ShadowTotals | undefined) =>
  Object.assign({}, group.key, {
    runs: group.runs,
    usd: inUsd(group),
    tailRatio: group.cost.ratio,
    ...basisOf(group.cost.total, group),
    unknownCostRuns: group.unknownCostRuns || undefined,
    ceilingUsd: group.ceiling === null ? null : toUsd(group.ceiling),
    refusalRate: group.refusedRuns / group.runs,
    ...group.spreads(),
    tokensByClass: group.tokensByClass(),
    pathologies: group.pathologies,
    shadow: shadow && shadowJson(shadow),
  });

const runJson = (run: StoredSummary) => ({
  traceId: run.traceId,
  spanId: run.spanId,
  taskClass: run.taskClass,
  taskId: run.taskId,
  tenant: run.tenant || undefined,
  user: run.user || undefined,
  entryPoint: run.entryPoint || undefined,
  service: run.service || undefined,
  serviceVersion: run.serviceVersion || undefined,
  startedAt: new Date(run.startedAt).toISOString(),
  durationMs: run.durationMs,
  status: run.status,
  exceeded: run.exceeded || undefined,
  success: run.success,
  usd: run.costUnknown ? null : toUsd(run.cost),
  costUnknown: run.costUnknown,
  ...basisOf(run.cost, run),
  ceilingUsd: run.ceilings.usd === undefined ? undefined : toUsd(run.ceilings.usd),
  priceVersion: run.priceVersion,
  tokens: run.tokens,
  modelCalls: run.modelCalls,
  toolCalls: run.toolCalls,
  retries: run.retries,
  reflections: run.reflections,
  refusals: run.refusals,
  fanOut: run.fanOut,
  shadow: run.shadow && stakeInUsd(run.shadow),
  pathologies: run.pathologies.map(({ cost, ...finding }) => ({ ...finding, usd: toUsd(cost) })),
});
