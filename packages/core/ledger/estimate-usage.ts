import { allInput, allOutput, type Usage } from "../usage.ts";
import type { ModelAdmission } from "./admit-model.ts";
import { likelyInput, likelyUsage } from "./model-call.ts";

/** The output tokens assumed of a usual reply, until one has finished. */
const FIRST_GUESS = 512;

/** What was read of a reply before it stopped. */
export interface SeenReply {
  /** Its usage so far. Where that has no input, the request's is estimated. */
  usage: Usage | undefined;
  /** The tokens that it showed, of all choices together. */
  outputTokens: number;
  /** It came to its end and hides no reasoning, so what it showed is all there was. */
  whole: boolean;
}

/** The best estimate of a call whose usage never came: what was seen, or the usual reply if that is more. */
export function estimateUsage({ call, outputTokens }: ModelAdmission, seen?: SeenReply): Usage {
  const usual = seen?.whole ? 0 : Math.min(outputTokens, call.usual?.output ?? FIRST_GUESS) * call.choices;
  const shown = Math.max(seen?.outputTokens ?? 0, seen?.usage ? allOutput(seen.usage.tokens) : 0);
  const output = Math.min(outputTokens * call.choices, Math.max(usual, shown));
  if (seen?.usage && allInput(seen.usage.tokens) > 0)
    return { ...seen.usage, tokens: { ...seen.usage.tokens, output, reasoning: 0 } };
  const cachedTokens = call.cachedTokens || Math.floor(likelyInput(call) * (call.usual?.cachedShare ?? 0));
  return likelyUsage({ ...call, cachedTokens }, output);
}
