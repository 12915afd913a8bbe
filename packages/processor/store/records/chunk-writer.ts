import {
  allTokens,
  type RunSummary,
  SIGNS,
  type Step,
  TOKEN_CLASSES,
  type Tokens,
} from "../../../core/index.ts";
import { Writer } from "../../binary/index.ts";
import { BASES, type Chunk, FORMAT, HAS, RUN_HAS } from "./chunk-format.ts";
import { Dictionary } from "./dictionary.ts";
import type { KeptRun, ModelShare, Spend } from "./stored-run.ts";

/** Reading one run reads its whole chunk. */
const CHUNK_BYTES = 30_000;
const MAX_NUMBER_BYTES = 9;
const MAX_NUMBERS_IN_STEP = 9;

/**
 * Packs whole runs into one blob, since a row for each would cost more than the rest of the processor.
 * A run is its length, its summary and then its steps, so a reader can skip runs and leave steps unread.
 * `ChunkReader` reads the same fields in the same order; changing either makes a new format.
 */
export class ChunkWriter {
  size = 0;
  #names = new Dictionary();
  readonly #out = new Writer();

  add(run: KeptRun, priceVersion: string): void {
    const out = this.#out;
    const start = out.pos;
    out.writeFixed32(0);
    this.#summary(run);
    this.#name(priceVersion);
    this.#occasional(run);
    this.#number(run.steps.length);
    for (const step of run.steps) this.#step(step);
    this.#number(run.workers.length);
    for (const worker of run.workers) {
      this.#name(worker.name);
      this.#name(worker.service ?? "");
      this.#number(worker.parent + 1);
      this.#number(worker.startMs);
      this.#number(worker.durationMs);
    }
    this.#number(run.events.length);
    for (const event of run.events) {
      this.#name(event.name);
      this.#number(event.atMs);
    }
    out.writeBoolean(run.shares !== undefined);
    if (run.shares) this.#number(run.shares.length);
    for (const share of run.shares ?? []) this.#share(share);
    out.dataView.setUint32(start, out.pos - start, true);
    this.size++;
  }

  get full(): boolean {
    return this.#out.pos >= CHUNK_BYTES;
  }

  /** Empties the writer. The bytes are valid until the next `add`. */
  take(): Required<Chunk> & { runs: Buffer } {
    const runs = this.#out.take();
    const names = JSON.stringify(this.#names.names);
    this.#names = new Dictionary();
    this.size = 0;
    return { format: FORMAT, names, runs };
  }

  #summary(run: RunSummary): void {
    this.#out.text(run.traceId);
    this.#out.text(run.spanId);
    this.#name(run.taskClass);
    this.#name(run.tenant);
    this.#name(run.user);
    this.#name(run.entryPoint);
    this.#name(run.service);
    this.#name(run.serviceVersion);
    this.#number(run.startedAt);
    this.#number(run.durationMs);
    this.#name(run.status);
    this.#name(run.exceeded);
    this.#optional(run.success);
    this.#optional(run.ceilings.usd);
    this.#optional(run.ceilings.tokens);
    this.#optional(run.ceilings.toolCalls);
    this.#optional(run.ceilings.wallClockMs);
    this.#spend(run);
    this.#number(run.modelCalls);
    this.#number(run.toolCalls);
    this.#number(run.retries);
    this.#number(run.reflections);
    this.#number(run.refusals);
    this.#number(run.fanOut);
    this.#number(run.pathologies.length);
    for (const finding of run.pathologies) {
      this.#name(finding.kind);
      this.#name(finding.subject);
      this.#number(finding.steps.length);
      for (const index of finding.steps) this.#number(index);
      this.#number(finding.cost);
      this.#out.text(finding.message);
    }
  }

  /** What most runs lack. */
  #occasional({ costUnknown, taskId, jobId, shadow }: RunSummary): void {
    this.#out.writeVarint(
      (costUnknown ? RUN_HAS.unknownCost : 0) |
        (taskId ? RUN_HAS.taskId : 0) |
        (jobId ? RUN_HAS.jobId : 0) |
        (shadow ? RUN_HAS.shadow : 0),
    );
    if (taskId) this.#name(taskId);
    if (jobId) this.#name(jobId);
    if (!shadow) return;
    this.#name(shadow.outcome);
    this.#name(shadow.cause);
    this.#number(shadow.atStake);
  }

  #step(step: Step): void {
    // Their places in `STEP_TYPES` and `OUTCOMES`, without a search.
    const type = step.type === "model" ? 0 : step.type === "tool" ? 1 : 2;
    const outcome = step.outcome === "ok" ? 0 : step.outcome === "error" ? 1 : 2;
    const basis = step.basis === "measured" ? 0 : BASES.indexOf(step.basis);
    const { provider, priceFacts, gist } = step;
    const has =
      (allTokens(step.tokens) === 0 ? 0 : HAS.tokens) |
      (provider === undefined ? 0 : HAS.provider) |
      (priceFacts ? HAS.priceFacts : 0) |
      (gist ? HAS.gist : 0);
    const out = this.#out;
    const view = out.room(MAX_NUMBERS_IN_STEP * MAX_NUMBER_BYTES);
    let at = putNumber(view, out.pos, type | (outcome << 2) | (basis << 4) | has);
    at = putNumber(view, at, this.#names.codeOf(step.name));
    at = putNumber(view, at, this.#names.codeOf(step.kind));
    at = putNumber(view, at, step.attempt);
    at = putNumber(view, at, step.startMs);
    at = putNumber(view, at, step.durationMs);
    at = putNumber(view, at, step.cost);
    at = putNumber(view, at, step.held);
    out.pos = putNumber(view, at, step.worker + 1);
    if (has & HAS.tokens) this.#tokens(step.tokens);
    out.text(step.args);
    out.text(step.result);
    if (provider !== undefined) this.#name(provider);
    if (priceFacts) this.#name(JSON.stringify(priceFacts));
    if (!gist) return;
    out.text(gist.args);
    out.text(gist.result);
    this.#number(gist.sign ? SIGNS.indexOf(gist.sign) + 1 : 0);
  }

  #share(share: ModelShare): void {
    this.#name(share.model);
    this.#name(share.provider);
    this.#spend(share);
    this.#number(share.steps);
  }

  #spend(spend: Spend): void {
    this.#number(spend.cost);
    this.#number(spend.estimatedCost);
    this.#number(spend.unpricedCalls);
    this.#number(spend.unpricedTokens);
    this.#number(spend.looseCalls);
    this.#tokens(spend.tokens);
  }

  #tokens(tokens: Tokens): void {
    const out = this.#out;
    const view = out.room(TOKEN_CLASSES.length * MAX_NUMBER_BYTES);
    let at = putNumber(view, out.pos, tokens.input);
    at = putNumber(view, at, tokens.cacheRead);
    at = putNumber(view, at, tokens.cacheWrite);
    at = putNumber(view, at, tokens.output);
    out.pos = putNumber(view, at, tokens.reasoning);
  }

  #name(name: string): void {
    this.#number(this.#names.codeOf(name));
  }

  #optional(value: number | undefined): void {
    this.#out.writeBoolean(value !== undefined);
    if (value !== undefined) this.#number(value);
  }

  #number(value: number): void {
    const out = this.#out;
    out.pos = putNumber(out.room(MAX_NUMBER_BYTES), out.pos, value);
  }
}

/** Any number, exactly: a small whole one as a varint of its successor, the others as a zero and a double. */
function putNumber(view: DataView, start: number, value: number): number {
  let at = start;
  if ((value & 0x3fffffff) !== value) {
    view.setUint8(at, 0);
    view.setFloat64(at + 1, value, true);
    return at + MAX_NUMBER_BYTES;
  }
  let rest = (value | 0) + 1;
  for (; rest > 0x7f; rest >>= 7) view.setUint8(at++, rest | 0x80);
  view.setUint8(at, rest);
  return at + 1;
}
