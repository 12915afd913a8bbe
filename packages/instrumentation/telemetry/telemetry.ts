import { guardPropagators, withLedgerBaggage } from "./baggage.ts";
import { activeContext, bindContext, lendContextManager, withContext } from "./context.ts";
import { flushTelemetry, onExit } from "./exit.ts";
import { destinations } from "./export/destinations.ts";
import { recordRefusal, recordRunCost, recordSpend } from "./metrics.ts";
import { recordNothing } from "./recording.ts";
import { startSpan } from "./start-span.ts";

/** Says a line once for each cause. */
type Warn = (cause: string, message: string) => void;

/** Context, spans and metrics, through the host's OpenTelemetry if it has one and through ours if not. */
export class Telemetry {
  readonly warn: Warn;

  constructor({ warn }: { warn: Warn }) {
    this.warn = warn;
  }

  /** Prepares context, baggage and export. It registers nothing with OpenTelemetry and may be called again. */
  start(): void {
    guardPropagators();
    lendContextManager();
    destinations();
  }

  readonly startSpan = startSpan;
  readonly activeContext = activeContext;
  readonly withContext = withContext;
  readonly bindContext = bindContext;
  readonly withLedgerBaggage = withLedgerBaggage;
  readonly recordSpend = recordSpend;
  readonly recordRefusal = recordRefusal;
  readonly recordRunCost = recordRunCost;
  readonly recordNothing = recordNothing;
  readonly onExit = onExit;
  readonly flush = flushTelemetry;
}
