import type { RunRecord, Tokens } from "../../core/index.ts";
import { Digest } from "../dialects/index.ts";

const digest = new Digest();

/** Changes whenever late spans change anything that is reported of the run. Its findings follow from these. */
export function versionOf(run: RunRecord): number {
  const { ceilings } = run;
  digest.reset();
  addTexts([run.status, run.exceeded, run.taskClass, run.tenant, run.user, run.entryPoint]);
  addTexts([run.service, run.serviceVersion]);
  addAll([run.cost, run.estimatedCost, run.unpricedCalls, run.unpricedTokens, run.costUnknown ? 1 : 0]);
  addAll([run.startedAt, run.durationMs * 1000, run.fanOut, (run.success ?? -1) * 1e6]);
  addAll([run.modelCalls, run.toolCalls, run.retries, run.reflections, run.refusals]);
  addAll([ceilings.usd ?? -1, ceilings.tokens ?? -1, ceilings.toolCalls ?? -1, ceilings.wallClockMs ?? -1]);
  addTokens(run.tokens);
  for (const step of run.steps) {
    addAll([step.startMs * 1000, step.durationMs * 1000, step.cost, step.held, step.worker, step.attempt]);
    addTexts([step.type, step.name, step.kind, step.outcome, step.basis, step.args, step.result]);
    if (step.type !== "model") continue;
    digest.addText(step.provider ?? "");
    addTokens(step.tokens);
  }
  for (const { name, parent, startMs, durationMs } of run.workers) {
    digest.addText(name);
    addAll([parent, startMs * 1000, durationMs * 1000]);
  }
  for (const { name, atMs } of run.events) digest.addText(name).add((atMs * 1000) | 0);
  return digest.toNumber();
}

function addAll(numbers: number[]): void {
  for (let i = 0; i < numbers.length; i++) digest.add((numbers[i] as number) | 0);
}

function addTexts(texts: string[]): void {
  for (let i = 0; i < texts.length; i++) digest.addText(texts[i] as string);
}

const addTokens = ({ input, cacheRead, cacheWrite, output, reasoning }: Tokens): void =>
  addAll([input, cacheRead, cacheWrite, output, reasoning]);
