import { type ModelCall, type Step, UsualReply } from "../../../core/index.ts";

/**
 * A live process knows what a class's replies are like from its earlier runs. In a replay, the run's own recorded calls
 * stand in for those. Replayed calls add nothing, so that the result does not depend on what was replayed before.
 */
export class ClassReplies extends UsualReply {
  readonly #density: number | undefined;
  readonly #longest: number;

  constructor(steps: readonly (Step & { call: ModelCall | undefined })[]) {
    super();
    for (const { call, outcome, tokens } of steps) if (call && outcome === "ok") super.see(call, tokens);
    this.#density = super.density;
    this.#longest = super.longest;
  }

  override get density(): number | undefined {
    return this.#density;
  }

  override get longest(): number {
    return this.#longest;
  }

  override see(): void {}
}
