import { formatUsd, toNanos } from "../../core/index.ts";
import { postMessage } from "../../pool/index.ts";
import type { Alert } from "./alert.ts";

function linesOf(alert: Alert): string[] {
  const title = `${alert.kind} of \`${alert.taskClass}\``;
  if (alert.status === "resolved") return [`Resolved: ${title}, firing since ${alert.firedAt}`];
  const examples = alert.examples.map(
    ({ usd, traceId, url, traceUrl }) =>
      `Example, ${formatUsd(toNanos(usd))}: ${traceUrl ?? url ?? `trace ${traceId}`}`,
  );
  return [`Firing: ${title}: ${alert.summary}`, ...alert.explanation.map((line) => `• ${line}`), ...examples];
}

export const post = (webhook: string, alert: Alert) => postMessage(webhook, linesOf(alert), alert);
