import type { ModelPrice } from "../prices/model-price.ts";
import { type Amount, type Dimension, RETRIES, type WorstCase } from "./amount.ts";

/** What a provider may bill to a call beyond one capped reply from its model. */
export interface ExtraWork {
  /** The allowance for output that the cap does not bound, per choice. */
  outputTokens: number;
  /** Other models that may work on the call, each on the same input and under the same cap. */
  models: readonly { model: string; price: ModelPrice | undefined }[];
  /** Only the model that answers is billed. Otherwise each is, and reads what those before it wrote. */
  instead: boolean;
}

const sum = (a: number, b: number) => a + b;

const merged = (a: Readonly<Amount>, b: Readonly<Amount>, merge: typeof sum) =>
  a.map((own, each) => (each === RETRIES ? own : merge(own, b[each as Dimension]))) as Amount;

const times = (amount: Readonly<Amount>, factor: number) => amount.map((each) => each * factor) as Amount;

/**
 * A call's worst case with its extra work.
 *
 * @param worstAt The call's own worst case, were it sent to a model at that price with this much input.
 */
export function withExtraWork(
  { outputTokens, models, instead }: ExtraWork,
  own: WorstCase,
  input: number,
  worstAt: (price: ModelPrice | undefined, input: number) => WorstCase,
): WorstCase {
  let { base, perToken } = own;
  const merge = instead ? Math.max : sum;
  for (const [index, { price }] of models.entries()) {
    const other = worstAt(price, input);
    const earlierReplies = instead ? 0 : index + 1;
    const reading = merged(worstAt(price, input + earlierReplies).base, other.base, (a, b) => a - b);
    reading[RETRIES] = 0;
    base = merged(base, other.base, merge);
    perToken = merged(perToken, merged(other.perToken, reading, sum), merge);
  }
  return { base: merged(base, times(own.perToken, outputTokens), (a, b) => a + Math.ceil(b)), perToken };
}
