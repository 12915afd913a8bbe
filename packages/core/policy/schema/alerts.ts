import * as z from "zod/mini";
import { BadValue, isOff, readFactor, readMoney, readShare, readUrl } from "../quantities.ts";
import {
  about,
  aboveZero,
  count,
  optionalFields,
  period,
  scalar,
  switchedOff,
  textOrOff,
  threshold,
} from "./parts.ts";

const link = (read: (value: string) => string) =>
  scalar(textOrOff, (value) => (value === false || isOff(value) ? "" : read(value)));

export const alerts = z.union([
  switchedOff({
    tailRatio: Infinity,
    medianShift: Infinity,
    refusalRate: Infinity,
    spendPerHour: Infinity,
    openRunSpend: Infinity,
  }),
  optionalFields(() => ({
    webhook: about(
      "Where alerts are posted.",
      link((url) => readUrl(url, ["https", "http"])),
    ),
    window: about("How far back an alert looks.", period),
    minRuns: about("Runs that a window needs before a ratio or rate can alert.", count),
    tailRatio: about("Alert when p99 cost is this many times the median.", threshold(readFactor)),
    medianShift: about("Alert when the median cost has grown this many times.", threshold(readFactor)),
    refusalRate: about("Alert when this share of runs is refused a step.", threshold(aboveZero(readShare))),
    spendPerHour: about("Alert when the class spends this much an hour.", threshold(aboveZero(readMoney))),
    openRunSpend: about("Alert when an open run has spent this much.", threshold(aboveZero(readMoney))),
    traceUrl: about(
      "A link to a trace in Jaeger or Grafana, with {traceId} for its id.",
      link((url) => {
        if (!url.includes("{traceId}")) throw new BadValue("put {traceId} where the trace's id goes");
        return readUrl(url, ["https", "http"]);
      }),
    ),
  })),
]);
