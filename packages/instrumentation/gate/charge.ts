import {
  type Charge,
  chargeReply,
  estimateUsage,
  type ModelAdmission,
  noTokens,
  type PriceBook,
  type Usage,
} from "../../core/index.ts";
import type { ModelRequest, Reply } from "../formats/index.ts";
import type { CallEnding } from "./call.ts";

/** What is known of the provider's work on an attempt. */
export type ModelEnding =
  /** It did none: it was not reached, or it rejected the request. */
  | { type: "rejected"; error: string; reply?: undefined }
  /** It may have done all of it, but its usage never came. */
  | { type: "lost"; error: string | undefined; reply: Reply | undefined }
  | { type: "replied"; error: string | undefined; reply: Reply; usage: Usage };

/** A proxy gave up waiting, while the provider behind it may have gone on to write and bill the reply. */
const PROXY_GAVE_UP = [504, 524];

const ofStatus = (status: number, error: string): ModelEnding =>
  PROXY_GAVE_UP.includes(status) ? { type: "lost", error, reply: undefined } : { type: "rejected", error };

export function billedAs(ending: CallEnding): ModelEnding {
  if (ending.type === "status") return ofStatus(ending.status, String(ending.status));
  if (ending.type === "failed" && ending.neverSent) return { type: "rejected", error: ending.neverSent };
  const { reply } = ending;
  // A reply whose usage was read has come far enough to be billed exactly, whatever happened after.
  if (reply?.usage) return { type: "replied", error: reply.error, reply, usage: reply.usage };
  const error = reply?.error ?? (ending.type === "failed" ? ending.error : undefined);
  if (reply?.earlyErrorStatus)
    return ofStatus(reply.earlyErrorStatus, error ?? String(reply.earlyErrorStatus));
  return { type: "lost", error, reply };
}

/** A finished reply with no usage stays held for this many times the tokens that it showed, and this many more. */
const SHOWN_TOKENS_MARGIN = 2;
const UNSHOWN_TOKENS = 64;

export interface ModelCharge extends Charge {
  /** Set if the usage never came: the most output, per choice, that may be billed. */
  mostOutput?: number | undefined;
}

/** What an attempt is booked at. */
export function chargeFor(
  admission: ModelAdmission,
  ending: ModelEnding,
  { provider, regional }: ModelRequest,
  prices: PriceBook,
  at: number,
): ModelCharge {
  if (ending.type === "rejected") return { cost: 0, basis: "measured", tokens: noTokens() };
  const { model = "", sideCalls, reportedCost } = ending.reply ?? {};
  const billed = { provider, at, requestModel: admission.call.model, model, sideCalls, reportedCost };
  if (ending.type === "replied")
    return chargeReply(prices, {
      ...billed,
      usage: { ...ending.usage, regional: regional || ending.usage.regional },
    });

  const seen = ending.reply?.seen();
  const whole = ending.reply?.finished === true && !admission.call.reasons;
  const usage = estimateUsage(
    admission,
    seen && { usage: seen.input, outputTokens: seen.outputTokens, whole },
  );
  const mostOutput = seen && whole ? seen.outputTokens * SHOWN_TOKENS_MARGIN + UNSHOWN_TOKENS : Infinity;
  return { ...chargeReply(prices, { ...billed, usage, estimated: true }), mostOutput };
}
