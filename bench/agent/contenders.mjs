// The ways to instrument an agent. Each gives `around`, which runs one job, and may give a `flush`.
import { requirePeer } from "../peers/load.mjs";

const peer = (name, exported, config) => async () => {
  const flush = await startSdk();
  const { registerInstrumentations } = requirePeer("@opentelemetry/instrumentation");
  registerInstrumentations({ instrumentations: [new (requirePeer(name)[exported])(config)] });
  return { flush };
};

const ceilings = { usd: 2, toolCalls: 50 };

async function runledger() {
  const api = await import("../../dist/instrumentation/index.js");
  api.register({ defaults: { ceilings } });
  return api;
}

export const contenders = {
  none: () => ({}),
  openInference: peer("@arizeai/openinference-instrumentation-openai", "OpenAIInstrumentation"),
  // Its token counting, which is off by default, would download a tokenizer.
  traceloop: peer("@traceloop/instrumentation-openai", "OpenAIInstrumentation", { enrichTokens: false }),
  official: peer("@opentelemetry/instrumentation-openai", "OpenAIInstrumentation"),

  /** A run for each job. */
  async withRun() {
    const { withRun, flush } = await runledger();
    async function around(job, own) {
      const { status, reasons } = await withRun({ taskClass: "bench", ceilings: own }, job);
      if (status !== "ok") throw new Error(`A run ended ${status}: ${reasons}`);
    }
    return { around, flush };
  },

  /** No change to the agent, so each conversation is a run. */
  async unmodified() {
    return { flush: (await runledger()).flush };
  },
};

/** The peers need an SDK, which exports as the `OTEL_*` variables say. */
async function startSdk() {
  const { NodeSDK } = await import("@opentelemetry/sdk-node");
  const { trace } = await import("@opentelemetry/api");
  new NodeSDK({ autoDetectResources: false }).start();
  return () => trace.getTracerProvider().getDelegate().forceFlush();
}
