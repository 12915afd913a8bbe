import type { Policy } from "../../core/index.ts";
import { toSpanId } from "../binary/index.ts";
import { BLANK_CALL, BLANK_SPAN } from "./packed-spans.ts";
import { runsOfTrace } from "./runs-of-trace.ts";
import { noTotals } from "./totals.ts";

/** A shape is forgotten with its last object. */
let specimens: object[] | undefined;

/**
 * V8 keeps a field as a small integer until it meets a fraction or a large sum, and then throws away all the
 * code compiled for that shape of object. A field that has held something else takes any number. Showing it
 * that at the start saves compiling the whole of assembly two or three times.
 */
export function loosenShapes(policy: Policy): void {
  if (specimens) return;
  const span = { ...BLANK_SPAN, id: toSpanId("1".repeat(16)), role: "model" as const, call: BLANK_CALL };
  specimens = [BLANK_SPAN, BLANK_CALL, noTotals(), runsOfTrace([span], policy)];
  loosen(specimens);
}

function loosen(record: object): void {
  for (const [key, value] of Object.entries(record)) {
    if (typeof value === "object") loosen(value);
    if (Array.isArray(record)) continue;
    Reflect.set(record, key, typeof value === "number" ? undefined : 0);
    Reflect.set(record, key, value);
  }
}
