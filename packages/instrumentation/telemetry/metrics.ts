import type { Attributes, MeterProvider } from "@opentelemetry/api";
import type { Destinations } from "./export/destinations.ts";
import { instrumentsOn, type Measurement } from "./export/instruments.ts";
import type { HostProviders } from "./host.ts";

/** Names come from traffic. Past this many values of one attribute, the rest count as `OTHER`. */
const MAX_VALUES = 100;
const OTHER = "_OTHER";

/** Records on the host's meter provider, or else on the export thread's. */
export class Metrics {
  readonly #destinations: Destinations;
  readonly #providers: HostProviders;
  readonly #valuesSeen = new Map<string, Set<unknown>>();
  #host: { provider: MeterProvider; record: (...measurement: Measurement) => void } | undefined;

  constructor(destinations: Destinations, providers: HostProviders) {
    this.#providers = providers;
    this.#destinations = destinations;
  }

  record(instrument: Measurement[0], value: number, attributes: Attributes): void {
    const provider = this.#providers.meter;
    if (!provider) {
      this.#destinations.toMetrics?.([instrument, value, this.#bounded(attributes)]);
      return;
    }
    if (this.#host?.provider !== provider) this.#host = { provider, record: instrumentsOn(provider) };
    this.#host.record(instrument, value, this.#bounded(attributes));
  }

  #bounded(attributes: Attributes): Attributes {
    const result: Attributes = {};
    for (const [key, value] of Object.entries(attributes)) {
      if (value === undefined) continue;
      const seen = this.#valuesSeen.get(key) ?? new Set();
      this.#valuesSeen.set(key, seen);
      if (seen.size < MAX_VALUES) seen.add(value);
      result[key] = seen.has(value) ? value : OTHER;
    }
    return result;
  }
}
