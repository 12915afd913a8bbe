import {
  type Context,
  INVALID_SPAN_CONTEXT,
  type Span,
  type SpanOptions,
  type Tracer,
} from "@opentelemetry/api";
import { AlwaysOnSampler, type SpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";
import { SCOPE_NAME } from "./export/span-data.ts";

/** Makes a second span with the same ids as another, which no sampler, limit or queue of the first can touch. */
export class Copier {
  readonly #tracer: Tracer;
  #ids = INVALID_SPAN_CONTEXT;

  constructor(processor: SpanProcessor) {
    this.#tracer = new TracerProvider({
      spanProcessors: [processor],
      sampler: new AlwaysOnSampler(),
      idGenerator: { generateTraceId: () => this.#ids.traceId, generateSpanId: () => this.#ids.spanId },
    }).getTracer(SCOPE_NAME);
  }

  /** A span that stands for `original`, and passes every change to it and to a copy. */
  withCopy(original: Span, name: string, options: SpanOptions, parent: Context): Span {
    this.#ids = original.spanContext();
    return new SpanPair(original, this.#tracer.startSpan(name, options, parent));
  }
}

type Args<Method extends keyof Span> = Parameters<Span[Method]>;

class SpanPair implements Span {
  readonly #original: Span;
  readonly #copy: Span;

  constructor(original: Span, copy: Span) {
    this.#original = original;
    this.#copy = copy;
  }

  spanContext() {
    return this.#original.spanContext();
  }

  isRecording() {
    return this.#copy.isRecording();
  }

  setAttribute(...args: Args<"setAttribute">) {
    return this.#each((span) => span.setAttribute(...args));
  }

  setAttributes(...args: Args<"setAttributes">) {
    return this.#each((span) => span.setAttributes(...args));
  }

  addEvent(...args: Args<"addEvent">) {
    return this.#each((span) => span.addEvent(...args));
  }

  addLink(...args: Args<"addLink">) {
    return this.#each((span) => span.addLink(...args));
  }

  addLinks(...args: Args<"addLinks">) {
    return this.#each((span) => span.addLinks(...args));
  }

  setStatus(...args: Args<"setStatus">) {
    return this.#each((span) => span.setStatus(...args));
  }

  updateName(...args: Args<"updateName">) {
    return this.#each((span) => span.updateName(...args));
  }

  recordException(...args: Args<"recordException">) {
    this.#each((span) => span.recordException(...args));
  }

  end(...args: Args<"end">) {
    this.#each((span) => span.end(...args));
  }

  #each(change: (span: Span) => void): this {
    change(this.#original);
    change(this.#copy);
    return this;
  }
}
