const RECENT = 9;
const MAX_NAMES = 1000;

/** How long successful calls to each tool and model have lately taken. */
export class Latencies {
  readonly #recent = new Map<string, number[]>();

  observe(name: string, ms: number): void {
    const seen = this.#recent.get(name);
    if (!seen && this.#recent.size < MAX_NAMES) this.#recent.set(name, [ms]);
    else if (seen && seen.push(ms) > RECENT) seen.shift();
  }

  /** The median, so that one slow call does not shut a tool out. */
  usual(name: string): number | undefined {
    const seen = this.#recent.get(name);
    return seen?.toSorted((a, b) => a - b)[(seen.length - 1) >> 1];
  }
}
