import type { RunRecord } from "../../core/index.ts";
import { Digest } from "../dialects/index.ts";

const digest = new Digest();

/** Changes whenever late spans change anything that is reported of the run. Its findings follow from these. */
export function versionOf(run: RunRecord): number {
  const { tokens } = run;
  digest.reset();
  addAll([run.cost, run.estimatedCost, run.startedAt, run.durationMs, run.fanOut]);
  addAll([tokens.input, tokens.cacheRead, tokens.cacheWrite, tokens.output, tokens.reasoning]);
  for (const text of [run.status, run.taskClass, run.tenant, run.user, run.entryPoint, run.service]) {
    digest.addText(text);
  }
  addAll([run.modelCalls, run.toolCalls, (run.success ?? -1) * 1e6, run.ceilings.usd ?? -1]);
  for (const { startMs, durationMs, cost, worker, name, kind, outcome, args } of run.steps) {
    digest
      .add((startMs * 1000) | 0)
      .add((durationMs * 1000) | 0)
      .add(cost | 0)
      .add(worker);
    digest.add(name.length).add(kind.length).add(outcome.length).add(args.length);
  }
  for (const { name, parent, durationMs } of run.workers) {
    digest
      .addText(name)
      .add(parent)
      .add((durationMs * 1000) | 0);
  }
  return digest.toNumber();
}

function addAll(numbers: number[]): void {
  for (let i = 0; i < numbers.length; i++) digest.add((numbers[i] as number) | 0);
}
