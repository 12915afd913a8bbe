import type { Draw } from "./commands.ts";

/**
 * How much a draw gets: its need, its want up to half of what is free, and its spare up to a thirty-second of that.
 * If too little is free but other holders may give enough back, it gets nothing for now. Otherwise several holders
 * could each wait with a part of what one needs.
 * redis/thread/scripts.ts has the same rule in Lua.
 */
export function grantFor(
  { need, want, spare }: Pick<Draw, "need" | "want" | "spare">,
  free: number,
  returning: number,
): number {
  if (free < need) return free + returning >= need ? 0 : free;
  const forStep = Math.max(need, Math.min(want, Math.floor(free / 2)));
  return Math.min(free, forStep + Math.min(spare, Math.floor(free / 32)));
}
