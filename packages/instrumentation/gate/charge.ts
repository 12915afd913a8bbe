import {
  addTokens,
  atCap,
  type Cost,
  type CostBasis,
  comfortableOutput,
  type ModelAdmission,
  type ModelCall,
  type ModelPrice,
  type Nanos,
  noTokens,
  type PriceBook,
  TOOL_CALLS,
  type Tokens,
  USD,
  type Usage,
  worstCase,
} from "../../core/index.ts";
import { type ModelRequest, type Reply, textTokens } from "../formats/index.ts";

/** How an attempt ended. */
export type ModelEnding =
  /** The provider did no work: it was not reached, or it rejected the request. */
  | { type: "rejected"; error: string; reply?: undefined }
  /** The provider may have done all the work, but its usage never came. */
  | { type: "lost"; error: string | undefined; reply: Reply | undefined }
  | { type: "replied"; error: string | undefined; reply: Reply; usage: Usage };

interface Charge {
  cost: Nanos;
  basis: CostBasis;
  tokens: Tokens;
  /** Where the price came from, and the cost's parts where we worked it out. */
  match?: ModelPrice["match"] | "reported";
  parts?: Cost;
}

/** What an attempt is booked at. A cost that the provider or gateway reports beats our own. */
export function chargeFor(
  admission: ModelAdmission,
  ending: ModelEnding,
  request: ModelRequest,
  prices: PriceBook,
  at: number,
): Charge {
  if (ending.type === "rejected") return { cost: 0, basis: "measured", tokens: noTokens() };
  const reported = ending.reply?.reportedCost;
  if (ending.type === "lost") {
    const held = estimatedCharge(admission, ending.error === undefined ? ending.reply : undefined);
    return reported === undefined ? held : { ...held, cost: reported, basis: "estimated", match: "reported" };
  }
  const { usage } = ending;
  const { model, sideCalls = [] } = ending.reply;
  const tokens = { ...usage.tokens };
  for (const side of sideCalls) addTokens(tokens, side.usage.tokens);
  if (reported !== undefined) return { cost: reported, basis: "measured", tokens, match: "reported" };
  const price = priceServed(admission.call, model, request, prices, at);
  if (!price) return { cost: 0, basis: "unpriced", tokens };
  if (request.regional) usage.regional = true;
  let parts = price.cost(usage);
  for (const side of sideCalls) {
    const more = (priceServed(admission.call, side.model, request, prices, at) ?? price).cost(side.usage);
    parts = { ...parts };
    for (const part of Object.keys(parts) as (keyof Cost)[]) parts[part] += more[part];
  }
  return { cost: parts.total, basis: "measured", tokens, match: price.match, parts };
}

/** The model that the reply names is the one that is billed, unless the policy prices the requested one. */
function priceServed(
  { model, price }: ModelCall,
  served: string,
  { provider }: ModelRequest,
  prices: PriceBook,
  at: number,
) {
  if (!served || served === model || price?.match === "override") return price;
  const found = prices.find({ model: served, provider, at });
  return found && (found.match !== "loose" || !price) ? found : price;
}

/**
 * What a call is booked at when its usage never comes. Under a ceiling that is its whole hold. With none,
 * the model's whole output limit would protect nothing and swamp its class's tail, so it is a likely length.
 *
 * @param whole The reply, if it came to its end.
 */
export function estimatedCharge({ call, hold, outputTokens }: ModelAdmission, whole?: Reply): Charge {
  const bounded = hold.accounts.some(
    ({ enforced, limited }) => enforced && limited.some((each) => each < TOOL_CALLS),
  );
  let output = bounded ? outputTokens : Math.min(outputTokens, comfortableOutput(call));
  if (!bounded && whole && !call.reasons) {
    const written = JSON.stringify([whole.text(), whole.toolCalls]);
    output = Math.min(outputTokens, Math.ceil(textTokens(written, 0, written.length)));
  }
  return {
    cost: atCap(worstCase(call), output)[USD],
    basis: call.price ? "estimated" : "unpriced",
    tokens: { ...noTokens(), input: call.inputTokens, output: output * call.choices },
  };
}
