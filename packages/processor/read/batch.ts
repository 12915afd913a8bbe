import type { Origin, Span, SpanDraft } from "../dialects/index.ts";

/** The input is not OTLP. The message says what is wrong and where. */
export class MalformedBatchError extends Error {
  override name = "MalformedBatchError";
}

/** The request holds more spans than one request may. */
export class TooManySpansError extends MalformedBatchError {}

/** What was read from one export request. It holds no reference to the request's bytes. */
export class SpanBatch {
  readonly spans: Span[] = [];
  /** All the spans in the request. */
  spanCount = 0;
  /** Those without a valid trace id and span id, which can be part of no run. */
  rejected = 0;

  readonly #limit: number;

  constructor(limit = Number.POSITIVE_INFINITY) {
    this.#limit = limit;
  }

  /** A file is refused for a span that a request would only leave out. */
  refuseRejected(): void {
    if (this.rejected > 0) throw new MalformedBatchError("A span here has no valid trace id or span id.");
  }

  take(draft: SpanDraft, origin: Origin): void {
    if (++this.spanCount > this.#limit) {
      throw new TooManySpansError(`The request has more than ${this.#limit} spans. Send smaller batches.`);
    }
    if (!draft.traceId || !draft.id) {
      this.rejected++;
      return;
    }
    const span = draft.toSpan(origin);
    if (!span) return;
    // With `push`, V8 throws away the optimised reader when it meets the next batch's empty list.
    this.spans[this.spans.length] = span;
    const crossReference = draft.crossReferenceOf(span);
    if (crossReference) this.spans.push(crossReference);
  }
}
