import { Recent } from "./recent.ts";

/** A run forgets its oldest failures past this many different ones. */
const MAX_FAILURES = 1000;

/** Numbers the attempts at a step. SDKs' retry headers cannot be trusted, but a retry repeats the request. */
export class Attempts {
  readonly #failed = new Recent<string, number[]>(MAX_FAILURES);

  /**
   * Each failure is taken up by one later attempt, so equal calls in parallel do not share a count.
   *
   * @param key Equal for the attempts at one step.
   */
  begin(key: string): number {
    const failures = this.#failed.get(key);
    const attempt = (failures?.pop() ?? 0) + 1;
    if (failures?.length === 0) this.#failed.delete(key);
    return attempt;
  }

  failed(key: string, attempt: number): void {
    this.#failed.set(key, [...(this.#failed.get(key) ?? []), attempt]);
  }
}
