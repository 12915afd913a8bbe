export { withoutLedgerEntries } from "./baggage.ts";
export { Telemetry } from "./telemetry.ts";
export { inWorkerd } from "./workerd.ts";
