import type { Draw } from "./commands.ts";

/**
 * How much a draw gets: its need, its want up to half of what is free, and its spare up to a thirty-second.
 * One whose need others may yet meet gets nothing, so that holders do not each wait with a part of it.
 * redis/scripts.ts has the same rule in Lua.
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
