import { formatDuration, formatUsd, type Limit, type Nanos, type Policy } from "../../core/index.ts";
import { type Window, windowAt } from "./windows.ts";

/** Whom a run is charged to. Absent text is "" or undefined. */
export type Subjects = { readonly [Per in Limit["per"]]?: string | undefined };

/** One limit, for one tenant, user or class, in one window. */
export interface Counter extends Window {
  key: string;
  limit: Limit;
  name: string;
  /** Before top-ups; `Infinity` for one that is exempt. */
  usd: Nanos;
}

/** The counters of one policy's limits. */
export class Counters {
  readonly #policy: Policy;
  readonly #current = new Map<Limit, Window & { prefix: string }>();

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  /** Those that a run with these labels is charged to. Of limits that count the same spend, the lowest is kept. */
  of(subjects: Subjects, now: number, limits = this.#policy.limits): Counter[] {
    const counters: Counter[] = [];
    for (const limit of limits) {
      const name = subjects[limit.per];
      if (!name || (limit.taskClass !== undefined && limit.taskClass !== subjects.taskClass)) continue;
      const counter = this.one(limit, name, now);
      const same = counters.findIndex(({ key }) => key === counter.key);
      if (same === -1) counters.push(counter);
      else if (counter.usd < (counters[same] as Counter).usd) counters[same] = counter;
    }
    return counters;
  }

  one(limit: Limit, name: string, now: number): Counter {
    const { start, end, prefix } = this.windowOf(limit, now);
    return { key: prefix + name, limit, name, usd: limit.usdFor(name), start, end };
  }

  /**
   * A key names a stretch of time and no amount. So a changed amount keeps what was spent, and `day` in UTC
   * goes on with the count of `1d`, which is also the key that 0.2.0 uses.
   */
  windowOf(limit: Limit, now: number): Window & { prefix: string } {
    const known = this.#current.get(limit);
    if (known && now >= known.start && now < known.end) return known;
    const { start, end } = windowAt(limit.window, this.#policy.timezone, now);
    const within = limit.taskClass === undefined ? "" : `@${encodeURIComponent(limit.taskClass)}`;
    const window = {
      start,
      end,
      prefix: `limit:${limit.per}${within}:${end - start}:${start / (end - start)}:`,
    };
    this.#current.set(limit, window);
    return window;
  }
}

/** A counter outlasts its window by another, for calls that settle late. */
export const keepMsOf = ({ start, end }: Window): number => (end - start) * 2;

/** As the policy writes it. */
export const windowName = ({ window }: Limit): string =>
  typeof window === "number" ? formatDuration(window) : window;

/** Such as `the limit of $200.00 a month for tenant "acme"`. */
export function titleOf({ limit, name, usd }: Counter, added: Nanos): string {
  const { per, window, taskClass } = limit;
  const each =
    typeof window === "number" ? `per ${windowName(limit)}` : window === "hour" ? "an hour" : `a ${window}`;
  const within = taskClass === undefined ? "" : ` in class ${JSON.stringify(taskClass)}`;
  return `the limit of ${formatUsd(usd + added)} ${each} for ${per} ${JSON.stringify(name)}${within}`;
}
