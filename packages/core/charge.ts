import type { Nanos } from "./money.ts";
import type { Cost, ModelPrice, PriceBook } from "./prices/index.ts";
import { addTokens, type Tokens, type Usage } from "./usage.ts";

/** A model's reply, as the gate read it or as a span tells of it. */
export interface BilledReply {
  provider: string;
  /** Epoch milliseconds, for dated prices. */
  at: number;
  /** The model that was asked for, and the one that the reply names. Either may be "". */
  requestModel: string;
  model: string;
  usage: Usage;
  /** The usage is our estimate, since the provider's count never came. */
  estimated?: boolean | undefined;
  /** Work that is billed on top, such as a compaction. A `model` of "" is the reply's own. */
  sideCalls?: readonly { model: string; usage: Usage }[] | undefined;
  /** What the provider or gateway says that it charged. */
  reportedCost?: Nanos | undefined;
}

export interface Charge {
  cost: Nanos;
  basis: "measured" | "estimated" | "unpriced";
  tokens: Tokens;
  /** Where the price came from, and the cost's parts where we worked it out. */
  match?: ModelPrice["match"] | "reported";
  parts?: Cost;
  /** The most that it can have cost, where the price is a guess. Ceilings count this. */
  mostCost?: Nanos | undefined;
}

/** What a reply costs. A cost that the provider or gateway reports beats the policy, which beats the catalogue. */
export function chargeReply(prices: PriceBook, reply: BilledReply): Charge {
  const { usage, sideCalls = [], reportedCost } = reply;
  const tokens = { ...usage.tokens };
  for (const side of sideCalls) addTokens(tokens, side.usage.tokens);
  const counted = reply.estimated ? "estimated" : "measured";
  if (reportedCost !== undefined) return { cost: reportedCost, basis: counted, tokens, match: "reported" };

  const price = billedPrice(prices, reply, reply.model);
  if (!price) return { cost: 0, basis: "unpriced", tokens };
  const parts = { ...price.cost(usage) };
  let mostCost = parts.total * price.margin;
  for (const side of sideCalls) {
    const sidePrice = (side.model && billedPrice(prices, reply, side.model)) || price;
    const more = sidePrice.cost(side.usage);
    for (const part of Object.keys(parts) as (keyof Cost)[]) parts[part] += more[part];
    mostCost += more.total * sidePrice.margin;
  }
  const basis = usage.serviceTier && price.guessesTier?.(usage.serviceTier) ? "estimated" : counted;
  const charge: Charge = { cost: parts.total, basis, tokens, match: price.match, parts };
  return mostCost > parts.total ? { ...charge, basis: "estimated", mostCost } : charge;
}

const isGuess = ({ match }: ModelPrice): boolean => match === "loose" || match === "family";

/**
 * The model that answered is the one that is billed, unless the policy prices the one that was asked for. A
 * gateway or a deployment may answer under a name that only resembles a model's, and then the request says more.
 */
export function billedPrice(
  prices: PriceBook,
  { provider, at, requestModel }: Pick<BilledReply, "provider" | "at" | "requestModel">,
  answered: string,
) {
  const priceOf = (model: string) => (model ? prices.find({ model, provider, at }) : undefined);
  const asked = priceOf(requestModel);
  if (asked?.match === "override") return asked;
  const served = priceOf(answered);
  return served && (!isGuess(served) || !asked || isGuess(asked)) ? served : asked;
}
