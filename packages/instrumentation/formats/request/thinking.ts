import { capKeeping, LEAST_THINKING_BUDGET, type ModelTraits } from "../../../core/index.ts";

/** A model that cannot be kept from reasoning may use up a cap below this, and answer nothing. */
export const ROOM_TO_THINK = 4096;

/** A lower thinking budget, if `cap` calls for one. Any change to it empties Claude's prompt cache. */
export function budgetUnder(cap: number, budget = 0, writtenCap?: number, least = LEAST_THINKING_BUDGET) {
  if (cap >= capKeeping(budget, writtenCap) || budget <= least) return undefined;
  return Math.min(budget, Math.max(least, Math.floor(cap / 2)));
}

/** Whether reasoning at this effort may use up a cap. */
export const reasonsAt = (effort: string): boolean => effort !== "none" && effort !== "minimal";

const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/** The nearest effort that a model takes. One whose efforts are not known is sure to take low, medium and high. */
export function nearestEffort(effort: string, taken: readonly string[] = []): string {
  const choices = taken.length > 0 ? taken : ["low", "medium", "high"];
  const atLeast = choices.find((each) => EFFORTS.indexOf(each) >= EFFORTS.indexOf(effort));
  return atLeast ?? (choices.at(-1) as string);
}

/** The effort to ask of another model. A request that did not reason gets the least, so that its cap still does. */
export function effortOn(
  { efforts }: Pick<ModelTraits, "efforts">,
  written: string | undefined,
  reasoned: boolean,
) {
  if (written) return nearestEffort(written, efforts);
  return reasoned ? undefined : efforts[0];
}
