import type { Channel } from "node:diagnostics_channel";
import { type Attributes, type Context, type ContextAPI, context, type Span } from "@opentelemetry/api";
import { toUsd } from "../../core/index.ts";
import { guardPropagators, type ReadLedger, withLedgerBaggage } from "./baggage.ts";
import { Contexts } from "./context.ts";
import { Exit } from "./exit.ts";
import { Destinations } from "./export/destinations.ts";
import { readExportSettings, type Warn } from "./export/settings.ts";
import { HostProviders } from "./host.ts";
import { Metrics } from "./metrics.ts";
import type { Ending, SpanStart } from "./signatures.ts";
import { Spans } from "./spans.ts";

/** Context, spans and metrics, through the host's OpenTelemetry if it has one and through our own SDK if not. */
export class Telemetry {
  readonly providers = new HostProviders();
  /** Spans keep their ids but go nowhere, nor do metrics. */
  paused = false;
  readonly #warn: Warn;
  readonly #contexts = new Contexts();
  readonly #exitHooks: ((ending: Ending) => void)[] = [];
  #parts: { spans: Spans; metrics: Metrics; exit: Exit } | undefined;
  #reportedElsewhere = false;

  constructor({ warn }: { warn: Warn }) {
    this.#warn = warn;
  }

  /** Prepares context, baggage and export. It registers nothing with OpenTelemetry and may be called again. */
  start(): void {
    this.lendContextTo(context);
    this.#started();
  }

  /** Makes `context` of a copy of `@opentelemetry/api` show the active run, also when the host has no SDK. */
  lendContextTo(api: ContextAPI): void {
    this.#contexts.lendTo(api);
  }

  /** Starts the span of a run or step. It has valid ids of its own whether or not anything records it. */
  startSpan(name: string, start: SpanStart, around: Context): Span {
    const { spans, exit } = this.#started();
    exit.noteActivity();
    if (!this.#recording) return spans.startUnrecorded(name, start, around);
    return spans.start(name, start, around);
  }

  /** The host's active context, with the values of the enclosing `withContext` even if the host dropped them. */
  activeContext(): Context {
    return this.#contexts.active();
  }

  /** Calls `fn` with `active` as the active context, for us and for the host. */
  withContext<T>(active: Context, fn: () => T): T {
    return this.#contexts.with(active, fn);
  }

  /**
   * Has the code that a channel runs enter the context that `contextFor` gives, if it gives one. A host's
   * context manager cannot be entered this way, so there only `activeContext` shows it.
   */
  bindContext<M>(channel: Channel, contextFor: (message: M) => Context | undefined): void {
    this.#contexts.bind(channel, contextFor);
  }

  /** A context whose baggage shows the entries that `read` returns. The host's propagator never sends them. */
  withLedgerBaggage(around: Context, read: ReadLedger): Context {
    this.#started();
    return withLedgerBaggage(around, read);
  }

  recordSpend(nanos: number, attributes: Attributes): void {
    if (this.#recording) this.#started().metrics.record("spend", toUsd(nanos), attributes);
  }

  recordRefusal(attributes: Attributes): void {
    if (this.#recording) this.#started().metrics.record("refusal", 1, attributes);
  }

  recordPoolFailure(): void {
    if (this.#recording) this.#started().metrics.record("poolFailure", 1, {});
  }

  recordRunCost(nanos: number, attributes: Attributes): void {
    if (this.#recording) this.#started().metrics.record("runCost", toUsd(nanos), attributes);
  }

  /** For a process whose steps another one reports. Its spans keep their ids but go nowhere, nor do its metrics. */
  recordNothing(): void {
    this.#reportedElsewhere = true;
  }

  get #recording(): boolean {
    return !this.paused && !this.#reportedElsewhere;
  }

  /** Has `hook` called when the process is about to end, before the last spans are sent. It may be called again. */
  onExit(hook: (ending: Ending) => void): void {
    this.#exitHooks.push(hook);
  }

  /** Sends the spans and metrics so far, ours and the host's. It never rejects and waits a few seconds at most. */
  flush(): Promise<void> {
    return this.#started().exit.flush();
  }

  #started() {
    if (!this.#parts) {
      guardPropagators();
      const destinations = new Destinations(readExportSettings(process.env, this.#warn), this.#warn);
      const exit = new Exit(this.#exitHooks, destinations, this.providers, this.#warn);
      const spans = new Spans(destinations, this.providers, (provider) =>
        exit.runHooksBeforeShutdown(provider),
      );
      this.#parts = { spans, metrics: new Metrics(destinations, this.providers), exit };
    }
    return this.#parts;
  }
}
