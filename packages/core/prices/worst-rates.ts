import type { Exposure, WorstRates } from "./model-price.ts";
import { countOf, halfDayWrite, MAX_USES, type Rates } from "./rates.ts";

/** Anthropic's rate for a one-hour write, which resellers' entries often leave out. */
const HOUR_WRITE_FACTOR = 2;

/** `writesUnasked`: whether the provider bills cache writes that the request did not ask for. */
export function worstAt(
  rates: Rates,
  inputTokens: number,
  exposure: Exposure,
  writesUnasked: boolean,
): WorstRates {
  const { cacheWrite, inputMedia, outputMedia, hostedUses } = exposure;
  let input = 0;
  let output = 0;
  let fixed = 0;
  for (const band of rates) {
    if (inputTokens <= band.above) break;
    input = Math.max(input, band.input, band.cacheRead);
    if (cacheWrite || writesUnasked) input = Math.max(input, band.cacheWrite);
    if (cacheWrite === "1h") input = Math.max(input, band.cacheWrite1h ?? band.input * HOUR_WRITE_FACTOR);
    if (cacheWrite === "12h") input = Math.max(input, halfDayWrite(band));
    for (const { medium, fresh, cached } of band.inputMedia) {
      if (inputMedia?.some((sent) => sent === medium)) input = Math.max(input, fresh, cached);
    }
    output = Math.max(output, band.output, band.reasoning);
    // A model that draws or films does so when it likes; only speech has to be asked for.
    for (const { part, rate } of band.outputParts) {
      if (part !== "audio" || outputMedia?.includes(part)) output = Math.max(output, rate);
    }
    let fees = band.perRequest;
    if (hostedUses) for (const [key, fee] of band.fees) fees += countOf(hostedUses[key], MAX_USES) * fee;
    fixed = Math.max(fixed, Math.round(fees));
  }
  return { input, output, fixed };
}

export const dearestRates = (a: WorstRates, b: WorstRates): WorstRates => ({
  input: Math.max(a.input, b.input),
  output: Math.max(a.output, b.output),
  fixed: Math.max(a.fixed, b.fixed),
});

export const timesRates = ({ input, output, fixed }: WorstRates, factor: number): WorstRates => ({
  input: input * factor,
  output: output * factor,
  fixed: fixed * factor,
});
