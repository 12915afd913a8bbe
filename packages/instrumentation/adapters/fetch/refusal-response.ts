import { paymentRequired } from "../../gate/payment-required.ts";
import type { BudgetExceededError } from "../../run/budget-error.ts";

/**
 * A 402 that makes OpenAI's and Anthropic's SDKs reject with the refusal itself. They, and nothing else,
 * read `x-should-retry`, at a point where a throw reaches their caller. So this needs no patch of their
 * classes, and works in ESM, CommonJS and bundles alike. Anything else sees a plain 402.
 */
export function refusalResponse(error: BudgetExceededError): Response {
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
