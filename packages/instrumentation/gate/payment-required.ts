import type { BudgetExceededError } from "../run/budget-error.ts";

/** A refusal as a provider would send it. No SDK retries a 402 that says not to. */
export const paymentRequired = ({ message, code, exceeded, resetsAt }: BudgetExceededError) => ({
  status: 402,
  headers: { "content-type": "application/json", "x-should-retry": "false" },
  body: JSON.stringify({ type: "error", error: { type: code, code, message, exceeded, resetsAt } }),
});
