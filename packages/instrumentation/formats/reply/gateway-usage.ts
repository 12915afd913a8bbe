import type { Nanos } from "../../../core/index.ts";
import { type Count, costOf } from "./usage.ts";

/** What gateways add to `usage`. */
export interface GatewayUsage {
  cost?: number | { total_cost?: number } | null;
  cost_in_usd_ticks?: number;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null } | null;
  server_tool_use_details?: { web_search_requests?: Count } | null;
  server_tool_use?: { web_search_requests?: Count } | null;
}

/** xAI's unit. */
const TICKS_PER_USD = 1e10;

export function gatewayCost(usage: GatewayUsage): Nanos | undefined {
  const { cost, cost_in_usd_ticks: ticks } = usage;
  if (ticks !== undefined) return costOf(ticks / TICKS_PER_USD);
  const charged = costOf(typeof cost === "object" ? cost?.total_cost : cost);
  if (charged === undefined || !usage.is_byok) return charged;
  // With the user's own key, OpenRouter's `cost` is only its fee, and the provider bills the rest.
  const upstream = costOf(usage.cost_details?.upstream_inference_cost);
  return upstream === undefined ? undefined : charged + upstream;
}

export const gatewaySearches = (usage: GatewayUsage): Count =>
  (usage.server_tool_use_details ?? usage.server_tool_use)?.web_search_requests;
