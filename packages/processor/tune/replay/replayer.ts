import { counted, formatCount, type Policy, type RunRecord } from "../../../core/index.ts";
import { succeeded } from "../success.ts";
import { recordingOf } from "./recording.ts";
import { type Replay, replayRun } from "./replay-run.ts";
import { ReplayTotals } from "./totals.ts";

/** A run that the policy would have cut or degraded. */
export interface TouchedRun extends Replay {
  traceId: string;
  spanId: string;
  taskClass: string;
  succeeded: boolean | undefined;
}

/** Replays runs one by one under a policy, as if it were enforced, and keeps the totals. */
export class Replayer {
  readonly total = new ReplayTotals();
  readonly classes = new Map<string, ReplayTotals>();
  readonly touched: TouchedRun[] = [];
  readonly #policy: Policy;
  readonly #unlisted = new Set<string>();
  readonly #unpriced = new Set<string>();
  readonly #seen = { withoutSteps: 0, stoppedBefore: 0, modelCalls: 0, estimatedHolds: 0 };

  constructor(policy: Policy) {
    this.#policy = policy.withMode("enforce");
  }

  add(run: RunRecord): void {
    const seen = this.#seen;
    if (run.costUnknown || (run.steps.length === 0 && run.modelCalls + run.toolCalls > 0)) {
      seen.withoutSteps++;
      return;
    }
    const { traceId, spanId, taskClass } = run;
    const policy = this.#policy.forClass(taskClass);
    const recording = recordingOf(run, this.#policy);
    const replay = replayRun(recording, policy);
    const success = succeeded(run);
    const ofClass = this.classes.get(taskClass) ?? new ReplayTotals();
    this.classes.set(taskClass, ofClass);
    for (const totals of [this.total, ofClass]) totals.add(replay, success);
    if (replay.verdict !== "untouched") {
      this.touched.push({ traceId, spanId, taskClass, succeeded: success, ...replay });
    }

    if (run.refusals > 0 || run.status === "exhausted") seen.stoppedBefore++;
    for (const model of recording.unlisted) this.#unlisted.add(model);
    for (const { call, held } of recording.steps) {
      if (!call) continue;
      seen.modelCalls++;
      if (held === 0) seen.estimatedHolds++;
      if (!call.price && policy.ceilings.usd !== Infinity) this.#unpriced.add(call.model);
    }
  }

  /** What a reader must know to trust the figures. */
  notes(): string[] {
    const { withoutSteps, stoppedBefore, modelCalls, estimatedHolds } = this.#seen;
    const { unknownSuccess } = this.total;
    const listed = (models: Set<string>) => [...models].slice(0, 5).join(", ");
    return [
      "Replay cannot know what an agent does after a rung or a refusal. It assumes that the agent goes on as " +
        "recorded, and that a reply with tools off ends its loop. A cut run may still have answered well, and a " +
        "degraded one may have failed.",
      unknownSuccess > 0 &&
        `Success is unknown for ${counted(unknownSuccess, "run")}. Record it with run.set({ success }).`,
      estimatedHolds > 0 &&
        `Holds are estimated from usage for ${formatCount(estimatedHolds)} of ${counted(modelCalls, "model call")}, which had none recorded.`,
      stoppedBefore > 0 &&
        `${counted(stoppedBefore, "run")} met a ceiling when recorded. What a looser one would add is unknown.`,
      withoutSteps > 0 &&
        `Left out: ${counted(withoutSteps, "run")} whose steps were not sampled, or are no longer kept.`,
      this.#unpriced.size > 0 &&
        `A USD ceiling refuses models with no price: ${listed(this.#unpriced)}. Price them under models in the policy.`,
      this.#unlisted.size > 0 &&
        `The policy has no price for ${listed(this.#unlisted)}, so the recorded costs stand in. Add one before enforcing a USD ceiling.`,
      this.#policy.limits.length > 0 && "The policy's limits across runs are not replayed.",
    ].filter((note) => note !== false);
  }
}
