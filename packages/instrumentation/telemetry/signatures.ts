// The types in `Telemetry`'s signatures. They stand apart from the code that uses the SDK, so that the
// package's declarations do not lead to the SDK's, which users need not have.
import type { Attributes, Span, SpanKind } from "@opentelemetry/api";

export interface SpanStart {
  kind?: SpanKind;
  attributes: Attributes;
  /** Epoch milliseconds. */
  startTime?: number;
  /** Takes the place of the context's span. */
  parent?: Span | undefined;
}

/** After a host has shut its provider down the process may go on, but the host takes no more spans. */
export type Ending = "exit" | "host shutdown";
