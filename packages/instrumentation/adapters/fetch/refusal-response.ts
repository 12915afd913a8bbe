import { paymentRequired } from "../../gate/payment-required.ts";
import type { BudgetExceededError } from "../../run/budget-error.ts";

/** The AI SDK's gateway wraps, and then retries, any error that lacks this mark of its own. */
const GATEWAY_ERROR = Symbol.for("vercel.ai.gateway.error");

/** Fails a `fetch` so that the SDK which made it rejects with the refusal itself, and does not try again. */
export function refuseFetch(error: BudgetExceededError, headers: Headers): Response {
  // SDKs that Stainless generates take any error from `fetch` for a broken connection.
  if (headers.has("x-stainless-lang")) return stainlessResponse(error);
  // Google's retries one too, but passes on an error that comes of reading a 402.
  if (headers.get("x-goog-api-client")?.includes("google-genai-sdk")) {
    const { status, headers } = paymentRequired(error);
    return new Response(new ReadableStream({ start: (body) => body.error(error) }), { status, headers });
  }
  if (headers.has("ai-gateway-protocol-version"))
    Object.defineProperty(error, GATEWAY_ERROR, { value: true });
  throw error;
}

/**
 * A 402 that makes OpenAI's and Anthropic's SDKs reject with the refusal itself. They, and nothing else,
 * read `x-should-retry`, at a point where a throw reaches their caller. So this needs no patch of their
 * classes, and works in ESM, CommonJS and bundles alike. Anything else sees a plain 402.
 */
function stainlessResponse(error: BudgetExceededError): Response {
  const { body, ...head } = paymentRequired(error);
  const response = new Response(body, head);
  const { headers } = response;
  const get = headers.get.bind(headers);
  Object.defineProperty(headers, "get", {
    value(name: string) {
      if (name === "x-should-retry") throw error;
      return get(name);
    },
  });
  return response;
}
