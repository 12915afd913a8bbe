/** A run forgets its oldest failures past this many different ones. */
const MAX_FAILURES = 1000;

/** Equal for the attempts at one step. */
export type AttemptKey = string | number;

/** Numbers the attempts at a step. SDKs' retry headers cannot be trusted, but a retry repeats the request. */
export class Attempts {
  readonly #failed = new Map<AttemptKey, number[]>();

  /** Each failure is taken up by one later attempt, so equal calls in parallel do not share a count. */
  begin(key: AttemptKey): number {
    const failures = this.#failed.get(key);
    const attempt = (failures?.pop() ?? 0) + 1;
    if (failures?.length === 0) this.#failed.delete(key);
    return attempt;
  }

  failed(key: AttemptKey, attempt: number): void {
    this.#failed.set(key, [...(this.#failed.get(key) ?? []), attempt]);
    if (this.#failed.size > MAX_FAILURES) this.#failed.delete(this.#failed.keys().next().value as AttemptKey);
  }
}
