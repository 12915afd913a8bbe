import { setTimeout as sleep } from "node:timers/promises";
import { now } from "../clock.ts";
import type { Run } from "../runs/run.ts";

/** A worker takes seconds, so its lease can wait this long for the next one, and this long in all. */
const QUIET_MS = 20;
const LONGEST_MS = 250;

/** Leases that start together. */
export interface Burst {
  size: number;
  /** Those not yet minted. */
  left: number;
}

const forming = new WeakMap<Run, { burst: Burst; complete: Promise<void> }>();

/** Resolves when no more leases are starting anywhere under this outermost run. */
export async function joinBurst(root: Run): Promise<Burst> {
  let joined = forming.get(root);
  if (!joined) {
    const burst = { size: 0, left: 0 };
    joined = { burst, complete: untilQuiet(burst).then(() => void forming.delete(root)) };
    forming.set(root, joined);
  }
  joined.burst.left = ++joined.burst.size;
  await joined.complete;
  return joined.burst;
}

async function untilQuiet(burst: Burst): Promise<void> {
  const latest = now() + LONGEST_MS;
  for (let counted = 1; ; counted = burst.size) {
    await sleep(QUIET_MS);
    if (burst.size === counted || now() >= latest) return;
  }
}
