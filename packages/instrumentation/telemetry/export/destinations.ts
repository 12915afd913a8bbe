import type { Attributes } from "@opentelemetry/api";
import { ExportResultCode } from "@opentelemetry/core";
import { BatchSpanProcessor, type SpanExporter, type SpanProcessor } from "@opentelemetry/sdk-trace";
import { inWorkerd } from "../workerd.ts";
import { Deliveries } from "./deliveries.ts";
import { ExportThread } from "./export-thread.ts";
import { fetchSender } from "./fetch-sender.ts";
import type { Measurement } from "./instruments.ts";
import type { Batch } from "./sender.ts";
import type { ExportSettings, SpanTarget, Target, Warn } from "./settings.ts";
import { toSpanData } from "./span-data.ts";

/** How many spans may wait for a slow endpoint. */
const MAX_UNSENT = 50_000;

/** Everything that we export ourselves: a batch processor for each target, and the exporters behind them. */
export class Destinations {
  /** For the targets that the `OTEL_*` variables name, the processor apart. */
  readonly toBackends: SpanProcessor[];
  readonly toProcessor: SpanProcessor | undefined;
  readonly toMetrics: ((measurement: Measurement) => void) | undefined;
  readonly hostReachesProcessor: boolean;
  readonly #settings: ExportSettings;
  readonly #warn: (message: string) => void;
  readonly #batchers: SpanProcessor[] = [];
  #exporters: ExportThread | Deliveries | undefined;

  constructor(settings: ExportSettings, warn: Warn) {
    this.#settings = settings;
    this.#warn = (message) => warn("export", message);
    this.toBackends = settings.traces.map((target) => this.#batcherFor(target));
    this.toProcessor = settings.processor && this.#batcherFor(settings.processor);
    this.toMetrics = settings.metrics
      ? (measurement) => this.#send({ kind: "metrics" }, [measurement])
      : undefined;
    this.hostReachesProcessor = settings.hostReachesProcessor;
  }

  /** A host often names its service in code, and the processor's copies of its spans should carry that name. */
  nameService(read: () => Attributes | undefined): void {
    const { processor } = this.#settings;
    if (processor) processor.service ??= read();
  }

  /** Whether spans leave from this thread, and so cannot once the process is exiting. */
  needEventLoop(): boolean {
    return this.#batchers.length > 0 && this.#started() instanceof Deliveries;
  }

  async flush(): Promise<void> {
    this.#handOver();
    await this.#exporters?.drain();
  }

  flushBlocking(): void {
    this.#handOver();
    if (this.#exporters instanceof ExportThread) this.#exporters.drainBlocking();
  }

  /** A batch processor calls its exporter before `forceFlush` returns, so this works during an exit too. */
  #handOver(): void {
    for (const batcher of this.#batchers) void batcher.forceFlush();
  }

  #batcherFor(target: SpanTarget): SpanProcessor {
    const exporter: SpanExporter = {
      export: (spans, done) => {
        this.#send(target, spans.map(toSpanData));
        done({ code: ExportResultCode.SUCCESS });
      },
      shutdown: async () => {},
    };
    // The default queue silently drops a burst. Spans wait in this one only until the running code yields.
    const maxQueueSize = Number.POSITIVE_INFINITY;
    const batcher = new BatchSpanProcessor({ ...this.#settings.batching, exporter, maxQueueSize });
    this.#batchers.push(batcher);
    return batcher;
  }

  #send(target: Target, batch: Batch): void {
    try {
      const exporters = this.#started();
      if (exporters.unsent < MAX_UNSENT) void exporters.send(target, batch);
      else
        this.#warn(`${MAX_UNSENT} spans wait to be exported, so new ones are dropped. Budgets still hold.`);
    } catch (error) {
      this.#warn(`could not export spans (${error}). Budgets still hold.`);
    }
  }

  #started(): ExportThread | Deliveries {
    this.#exporters ??= this.#startThread() ?? new Deliveries(fetchSender, this.#warn);
    return this.#exporters;
  }

  #startThread(): ExportThread | undefined {
    // There a bundler may put a stub in the place of `Worker`, which does nothing and does not fail.
    if (inWorkerd()) return undefined;
    const { metrics, traces } = this.#settings;
    try {
      return new ExportThread(metrics || traces.some(({ kind }) => kind === "grpc"), this.#warn);
    } catch {
      // As under Node's permission model.
      return undefined;
    }
  }
}
