import { wildcard } from "./match.ts";
import type { Limit, PoolPolicy } from "./resolved.ts";
import type { PolicySettings } from "./schema/policy.ts";

type Written = NonNullable<PolicySettings["limits"]>[number];

function resolveLimit({ per, usd, window, overrides, warnAt }: Written, taskClass?: string): Limit {
  const all = [...(overrides ?? [])];
  const patterns = all.map(([name, amount]) => ({ matches: wildcard(name), amount }));
  return {
    per,
    window,
    taskClass,
    warnAt,
    names: all.flatMap(([name]) => (name.includes("*") ? [] : name)),
    usdFor: (name) => overrides?.get(name) ?? patterns.find(({ matches }) => matches(name))?.amount ?? usd,
  };
}

export const resolveLimits = ({ limits = [], classes }: PolicySettings): Limit[] => [
  ...limits.map((limit) => resolveLimit(limit)),
  ...[...(classes ?? [])].flatMap(([name, own]) => own.limits?.map((each) => resolveLimit(each, name)) ?? []),
];

/** @param url Takes the place of the policy's `url`, or of `memory`. */
export function resolvePool({ pool }: PolicySettings, url: string | undefined): PoolPolicy {
  const written = pool === "memory" ? {} : (pool ?? {});
  return {
    ...written,
    url: url ?? written.url,
    inMemory: pool === "memory" && url === undefined,
    whenDown: written.whenDown ?? "refuse",
  };
}
