import type { Attributes } from "@opentelemetry/api";
import { type ExportResult, ExportResultCode } from "@opentelemetry/core";
import {
  defaultResource,
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import type { SpanExporter } from "@opentelemetry/sdk-trace";
import type { Measurement } from "./instruments.ts";
import { fromSpanData, type SpanData } from "./span-data.ts";

/** Spans for a target of spans, measurements for that of metrics. */
export type Batch = SpanData[] | Measurement[];

/** Delivers the batches of one target. */
export interface Sender {
  /** Rejects once the exporter's retries are used up. */
  send(batch: Batch): Promise<void>;
  /** Sends what the sender itself holds. */
  flush?(): Promise<void>;
}

/** The SDK's defaults, `OTEL_SERVICE_NAME` and `OTEL_RESOURCE_ATTRIBUTES`. No detector asks the network. */
export const resourceFromEnv = (): Resource =>
  defaultResource().merge(detectResources({ detectors: [envDetector] }));

/** The exporters' limit on requests in flight would drop a burst. We bound the spans that wait instead. */
export const concurrencyLimit = Number.POSITIVE_INFINITY;

/** Hands spans to one of the SDK's exporters. */
export function spanSender(exporter: Pick<SpanExporter, "export">, service: Attributes = {}): Sender {
  const resource = resourceFromEnv().merge(resourceFromAttributes(service));
  return {
    send(batch: SpanData[]) {
      // The callback is made apart, so that it does not keep the spans in memory through the retries.
      const { done, result } = outcome();
      exporter.export(
        batch.map((data) => fromSpanData(data, resource)),
        done,
      );
      return result;
    },
  };
}

function outcome() {
  let done!: (result: ExportResult) => void;
  const result = new Promise<void>((resolve, reject) => {
    done = ({ code, error }) => (code === ExportResultCode.SUCCESS ? resolve() : reject(error));
  });
  return { done, result };
}

export const bearer = (token: string | undefined): Record<string, string> =>
  token ? { Authorization: `Bearer ${token}` } : {};
