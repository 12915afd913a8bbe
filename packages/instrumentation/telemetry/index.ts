import { warnOnce } from "../warn.ts";
import { Telemetry } from "./telemetry.ts";

export { withoutLedgerEntries } from "./baggage.ts";
export { Telemetry };

const shared = new Telemetry({ warn: warnOnce });
export const startTelemetry = (): void => shared.start();
export const startSpan: Telemetry["startSpan"] = (...args) => shared.startSpan(...args);
export const activeContext: Telemetry["activeContext"] = () => shared.activeContext();
export const withContext: Telemetry["withContext"] = (active, fn) => shared.withContext(active, fn);
export const bindContext: Telemetry["bindContext"] = (channel, find) => shared.bindContext(channel, find);
export const withLedgerBaggage: Telemetry["withLedgerBaggage"] = (...args) =>
  shared.withLedgerBaggage(...args);
export const recordSpend: Telemetry["recordSpend"] = (...args) => shared.recordSpend(...args);
export const recordRefusal: Telemetry["recordRefusal"] = (...args) => shared.recordRefusal(...args);
export const recordRunCost: Telemetry["recordRunCost"] = (...args) => shared.recordRunCost(...args);
export const recordNothing = (): void => shared.recordNothing();
export const onExit: Telemetry["onExit"] = (hook) => shared.onExit(hook);
export const flushTelemetry = (): Promise<void> => shared.flush();
