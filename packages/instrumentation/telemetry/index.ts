export { withoutLedgerEntries } from "./baggage.ts";
export { Telemetry } from "./telemetry.ts";
