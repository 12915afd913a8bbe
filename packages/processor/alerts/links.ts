import { type AlertPolicy, toUsd } from "../../core/index.ts";
import type { Alert, Example, OpenRun } from "./alert.ts";

/** A view of the processor's page, such as `?class=research`. */
export const pageLink = (pageUrl: string | undefined, query: Record<string, string>) =>
  pageUrl && new URL(`?${new URLSearchParams(query)}`, pageUrl).href;

/** A sender's clock may be this far ahead, so that its runs seem to end after the alert that they raised. */
const SKEW_MS = 60_000;

/**
 * The page's query for the runs that raised an alert, which a month of healthy ones would drown out. Like the
 * alert it goes by when they ended, since they may have started long before its window.
 */
export function runsBehind(
  { kind, taskClass, firedAt }: Pick<Alert, "kind" | "taskClass" | "firedAt">,
  { windowMs }: AlertPolicy,
): { class: string; since?: string; until?: string; clock?: string } {
  if (kind === "open_run_spend") return { class: taskClass };
  const after = (ms: number) => new Date(Date.parse(firedAt) + ms).toISOString().slice(0, 19);
  const since = after(-windowMs * (kind === "median_shift" ? 2 : 1));
  return { class: taskClass, since, until: after(SKEW_MS), clock: "end" };
}

export function exampleOf(
  { traceId, spanId, cost }: OpenRun,
  settings: AlertPolicy,
  pageUrl: string | undefined,
): Example {
  return {
    traceId,
    spanId,
    usd: toUsd(cost),
    url: pageLink(pageUrl, { trace: traceId, span: spanId }),
    traceUrl: settings.traceUrl?.replaceAll("{traceId}", traceId),
  };
}
