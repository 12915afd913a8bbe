import type { Nanos } from "../money.ts";
import type { TokenClass, Usage } from "../usage.ts";

/** A call's cost by token class. `other` is hosted tools and per-request fees; `total` is the sum. */
export type Cost = Record<TokenClass | "other" | "total", Nanos>;

/** What a request lets the provider charge for. */
export interface Exposure {
  serviceTier?: string | undefined;
  /** It may be kept in one region. */
  regional?: boolean | undefined;
  /** The longest cache write that the request can cause. Absent: only what the provider does unasked. */
  cacheWrite?: "5m" | "1h" | "12h" | undefined;
  /** Media that may have a rate above that of text. */
  inputMedia?: readonly ("audio" | "image" | "video")[] | undefined;
  outputMedia?: readonly ("audio" | "image")[] | undefined;
  /** The allowance for hosted tools, under the keys of `Usage.details`. */
  hostedUses?: Readonly<Record<string, number>> | undefined;
}

/** The dearest rates that can apply, in nanos per token (not always whole), and the fees on top. */
export interface WorstRates {
  input: number;
  output: number;
  fixed: Nanos;
}

export interface ModelPrice {
  /** The catalogue's or the policy's name for the model. */
  readonly model: string;
  /** The catalogue's provider id; "" for a model that only the policy prices. */
  readonly provider: string;
  /**
   * `loose`: the catalogue matched a name that it does not list. `family`: the model is not listed, and this is
   * the price of the newest one with the same name but for version and date.
   */
  readonly match: "exact" | "loose" | "family" | "override" | "alias";
  /** How many times its cost a call counts against ceilings: 1 unless the price is a family's. */
  readonly margin: number;
  /** From the policy; the catalogue does not carry it. */
  readonly maxOutputTokens: number | undefined;
  readonly contextWindow: number | undefined;
  /** Whether the catalogue prices this service tier only from a later date, so that its cost is an estimate. */
  guessesTier?(serviceTier: string): boolean;
  cost(usage: Usage): Cost;
  /** Never below `margin` times what `cost` gives for a call with this exposure and at most `inputTokens` of input. */
  worstRates(inputTokens: number, exposure: Exposure): WorstRates;
}

interface PriceQuery {
  model: string;
  /** A `gen_ai.provider.name`, a catalogue id, or "". Only a hint: the model may be another maker's. */
  provider: string;
  /** Epoch milliseconds, for dated prices. */
  at: number;
}

export interface PriceBook {
  /** Names the catalogue release, for reports. */
  readonly version: string;
  /** Cached per model. Undefined when neither policy nor catalogue has a price. */
  find(query: PriceQuery): ModelPrice | undefined;
}

/** Whether its provider caches every long prompt by itself. Usage then shows reads, but need not show the write. */
export const cachesUnasked = (price: ModelPrice | undefined): boolean =>
  price?.provider === "openai" || price?.provider === "azure";
