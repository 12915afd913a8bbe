import { type ModelCall, type Step, UsualReply } from "../../../core/index.ts";

/**
 * A live process has learnt what a class's replies are like from its earlier runs. A run's own calls stand in for
 * those, and a replay adds none, so that it does not depend on which others went before it.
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
