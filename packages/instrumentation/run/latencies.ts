import { Recent } from "./recent.ts";

const CALLS_KEPT = 9;
const MAX_NAMES = 1000;

/** How long successful calls to each tool and model have lately taken. */
export class Latencies {
  readonly #recent = new Recent<string, number[]>(MAX_NAMES);

  observe(name: string, ms: number): void {
    this.#recent.set(name, [...(this.#recent.get(name) ?? []), ms].slice(-CALLS_KEPT));
  }

  /** The median, so that one slow call does not shut a tool out. */
  usual(name: string): number | undefined {
    const seen = this.#recent.get(name);
    return seen?.toSorted((a, b) => a - b)[(seen.length - 1) >> 1];
  }
}
