import { type Nanos, readMoney } from "../../core/index.ts";
import {
  Counters,
  findOpenRun,
  grant,
  type Pool,
  resume,
  standingStops,
  stop,
  topUp,
  windowName,
} from "../../pool/index.ts";
import type { SharedPool } from "./shared-pool.ts";

/** The request cannot be carried out as it is written. */
export class BadAction extends Error {}

interface Request {
  shared: SharedPool;
  pool: Pool;
  query: URLSearchParams;
  origin: string;
}

async function runIn({ pool, query }: Request) {
  const run = await findOpenRun(pool, query.get("run") ?? "");
  if (run) return run;
  throw new BadAction("That run is not open. It may have ended.");
}

function usdIn({ query }: Request): Nanos {
  try {
    const usd = readMoney(query.get("usd") ?? "");
    if (usd > 0) return usd;
  } catch (error) {
    throw new BadAction(`The amount ${(error as Error).message}.`);
  }
  throw new BadAction("The amount must be above zero.");
}

/** What the page's buttons do, by the last part of the path. */
export const ACTIONS = new Map<string, (request: Request) => Promise<void>>([
  ["stop", async (request) => stop(request.pool, { runId: (await runIn(request)).runId }, request.origin)],
  [
    "grant",
    async (request) => {
      const [usd, { runId, ceilingUsd }] = [usdIn(request), await runIn(request)];
      if (ceilingUsd === undefined) throw new BadAction("That run has no usd ceiling to raise.");
      await grant(request.pool, runId, usd, request.origin);
    },
  ],
  [
    "resume",
    async ({ pool, query, origin }) =>
      resume(
        pool,
        (await standingStops(pool)).filter(({ id }) => id === query.get("stop")),
        origin,
      ),
  ],
  [
    "top-up",
    async (request) => {
      const { shared, pool, query, origin } = request;
      const { policy } = shared;
      const name = query.get("name");
      const limit = policy.limits.find(
        (each) =>
          each.per === query.get("per") &&
          windowName(each) === query.get("window") &&
          (each.taskClass ?? null) === query.get("class"),
      );
      if (!limit || !name) throw new BadAction("The policy has no such limit.");
      await topUp(pool, new Counters(policy).one(limit, name, Date.now()), usdIn(request), origin);
      shared.forgetUses();
    },
  ],
]);
