import { unescape as percentDecode } from "node:querystring";
import { formatUsd, toNanos } from "../../core/index.ts";
import type { Alert } from "./alert.ts";

const TIMEOUT_MS = 5000;
/** The receiver objects to this message itself, so sending it again would only hold up the ones behind it. */
const REJECTED = new Set([400, 413, 422]);

export type Delivery = { outcome: "sent" } | { outcome: "retry" | "rejected"; cause: string };

/** Slack reads `<!channel>` as a mention and `<url|text>` as a link, and has escapes for only these three. */
const plain = (text: string) =>
  text
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replace(/\p{Cc}/gu, " ");

function slackText(alert: Alert): string {
  const title = `${alert.kind} of \`${alert.taskClass}\``;
  if (alert.status === "resolved") return plain(`Resolved: ${title}, firing since ${alert.firedAt}`);
  const examples = alert.examples.map(
    ({ usd, traceId, url, traceUrl }) =>
      `Example, ${formatUsd(toNanos(usd))}: ${traceUrl ?? url ?? `trace ${traceId}`}`,
  );
  const lines = [
    `Firing: ${title}: ${alert.summary}`,
    ...alert.explanation.map((line) => `• ${line}`),
    ...examples,
  ];
  return lines.map(plain).join("\n");
}

/** One attempt. The cause never holds the URL, which is often a secret. */
export async function post(webhook: string, alert: Alert): Promise<Delivery> {
  try {
    const url = new URL(webhook);
    const headers: Record<string, string> = { "content-type": "application/json" };
    if (url.username || url.password) {
      const credentials = percentDecode(`${url.username}:${url.password}`);
      headers.authorization = `Basic ${Buffer.from(credentials).toString("base64")}`;
      url.username = "";
      url.password = "";
    }
    const response = await fetch(url, {
      method: "POST",
      headers,
      body: JSON.stringify({ text: slackText(alert), ...alert }),
      // Following one would turn the POST into a GET, and report success for a message that was lost.
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel();
    if (response.ok) return { outcome: "sent" };
    return {
      outcome: REJECTED.has(response.status) ? "rejected" : "retry",
      cause: `HTTP ${response.status}`,
    };
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    return { outcome: "retry", cause: cause?.code ?? name };
  }
}
