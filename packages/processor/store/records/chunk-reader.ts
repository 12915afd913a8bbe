import { PbfReader } from "pbf";
import {
  allTokens,
  type Finding,
  type Gist,
  noTokens,
  type PriceFacts,
  type RunSummary,
  type ShadowFinding,
  SIGNS,
  type Step,
  type Tokens,
} from "../../../core/index.ts";
import { BASES, type Chunk, HAS, LENGTH_BYTES, OUTCOMES, RUN_HAS, STEP_TYPES } from "./chunk-format.ts";
import type { ModelShare, Spend, StoredRun, StoredSummary } from "./stored-run.ts";

/** Unpacks what `ChunkWriter` packed. */
export class ChunkReader {
  readonly #names: string[];
  readonly #in: PbfReader;
  readonly #starts: number[] = [];
  readonly #isFormat1: boolean;
  readonly #priceFacts: PriceFacts[] = [];

  constructor(chunk: Chunk) {
    this.#isFormat1 = (chunk.format ?? 1) === 1;
    this.#names = JSON.parse(chunk.names);
    this.#in = new PbfReader(chunk.runs);
    for (let at = 0; at < chunk.runs.length; at += this.#in.dataView.getUint32(at, true)) {
      this.#starts.push(at + LENGTH_BYTES);
    }
  }

  summary(index: number): StoredSummary {
    this.#in.pos = this.#starts[index] as number;
    const run: StoredSummary = {
      traceId: this.#in.readString(),
      spanId: this.#in.readString(),
      taskClass: this.#name(),
      tenant: this.#name(),
      user: this.#name(),
      entryPoint: this.#name(),
      service: this.#name(),
      serviceVersion: this.#name(),
      startedAt: this.#number(),
      durationMs: this.#number(),
      status: this.#name() as RunSummary["status"],
      exceeded: this.#name(),
      success: this.#in.readBoolean() ? this.#number() : undefined,
      ceilings: this.#ceilings(),
      ...this.#spend(),
      modelCalls: this.#number(),
      toolCalls: this.#number(),
      retries: this.#number(),
      reflections: this.#number(),
      refusals: this.#number(),
      fanOut: this.#number(),
      pathologies: this.#list(() => this.#finding()),
      priceVersion: this.#name(),
    };
    const has = this.#isFormat1 ? 0 : this.#in.readVarint();
    run.costUnknown = has & RUN_HAS.unknownCost ? true : undefined;
    run.taskId = has & RUN_HAS.taskId ? this.#name() : undefined;
    run.jobId = has & RUN_HAS.jobId ? this.#name() : undefined;
    run.shadow = has & RUN_HAS.shadow ? this.#shadow() : undefined;
    return run;
  }

  run(index: number): StoredRun {
    const run = this.summary(index) as StoredRun;
    run.steps = this.#list(() => this.#step());
    run.workers = this.#list(() => ({
      name: this.#name(),
      service: (!this.#isFormat1 && this.#name()) || undefined,
      parent: this.#number() - 1,
      startMs: this.#number(),
      durationMs: this.#number(),
    }));
    run.events = this.#list(() => ({ name: this.#name(), atMs: this.#number() }));
    if (!this.#isFormat1 && this.#in.readBoolean()) run.shares = this.#list(() => this.#share());
    return run;
  }

  #ceilings(): RunSummary["ceilings"] {
    const ceilings: RunSummary["ceilings"] = {};
    if (this.#in.readBoolean()) ceilings.usd = this.#number();
    if (this.#in.readBoolean()) ceilings.tokens = this.#number();
    if (this.#in.readBoolean()) ceilings.toolCalls = this.#number();
    if (this.#in.readBoolean()) ceilings.wallClockMs = this.#number();
    return ceilings;
  }

  #shadow(): ShadowFinding {
    return {
      outcome: this.#name() as ShadowFinding["outcome"],
      cause: this.#name(),
      atStake: this.#number(),
    };
  }

  #finding(): Finding {
    return {
      kind: this.#name() as Finding["kind"],
      subject: this.#name(),
      steps: this.#list(() => this.#number()),
      cost: this.#number(),
      message: this.#in.readString(),
    };
  }

  #step(): Step {
    const flags = this.#number();
    const step: Step = {
      type: STEP_TYPES[flags & 3] as Step["type"],
      outcome: OUTCOMES[(flags >> 2) & 3] as Step["outcome"],
      basis: BASES[(flags >> 4) & 3] as Step["basis"],
      name: this.#name(),
      kind: this.#name(),
      attempt: this.#number(),
      startMs: this.#number(),
      durationMs: this.#number(),
      cost: this.#number(),
      held: this.#number(),
      worker: this.#number() - 1,
      tokens: flags & HAS.tokens ? this.#tokens() : noTokens(),
      args: this.#in.readString(),
      result: this.#in.readString(),
      provider: flags & HAS.provider ? this.#name() : undefined,
      priceFacts: flags & HAS.priceFacts ? this.#facts() : undefined,
      gist: flags & HAS.gist ? this.#gist() : undefined,
    };
    if (this.#isFormat1 && step.type === "model") step.priceFacts = presumedFacts(step);
    return step;
  }

  #gist(): Gist {
    return { args: this.#in.readString(), result: this.#in.readString(), sign: SIGNS[this.#number() - 1] };
  }

  #facts(): PriceFacts {
    const code = this.#number();
    this.#priceFacts[code] ??= JSON.parse(this.#names[code] as string);
    return this.#priceFacts[code] as PriceFacts;
  }

  #share(): ModelShare {
    return {
      model: this.#name(),
      provider: this.#name(),
      ...this.#spend(),
      steps: this.#number(),
    };
  }

  #spend(): Spend {
    return {
      cost: this.#number(),
      estimatedCost: this.#number(),
      unpricedCalls: this.#number(),
      unpricedTokens: this.#number(),
      looseCalls: this.#number(),
      tokens: this.#tokens(),
    };
  }

  #tokens(): Tokens {
    return {
      input: this.#number(),
      cacheRead: this.#number(),
      cacheWrite: this.#number(),
      output: this.#number(),
      reasoning: this.#number(),
    };
  }

  #list<Item>(read: () => Item): Item[] {
    const items = [];
    for (let left = this.#number(); left > 0; left--) items.push(read());
    return items;
  }

  #name(): string {
    return this.#names[this.#number()] as string;
  }

  #number(): number {
    const small = this.#in.readVarint();
    return small === 0 ? this.#in.readDouble() : small - 1;
  }
}

/** Format 1 does not say what went into a cost, so one that was measured counts as stated by its span. */
function presumedFacts({ basis, tokens }: Step): PriceFacts | undefined {
  if (allTokens(tokens) === 0) return { tokens: "unknown" };
  if (basis === "estimated") return { tokens: "estimated", stated: true };
  return basis === "measured" ? { stated: true } : undefined;
}
