import { type Nanos, type RunEvent, SHADOW_EVENT } from "../../core/index.ts";
import type { Attributes } from "./attributes.ts";
import { FIELD, type Field } from "./fields.ts";
import { readMoney } from "./read-call.ts";
import type { RunReport } from "./span.ts";

/** What the span of one of our runs says. A figure that is negative or beyond belief reads as 0. */
export function readReport(attributes: Attributes, events: RunEvent[]): RunReport {
  const money = (field: Field): Nanos => Math.max(0, readMoney(attributes, field));
  const count = (field: Field): number => {
    const value = attributes.number(field);
    return value > 0 && value < 1e12 ? Math.round(value) : 0;
  };

  const ceilings: RunReport["ceilings"] = {};
  if (attributes.has(FIELD.ceilingUsd)) ceilings.usd = money(FIELD.ceilingUsd);
  if (attributes.has(FIELD.ceilingTokens)) ceilings.tokens = count(FIELD.ceilingTokens);
  if (attributes.has(FIELD.ceilingToolCalls)) ceilings.toolCalls = count(FIELD.ceilingToolCalls);
  if (attributes.has(FIELD.ceilingWallClockMs)) ceilings.wallClockMs = count(FIELD.ceilingWallClockMs);
  const success = attributes.number(FIELD.success);

  return {
    status: attributes.text(FIELD.status),
    exceeded: attributes.text(FIELD.exceeded),
    success: attributes.has(FIELD.success) && success >= 0 && success <= 1 ? success : undefined,
    ceilings,
    fanOut: count(FIELD.runFanOut),
    totals: {
      cost: money(FIELD.runUsd),
      estimatedCost: money(FIELD.runEstimatedUsd),
      unpricedCalls: count(FIELD.runUnpricedCalls),
      unpricedTokens: count(FIELD.runUnpricedTokens),
      tokens: {
        input: count(FIELD.runInput),
        cacheRead: count(FIELD.runCacheRead),
        cacheWrite: count(FIELD.runCacheWrite),
        output: count(FIELD.runOutput),
        reasoning: count(FIELD.runReasoning),
      },
      modelCalls: count(FIELD.runModelCalls),
      toolCalls: count(FIELD.runToolCalls),
      retries: count(FIELD.runRetries),
      reflections: count(FIELD.runReflections),
      refusals: count(FIELD.runRefusals),
    },
    leaseId: attributes.spanId(FIELD.leaseId),
    unverified: attributes.has(FIELD.verified) && attributes.number(FIELD.verified) === 0,
    pathologies: attributes.text(FIELD.pathologies),
    priceVersion: attributes.text(FIELD.priceVersion),
    events: attributes.text(FIELD.mode) === "shadow" ? [{ name: SHADOW_EVENT, atMs: 0 }, ...events] : events,
    shadow: attributes.has(FIELD.shadow)
      ? {
          reasons: attributes.text(FIELD.shadow),
          exceeded: attributes.text(FIELD.shadowExceeded),
          atStake: attributes.has(FIELD.shadowUsd) ? money(FIELD.shadowUsd) : -1,
        }
      : undefined,
  };
}
