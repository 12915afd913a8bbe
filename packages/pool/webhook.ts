import { unescape as percentDecode } from "node:querystring";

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

/** One attempt to post `fields`, with `lines` as the text that Slack shows. The cause never holds the URL, which is often a secret. */
export async function postMessage(webhook: string, lines: string[], fields: object): Promise<Delivery> {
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
      body: JSON.stringify({ text: lines.map(plain).join("\n"), ...fields }),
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
