import type { Attributes, MeterProvider } from "@opentelemetry/api";
import { SCOPE_NAME } from "./span-data.ts";

export type Measurement = [
  instrument: "spend" | "refusal" | "poolFailure" | "runCost",
  value: number,
  attributes: Attributes,
];

/** From a tenth of a cent to $500: run costs are heavy-tailed. */
const COST_BOUNDS = [0.001, 0.01, 0.1, 1, 10, 100].flatMap((decade) => [decade, decade * 2, decade * 5]);

/** Creates our instruments on a provider and returns the way to record on them. */
export function instrumentsOn(provider: MeterProvider): (...measurement: Measurement) => void {
  const meter = provider.getMeter(SCOPE_NAME);
  const counters = {
    spend: meter.createCounter("runledger.spend", {
      unit: "{USD}",
      description: "The cost of settled steps.",
    }),
    refusal: meter.createCounter("runledger.refusals", {
      unit: "{step}",
      description: "Steps that a ceiling refused.",
    }),
    poolFailure: meter.createCounter("runledger.pool.unavailable", {
      unit: "{request}",
      description: "Requests to the pool that failed.",
    }),
  };
  const runCost = meter.createHistogram("runledger.run.cost", {
    unit: "{USD}",
    description: "The cost of finished runs.",
    advice: { explicitBucketBoundaries: COST_BOUNDS },
  });
  return (instrument, value, attributes) =>
    instrument === "runCost"
      ? runCost.record(value, attributes)
      : counters[instrument].add(value, attributes);
}
