import type { MeterProvider, TracerProvider } from "@opentelemetry/api";
import type { PolicyInput } from "../core/index.ts";
import { processRunledger } from "./register.ts";
import { VERSION } from "./version.ts";

interface InstrumentationConfig {
  enabled?: boolean;
}

/**
 * Runledger as an OpenTelemetry instrumentation. Making one does what `register(policy)` does.
 *
 * @example
 * new NodeSDK({ instrumentations: [new RunledgerInstrumentation({ defaults: { ceilings: { usd: 2 } } })] }).start();
 */
export class RunledgerInstrumentation {
  // It has the shape of `Instrumentation` without its base class, which would tie the host to one SDK version.
  /** The name under which the OpenTelemetry SDK lists it. */
  readonly instrumentationName = "runledger";
  /** The package's version. */
  readonly instrumentationVersion = VERSION;
  readonly #runledger = processRunledger();
  #config: InstrumentationConfig = { enabled: true };

  /**
   * @param policy Takes the place of the policy file.
   * @throws PolicyError if the policy has a mistake.
   */
  constructor(policy?: PolicyInput) {
    this.#runledger.registerExplicitly(policy);
  }

  /** Undoes `disable`. A new instrumentation is enabled already. */
  enable(): void {
    this.#config = { ...this.#config, enabled: true };
    this.#runledger.runtime.enabled = true;
  }

  /** Until `enable` or `register`, nothing is refused or recorded, and `withRun` only runs its function. */
  disable(): void {
    this.#config = { ...this.#config, enabled: false };
    this.#runledger.runtime.enabled = false;
  }

  /** Spans go to this provider, and not to the global one. */
  setTracerProvider(provider: TracerProvider): void {
    this.#runledger.runtime.telemetry.providers.useTracer(provider);
  }

  /** Metrics go to this provider, and not to the global one. */
  setMeterProvider(provider: MeterProvider): void {
    this.#runledger.runtime.telemetry.providers.useMeter(provider);
  }

  /** For the OpenTelemetry SDK, which reads `enabled` from it. */
  getConfig(): InstrumentationConfig {
    return this.#config;
  }

  /** For the OpenTelemetry SDK. It changes no budget: pass a policy to `register` for that. */
  setConfig(config: InstrumentationConfig): void {
    this.#config = { enabled: true, ...config };
  }
}
