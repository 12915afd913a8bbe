import type { RunRecord, Step, Tokens } from "../../core/index.ts";
import { Digest } from "../dialects/index.ts";

const digest = new Digest();

/** Changes whenever late spans change anything that is reported of the run. Its findings follow from these. */
export function versionOf(run: RunRecord): number {
  const { ceilings } = run;
  digest.reset();
  addTexts([run.status, run.exceeded, run.taskClass, run.tenant, run.user, run.entryPoint]);
  addTexts([run.service, run.serviceVersion]);
  if (run.taskId) digest.addText(run.taskId);
  if (run.jobId) digest.addText(run.jobId);
  addAll([run.cost, run.estimatedCost, run.unpricedCalls, run.unpricedTokens, run.costUnknown ? 1 : 0]);
  addAll([run.startedAt, run.durationMs * 1000, run.fanOut, (run.success ?? -1) * 1e6]);
  addAll([run.modelCalls, run.toolCalls, run.retries, run.reflections, run.refusals]);
  addAll([ceilings.usd ?? -1, ceilings.tokens ?? -1, ceilings.toolCalls ?? -1, ceilings.wallClockMs ?? -1]);
  addTokens(run.tokens);
  for (const step of run.steps) addStep(step);
  for (const { name, parent, startMs, durationMs } of run.workers) {
    digest.addText(name);
    addAll([parent, startMs * 1000, durationMs * 1000]);
  }
  for (const { name, atMs } of run.events) digest.addText(name).add((atMs * 1000) | 0);
  return digest.toNumber();
}

function addStep(step: Step): void {
  // The values of each of these three begin with different letters.
  digest.add((step.type.charCodeAt(0) << 16) | (step.outcome.charCodeAt(0) << 8) | step.basis.charCodeAt(0));
  digest.add((step.startMs * 1000) | 0).add((step.durationMs * 1000) | 0);
  digest
    .add(step.cost | 0)
    .add(step.held | 0)
    .add(step.worker)
    .add(step.attempt);
  digest.addText(step.name).addText(step.kind).addText(step.args).addText(step.result);
  if (step.type !== "model") return;
  digest.addText(step.provider ?? "");
  addTokens(step.tokens);
}

function addAll(numbers: number[]): void {
  for (let i = 0; i < numbers.length; i++) digest.add((numbers[i] as number) | 0);
}

function addTexts(texts: string[]): void {
  for (let i = 0; i < texts.length; i++) digest.addText(texts[i] as string);
}

function addTokens({ input, cacheRead, cacheWrite, output, reasoning }: Tokens): void {
  digest.add(input).add(cacheRead).add(cacheWrite).add(output).add(reasoning);
}
