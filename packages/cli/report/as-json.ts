import { type Nanos, toUsd } from "../../core/index.ts";
import {
  byClassAlone,
  type GroupSummary,
  type Report,
  type Spread,
  type StoredSummary,
  summarise,
} from "../../processor/index.ts";

/** The lists are read as they are printed. */
export function asJson(report: Report, { runs, openRuns }: { runs: boolean; openRuns: number }) {
  const { selection, groups, since, until } = report;
  const classes = byClassAlone(report) ? groups : summarise(selection, { by: ["taskClass"] }).groups;
  return {
    since: since === undefined ? undefined : new Date(since).toISOString(),
    until: until === undefined ? undefined : new Date(until).toISOString(),
    priceVersions: report.priceVersions,
    total: { runs: selection.size, usd: toUsd(report.cost), ...basisOf(report.cost, report) },
    openRuns,
    classes: map(classes, groupJson),
    groups: byClassAlone(report) ? undefined : map(groups, groupJson),
    runs: runs ? map(selection.summaries(), runJson) : undefined,
  };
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

const inUsd = ({ p50, p95, p99, max, total }: Spread) => ({
  p50: toUsd(p50),
  p95: toUsd(p95),
  p99: toUsd(p99),
  max: toUsd(max),
  total: toUsd(total),
});

const groupJson = (group: GroupSummary) =>
  Object.assign({}, group.key, {
    runs: group.runs,
    usd: inUsd(group.cost),
    tailRatio: group.cost.ratio,
    ...basisOf(group.cost.total, group),
    ceilingUsd: group.ceiling === null ? null : toUsd(group.ceiling),
    refusalRate: group.refusalRate,
    ...group.spreads(),
    tokensByClass: group.tokensByClass(),
    pathologies: group.pathologies,
  });

const runJson = (run: StoredSummary) => ({
  traceId: run.traceId,
  spanId: run.spanId,
  taskClass: run.taskClass,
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
  usd: toUsd(run.cost),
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
  pathologies: run.pathologies.map(({ cost, ...finding }) => ({ ...finding, usd: toUsd(cost) })),
});
