import { setImmediate as nextTurn } from "node:timers/promises";
import type { Policy } from "../../core/index.ts";
import {
  allCounters,
  fullestFirst,
  type LimitUse,
  locatePool,
  openPool,
  type Pool,
  useOf,
} from "../../pool/index.ts";
import { log } from "../log.ts";

/** Reading a file pool blocks, so spans get their turn after this many counters. */
const COUNTERS_AT_ONCE = 200;
/** The limits' use is cached for this many times as long as it took to read, so a large pool is read seldom. */
const REST_FACTOR = 30;

/** The pool that the agents share, as the current policy locates it. */
export class SharedPool {
  readonly #policy: () => Policy;
  readonly #env: NodeJS.ProcessEnv;
  #open: { name: string; pool: Pool } | undefined;
  #uses: { policy: Policy; read: Promise<LimitUse[]>; until: number } | undefined;

  constructor(policy: () => Policy, env: NodeJS.ProcessEnv) {
    this.#policy = policy;
    this.#env = env;
  }

  get policy(): Policy {
    return this.#policy();
  }

  /**
   * Undefined if agents with this policy share none.
   *
   * @throws If it is a file that cannot be opened.
   */
  get(): Pool | undefined {
    const { policy } = this;
    const location = locatePool(policy, this.#env);
    if (location.type === "memory" || (location.type === "file" && !policy.usesPool)) return undefined;
    const name = JSON.stringify(location);
    if (this.#open?.name === name) return this.#open.pool;
    this.close();
    const pool = openPool(location, {
      failed: ({ message }, first) => first && log.warn("pool.unavailable", { error: message }),
      recovered: () => log.info("the pool is available again"),
    });
    log.info("using the pool", { pool: pool.where });
    this.#open = { name, pool };
    return pool;
  }

  /** Of every limit in use, the fullest first. */
  uses(pool: Pool): Promise<LimitUse[]> {
    const { policy } = this;
    const started = performance.now();
    if (this.#uses?.policy === policy && started < this.#uses.until) return this.#uses.read;
    const uses = { policy, read: readUses(pool, policy), until: Infinity };
    this.#uses = uses;
    uses.read.then(
      () => Object.assign(uses, { until: started + (performance.now() - started) * REST_FACTOR }),
      () => Object.assign(uses, { until: 0 }),
    );
    return uses.read;
  }

  /** After a top-up. */
  forgetUses(): void {
    this.#uses = undefined;
  }

  close(): void {
    this.#open?.pool.close();
    this.#open = undefined;
  }
}

async function readUses(pool: Pool, policy: Policy): Promise<LimitUse[]> {
  const counters = await allCounters(pool, policy);
  const uses: LimitUse[] = [];
  for (let from = 0; from < counters.length; from += COUNTERS_AT_ONCE) {
    uses.push(...(await useOf(pool, counters.slice(from, from + COUNTERS_AT_ONCE))));
    await nextTurn();
  }
  return uses.sort(fullestFirst);
}
