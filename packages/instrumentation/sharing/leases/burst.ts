import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "../../run/run.ts";

/** Leases that start within this of each other are one burst. A worker takes seconds, so the wait is not felt. */
const QUIET_MS = 20;
/** No lease waits longer than this for the rest of its burst. */
const LONGEST_MS = 250;

/** Leases that start together. */
interface Burst {
  size: number;
  /** Those not yet granted. */
  left: number;
}

/** Groups the leases that start anywhere under one outermost run. */
export class Bursts {
  readonly #root: Run;
  #forming: { burst: Burst; complete: Promise<void> } | undefined;

  constructor(root: Run) {
    this.#root = root;
  }

  /** Resolves when no more leases are starting. */
  async join(): Promise<Burst> {
    if (!this.#forming) {
      const burst = { size: 0, left: 0 };
      this.#forming = { burst, complete: this.#untilQuiet(burst) };
    }
    const { burst, complete } = this.#forming;
    burst.left = ++burst.size;
    await complete;
    return burst;
  }

  async #untilQuiet(burst: Burst): Promise<void> {
    const latest = this.#root.now() + LONGEST_MS;
    for (let counted = 1; ; counted = burst.size) {
      await sleep(QUIET_MS);
      if (burst.size === counted || this.#root.now() >= latest) break;
    }
    this.#forming = undefined;
  }
}
