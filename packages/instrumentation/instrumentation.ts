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
  readonly instrumentationName = "runledger";
  readonly instrumentationVersion = VERSION;
  #config: InstrumentationConfig = { enabled: true };

  /** @throws PolicyError if the policy has a mistake. */
  constructor(policy?: PolicyInput) {
    processRunledger().register(policy);
  }

  enable(): void {
    processRunledger().register();
  }

  /** Lets calls through `fetch` pass untouched, until `enable`, `register` or `withRun` is called. */
  disable(): void {
    processRunledger().stopGating();
  }

  setTracerProvider(): void {}

  setMeterProvider(): void {}

  getConfig(): InstrumentationConfig {
    return this.#config;
  }

  setConfig(config: InstrumentationConfig): void {
    this.#config = { enabled: true, ...config };
  }
}
