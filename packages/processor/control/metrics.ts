import { type LimitUse, openRunsIn } from "../../pool/index.ts";
import { family, labelValue, type Sample } from "../metrics/index.ts";
import type { SharedPool } from "./shared-pool.ts";

const gauge = (name: string, help: string, samples: Sample[]) =>
  family({ name: `runledger_${name}`, type: "gauge", help }, samples);

const poolUp = (up: number) => gauge("pool_up", "Whether the pool answered.", [[{}, up]]);

/** The fullest `most` of each limit. Names that would be written alike are one series, or Prometheus drops the scrape. */
function series(uses: LimitUse[], most: number) {
  const counts = new Map<string, number>();
  const kept = new Map<string, { labels: Record<string, string>; use: LimitUse }>();
  for (const use of uses) {
    const limit = { per: use.per, window: use.window, task_class: labelValue(use.taskClass ?? "") };
    const labels = { ...limit, name: labelValue(use.name) };
    const [ofLimit, id] = [JSON.stringify(limit), JSON.stringify(labels)];
    const count = counts.get(ofLimit) ?? 0;
    if (count >= most || kept.has(id)) continue;
    counts.set(ofLimit, count + 1);
    kept.set(id, { labels, use });
  }
  return [...kept.values()];
}

/** The text for `/metrics`; empty where there is no pool. Every replica gives the same figures. */
export async function limitMetrics(shared: SharedPool): Promise<string> {
  try {
    const pool = shared.get();
    if (!pool) return "";
    const [uses, runs] = await Promise.all([shared.uses(pool), openRunsIn(pool)]);
    const shown = series(uses, shared.policy.processor.maxLabelValues);
    const each = (value: (use: LimitUse) => number) =>
      shown.map(({ labels, use }): Sample => [labels, value(use)]);
    return [
      poolUp(1),
      gauge("paused_runs", "Runs that wait for a grant.", [
        [{}, runs.filter(({ state }) => state === "paused").length],
      ]),
      gauge(
        "limit_usd",
        "A limit's amount in this window, with top-ups.",
        each((use) => use.usd),
      ),
      gauge(
        "limit_spent_usd",
        "What is spent of it.",
        each((use) => use.spentUsd),
      ),
      gauge(
        "limit_remaining_usd",
        "What is left of it.",
        each((use) => use.remainingUsd),
      ),
      gauge(
        "limit_reset_timestamp_seconds",
        "When its next window starts.",
        each((use) => Date.parse(use.resetsAt) / 1000),
      ),
    ].join("");
  } catch {
    return poolUp(0);
  }
}
