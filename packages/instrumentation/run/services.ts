import { WaitQueues } from "../../core/index.ts";
import { Telemetry } from "../telemetry/index.ts";
import { type Clock, systemClock } from "./clock.ts";
import { Latencies } from "./latencies.ts";
import { Warnings } from "./warnings.ts";

/** What a test may replace. */
export interface ServiceOptions {
  clock?: Clock;
  warnings?: Warnings;
}

/** The part of the runtime that each run works with. It knows of no run. */
export class Services {
  readonly clock: Clock;
  readonly warnings: Warnings;
  readonly telemetry: Telemetry;
  readonly latencies = new Latencies();
  readonly waitQueues = new WaitQueues((drain) => queueMicrotask(() => drain(this.clock.now())));

  constructor({ clock = systemClock, warnings = new Warnings() }: ServiceOptions) {
    this.clock = clock;
    this.warnings = warnings;
    this.telemetry = new Telemetry({ warn: (cause, message) => warnings.once(cause, message) });
  }
}
