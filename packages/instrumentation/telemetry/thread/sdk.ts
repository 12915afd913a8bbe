// The export thread with the whole Node SDK, which adds gRPC and metrics.
import { type MeterProvider, metrics } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { instrumentsOn, type Measurement } from "../export/instruments.ts";
import { concurrencyLimit, resourceFromEnv, type Sender, spanSender } from "../export/sender.ts";
import { httpSender } from "./http-sender.ts";
import { serve } from "./serve.ts";

function metricsSender(): Sender {
  const resource = resourceFromEnv();
  new NodeSDK({ resource, autoDetectResources: false, spanProcessors: [], logRecordProcessors: [] }).start();
  const provider: MeterProvider & { forceFlush?(): Promise<void> } = metrics.getMeterProvider();
  const record = instrumentsOn(provider);
  return {
    async send(batch: Measurement[]) {
      for (const measurement of batch) record(...measurement);
    },
    flush: async () => provider.forceFlush?.(),
  };
}

serve((target) => {
  if (target.kind === "metrics") return metricsSender();
  if (target.kind === "grpc") return spanSender(new OTLPTraceExporter({ url: target.url, concurrencyLimit }));
  return httpSender(target);
});
