import type { Run } from "../runs/run.ts";

/**
 * The leases under one outermost run, from when one goes out until all are back. A lease cannot be topped
 * up, so each has to leave something for the workers that may follow it.
 */
class Wave {
  #out = 0;
  /** The leases that are out, and those that came back used up. */
  #takers = 0;
  #oneByOne = false;

  /** How many shares like their own the leases that start together now should leave. */
  sharesToLeave(together: number): number {
    if (this.#out === 0 || !this.#oneByOne) return together === 1 ? 1 : 0;
    // The kth gets 1/(k + 1) of what is left. Halves would leave the fifteenth a 32,768th, and this a 240th.
    return this.#takers + 1;
  }

  join(together: number): void {
    if (this.#out++ === 0) this.#oneByOne = together === 1;
    this.#takers++;
  }

  leave(usedUp: boolean): void {
    if (--this.#out === 0) this.#takers = 0;
    else if (!usedUp) this.#takers--;
  }
}

const waves = new WeakMap<Run, Wave>();

export function waveOf({ root }: Run): Wave {
  const wave = waves.get(root) ?? new Wave();
  waves.set(root, wave);
  return wave;
}
