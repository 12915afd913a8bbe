import { type ModelCall, uncappedOutput } from "../../core/index.ts";
import type { ModelRequest } from "../formats/index.ts";
import type { Run } from "../run/run.ts";

/** Prices what the request may be billed for on this model, beyond one capped reply. */
export function extraWorkOf(
  request: ModelRequest,
  model: string,
  reasons: boolean,
  run: Run,
): ModelCall["extra"] {
  const asked = request.extraWork?.(model);
  const uncapped = uncappedOutput(model, reasons) + (asked?.outputTokens ?? 0);
  if (!asked && uncapped === 0) return undefined;
  const { provider } = request;
  return {
    // Only an allowance, so it grows to the longest reply that the run has had.
    outputTokens: uncapped && Math.max(uncapped, run.ledger.history.longestOutput),
    models: (asked?.models ?? []).map((model) => ({
      model,
      price: run.policy.prices.find({ model, provider, at: run.now() }),
    })),
    instead: asked?.instead ?? false,
  };
}
