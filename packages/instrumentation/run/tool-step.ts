import type { Context } from "@opentelemetry/api";
import {
  ATTR,
  add,
  admitTool,
  GEN_AI,
  type Gist,
  type Held,
  type Hold,
  harmToTool,
  NOTHING,
  type Place,
  type ToolUse,
  toolUseAmount,
  toUsd,
  USD,
  VERIFICATION,
} from "../../core/index.ts";
import type { StepToAdmit } from "./admission.ts";
import { Attempts } from "./attempts.ts";
import { OpenStep } from "./open-step.ts";
import type { Run } from "./run.ts";

interface ToolStart {
  name: string;
  /** The model's id for the call, or "". */
  callId: string;
  /** A fingerprint. */
  args: string;
  /** From `textForGist`. */
  argsText: string | undefined;
  place: Place;
  attempt: number;
  context: Context;
}

/** Equal for the attempts at one tool call. */
export const attemptKey = (name: string, args: string): string => `${name} ${args}`;

export function toolToAdmit(run: Run, place: Place, use: ToolUse): StepToAdmit<Held> {
  const { ledger } = run;
  const demand = () => {
    const need = toolUseAmount(ledger, use);
    add(need, ledger.kept ?? NOTHING, 1);
    return { need, want: need };
  };
  return {
    run,
    kind: place.kind,
    demand,
    atCeiling: () => ({ place, harm: harmToTool(use) }),
    ask: (moment) => admitTool(ledger, place, use, moment),
  };
}

/** One tool call, whether a hook sees it run or it is only seen on the wire. */
export class ToolStep extends OpenStep {
  place: Place;
  readonly #start: ToolStart;

  constructor(run: Run, start: ToolStart) {
    const { name, callId, place, attempt, context } = start;
    super(run, { type: "tool", operation: "execute_tool", name, kind: place.kind, attempt, context });
    this.#start = start;
    this.place = place;
    this.attributes[GEN_AI.operation] = "execute_tool";
    this.attributes[GEN_AI.toolName] = name;
    if (callId) this.attributes[GEN_AI.toolCallId] = callId;
  }

  becomes(name: string, place: Place): void {
    this.name = name;
    this.kind = place.kind;
    this.place = place;
    this.attributes[GEN_AI.toolName] = name;
  }

  /** A call costs its price even when it fails. Without `ending`, nobody saw whether it ran. */
  settle(hold: Hold, ending?: { result: unknown; error: string | undefined; gist?: Gist | undefined }): void {
    const { run, attributes, name, place } = this;
    const { args, argsText, attempt } = this.#start;
    const time = run.now();
    const cost = hold.amount[USD];
    hold.settle(hold.amount);
    this.held = cost;
    attributes[ATTR.toolPriceUsd] = toUsd(cost);
    if (!ending) {
      this.end({ cost, basis: "estimated", args }, this.startedAt);
      return;
    }
    const { error } = ending;
    attributes[ATTR.toolLatencyMs] = time - this.startedAt;
    if (error === undefined) run.services.latencies.observe(name, time - this.startedAt);
    else run.feature(Attempts).failed(attemptKey(this.#start.name, args), attempt);
    if (error === undefined && place.kind === VERIFICATION) run.ledger.verify();
    const gist = ending.gist ?? run.fingerprints.gistOf(argsText, ending.result, error !== undefined);
    this.end({ cost, error, args, gist, result: run.fingerprints.of(ending.result) }, time);
  }
}
