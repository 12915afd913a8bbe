import { allTokens } from "../../core/index.ts";
import type { Span } from "../dialects/index.ts";

export const usageOf = ({ call }: Span): number => (call?.tokens ? allTokens(call.tokens) : 0);

export const isSameSource = (a: Span, b: Span): boolean =>
  a.dialect === b.dialect && a.origin.scope === b.origin.scope;

/** Of two records of one call, the fuller is the one that tells cached and reasoning tokens apart, or needs no guess. */
export function isFuller(a: Span, b: Span): boolean {
  const lead = detailOf(a) - detailOf(b);
  return lead > 0 || (lead === 0 && a.call?.basis === "measured" && b.call?.basis !== "measured");
}

function detailOf({ call }: Span): number {
  const tokens = call?.tokens;
  return tokens ? tokens.cacheRead + tokens.cacheWrite + tokens.reasoning + Math.sign(allTokens(tokens)) : 0;
}

export const haveOtherIds = ({ call: a }: Span, { call: b }: Span): boolean =>
  Boolean(a?.callId && b?.callId && a.callId !== b.callId);
