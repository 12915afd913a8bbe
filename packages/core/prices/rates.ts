import type { ModelPrice as ListedPrices } from "@pydantic/genai-prices";
import { allInput, type Usage } from "../usage.ts";
import type { Cost } from "./model-price.ts";

const MEDIA = ["audio", "image", "video"] as const;
const OUTPUT_PARTS = [...MEDIA, "citation"] as const;

/**
 * Dollars per thousand uses where a model's entry names no fee, so that a hosted tool that ran is not free. They
 * are OpenAI's fees, and for web search Anthropic's too. `drawn_tokens` are those of GPT Image 1. Code execution
 * has no price.
 */
const USUAL_FEES = { web_searches: 10, storage_searches: 2.5, drawn_tokens: 0.04 };

/** Nanos per token and per use, for calls with more than `above` tokens of input. */
interface Band {
  above: number;
  input: number;
  cacheRead: number;
  cacheWrite: number;
  /** Undefined where the entry has one rate for both lifetimes. */
  cacheWrite1h: number | undefined;
  output: number;
  reasoning: number;
  inputMedia: { medium: string; key: string; cachedKey: string; fresh: number; cached: number }[];
  outputParts: { part: string; key: string; rate: number }[];
  perRequest: number;
  fees: [key: string, nanos: number][];
}

/** One price list, with its long-context tiers worked out: the lowest band first. */
export type Rates = readonly [Band, ...Band[]];

/** Where an entry has no rate, cache and media tokens cost what text does, and output costs what input does. */
function bandOf(prices: ListedPrices, above: number, factor: number): Band {
  const listed = (key: string, nanosPerUnit: number): number | undefined => {
    const price = prices[key];
    if (typeof price !== "object") return price === undefined ? undefined : price * nanosPerUnit;
    const tiers = price.tiers.filter((tier) => tier.start <= above).sort((a, b) => a.start - b.start);
    return (tiers.at(-1)?.price ?? price.base) * nanosPerUnit;
  };
  const perToken = (name: string) => listed(`${name}_mtok`, 1e3 * factor);
  const perUse = (name: string) => listed(`${name}_kcount`, 1e6);
  const input = perToken("input") ?? 0;
  const output = perToken("output") ?? input;
  const perRequest = perUse("requests") ?? 0;
  // A free model has no fees, and a fee per request already pays for that request's searches.
  const hasUsualFees = input > 0 && perRequest === 0;
  return {
    above,
    input,
    cacheRead: perToken("cache_read") ?? input,
    cacheWrite: perToken("cache_write") ?? input,
    cacheWrite1h: perToken("cache_write_1h"),
    output,
    reasoning: perToken("output_reasoning") ?? output,
    inputMedia: MEDIA.flatMap((medium) => {
      const fresh = perToken(`input_${medium}`);
      if (fresh === undefined) return [];
      const cached = perToken(`cache_${medium}_read`) ?? fresh;
      return {
        medium,
        key: `input_${medium}_tokens`,
        cachedKey: `cache_${medium}_read_tokens`,
        fresh,
        cached,
      };
    }),
    outputParts: OUTPUT_PARTS.flatMap((part) => {
      const rate = perToken(`output_${part}`);
      return rate === undefined ? [] : { part, key: `output_${part}_tokens`, rate };
    }),
    perRequest,
    fees: Object.entries(USUAL_FEES).map(([key, usual]) => [
      key,
      perUse(key) ?? (hasUsualFees ? usual * 1e6 : 0),
    ]),
  };
}

/** `factor` scales the token rates, and not the fees. */
export function compileRates(prices: ListedPrices, factor = 1): Rates {
  const starts = Object.values(prices).flatMap((price) => (typeof price === "object" ? price.tiers : []));
  const thresholds = [...new Set(starts.map((tier) => tier.start))].sort((a, b) => a - b);
  return [bandOf(prices, -1, factor), ...thresholds.map((above) => bandOf(prices, above, factor))];
}

/** Details come from outside, so one that is not a count, or exceeds its whole, must not lower a cost. */
export const countOf = (value: number | undefined, most: number): number =>
  value !== undefined && value > 0 ? Math.min(value, most) : 0;

/** No call uses a hosted tool more often. */
export const MAX_USES = 1e6;

/** OpenAI's rate for a twelve-hour write, which the catalogue does not list. */
export const halfDayWrite = (band: Band): number => Math.max(band.cacheWrite, band.input * 2.5);

export function costAt(rates: Rates, { tokens, details }: Usage): Cost {
  let band = rates[0];
  if (rates.length > 1) for (const higher of rates) if (allInput(tokens) > higher.above) band = higher;

  let input = tokens.input * band.input;
  let cacheRead = tokens.cacheRead * band.cacheRead;
  let cacheWrite = tokens.cacheWrite * band.cacheWrite;
  let output = tokens.output * band.output;
  let other = band.perRequest;
  if (details) {
    let { input: freshLeft, cacheRead: cachedLeft, output: outputLeft } = tokens;
    for (const medium of band.inputMedia) {
      const all = countOf(details[medium.key], Infinity);
      // What does not fit among the uncached tokens was read from the cache, reported or not.
      const cached = Math.min(
        Math.max(countOf(details[medium.cachedKey], Infinity), all - freshLeft),
        cachedLeft,
      );
      const fresh = countOf(all - cached, freshLeft);
      input += fresh * (medium.fresh - band.input);
      cacheRead += cached * (medium.cached - band.cacheRead);
      freshLeft -= fresh;
      cachedLeft -= cached;
    }
    for (const { key, rate } of band.outputParts) {
      const count = countOf(details[key], outputLeft);
      output += count * (rate - band.output);
      outputLeft -= count;
    }
    if (band.cacheWrite1h !== undefined) {
      cacheWrite +=
        countOf(details.cache_write_1h_tokens, tokens.cacheWrite) * (band.cacheWrite1h - band.cacheWrite);
    }
    cacheWrite +=
      countOf(details.cache_write_12h_tokens, tokens.cacheWrite) * (halfDayWrite(band) - band.cacheWrite);
    for (const [key, fee] of band.fees) other += countOf(details[key], MAX_USES) * fee;
  }

  // Rounding the running sum keeps the parts adding up to a total that is rounded only once.
  const toInput = Math.round(input);
  const toCacheRead = Math.round(input + cacheRead);
  const toCacheWrite = Math.round(input + cacheRead + cacheWrite);
  const toOutput = Math.round(input + cacheRead + cacheWrite + output);
  const toReasoning = Math.round(input + cacheRead + cacheWrite + output + tokens.reasoning * band.reasoning);
  other = Math.round(other);
  return {
    input: toInput,
    cacheRead: toCacheRead - toInput,
    cacheWrite: toCacheWrite - toCacheRead,
    output: toOutput - toCacheWrite,
    reasoning: toReasoning - toOutput,
    other,
    total: toReasoning + other,
  };
}
