import { type Dimension, RETRIES, TOOL_CALLS, USD } from "./amount.ts";
import { type Ledger, type Place, REFLECTION, VERIFICATION } from "./ledger.ts";
import { likelyCost, type ModelCall, movedTo } from "./model-call.ts";
import { type Refusal, refusal } from "./refusal.ts";
import { RUNGS, type Rung } from "./rungs.ts";

/** The shares used of the tightest ceilings of a run and its ancestors. */
export interface Pressure {
  /** Of any ceiling. */
  any: number;
  /** Of any but the ceiling on tool calls, which a run may use up before it has to answer. */
  spend: number;
  time: number;
}

export function pressureOn(ledger: Ledger, now: number): Pressure {
  const pressure = { any: 0, spend: 0, time: 0 };
  for (let each: Ledger | undefined = ledger; each; each = each.parent) {
    if (ledger.enforced && !each.enforced) continue;
    const { limited, limit, spent } = each.open;
    for (const dimension of limited) {
      if (dimension === RETRIES || limit[dimension] === 0 || (dimension === USD && each.asks)) continue;
      const used = spent[dimension] / limit[dimension];
      if (dimension === TOOL_CALLS) pressure.any = Math.max(pressure.any, used);
      else pressure.spend = Math.max(pressure.spend, used);
    }
    const elapsed = each.clock.elapsed(now);
    pressure.time = Math.max(pressure.time, elapsed / (elapsed + each.open.timeLeft(now)) || 0);
  }
  pressure.spend = Math.max(pressure.spend, pressure.time);
  pressure.any = Math.max(pressure.any, pressure.spend);
  return pressure;
}

export function reached(ledger: Ledger, rung: Rung, pressure: Pressure): boolean {
  const { ladder } = ledger.policy;
  switch (rung) {
    case "drop_tools":
      return pressure.any >= ladder.dropTools;
    case "skip_reflection":
      return pressure.any >= ladder.skipReflection;
    case "cheaper_model":
      return pressure.spend >= ladder.cheaperModel && ladder.models.size > 0;
    case "final_answer":
      return pressure.spend >= ladder.finalAnswer;
  }
}

/** The highest rung that the run has reached. */
export function currentRung(ledger: Ledger, now: number): Rung | undefined {
  const { open, kept } = ledger;
  // With less than the answer and one call like it left, the next call may be the last.
  const isLow = (each: Dimension) =>
    open.roomOnceSettled(each) <= (each === RETRIES ? -1 : (kept?.[each] ?? 0) * 2);
  if (open.limited.some(isLow)) return "final_answer";
  const pressure = pressureOn(ledger, now);
  return RUNGS.findLast((rung) => reached(ledger, rung, pressure));
}

/** Whether the loop breaker wants the final answer of this run, or of one that it is a part of. */
export const mustLeaveLoop = (ledger: Ledger, of = ledger): boolean =>
  ((of.enforced || !ledger.enforced) && of.outcome.has("loop")) ||
  (of.parent !== undefined && mustLeaveLoop(ledger, of.parent));

/** Under a reserved tail the ladder never touches verification. */
export const onLadder = (ledger: Ledger, place: Place): boolean =>
  place.kind !== VERIFICATION || !reserves(ledger);

const reserves = (ledger: Ledger | undefined): boolean =>
  ledger !== undefined && (ledger.policy.reserve > 0 || reserves(ledger.parent));

/** The rung that leaves out this step, if one does. `tool` is absent for a model call. */
export function rungAgainst(
  ledger: Ledger,
  place: Place,
  pressure: Pressure,
  tool?: { name: string; latencyMs?: number | undefined },
): Rung | undefined {
  if (place.kind === REFLECTION && reached(ledger, "skip_reflection", pressure)) return "skip_reflection";
  if (!tool || !onLadder(ledger, place) || !reached(ledger, "drop_tools", pressure)) return undefined;
  const { tools, ladder } = ledger.policy;
  const declared = tools.get(tool.name);
  const latencyMs = declared?.latencyMs ?? tool.latencyMs ?? 0;
  const slow = pressure.time >= ladder.dropTools && latencyMs > ladder.slowToolMs;
  return declared?.optional || slow ? "drop_tools" : undefined;
}

/** Whether the ladder leaves out a whole step of this kind now. It is noted on the run. */
export function skipsKind(ledger: Ledger, kind: string, now: number): boolean {
  const rung = kind === REFLECTION && rungAgainst(ledger, { kind }, pressureOn(ledger, now));
  if (rung) ledger.note(rung, now);
  return Boolean(rung) && ledger.enforced;
}

export const refusedByRung = (rung: Rung, pressure: Pressure): Refusal =>
  refusal(
    "skips",
    rung,
    `${Math.round(pressure.any * 100)}% of the budget is used, so the ladder leaves out ` +
      (rung === "drop_tools" ? "optional and slow tools" : "reflection"),
  );

/** The call on the cheaper model, if the user named one and it really is cheaper, cold cache and all. */
export function cheaperCall(ledger: Ledger, call: ModelCall): ModelCall | undefined {
  const { models } = ledger.policy.ladder;
  const model = models.get(call.model) ?? models.get(call.price?.model ?? "") ?? models.get("*");
  const cheaper = model === undefined ? undefined : movedTo(call, model);
  const output = (call.history ?? ledger.history).latestOutput;
  return cheaper && likelyCost(cheaper, output) < likelyCost(call, output) ? cheaper : undefined;
}
