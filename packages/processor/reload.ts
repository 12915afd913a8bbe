import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Policy, watchPolicy } from "../core/index.ts";
import { log } from "./log.ts";

/** Takes up changes to the policy file. The function returned ends that. */
export function followPolicy(first: Policy, use: (policy: Policy) => void): () => void {
  return watchPolicy(first, {
    env: process.env,
    read: (path) => readFileSync(path, "utf8"),
    resolve,
    log: (message) => log.info(message),
    onChange(policy) {
      use(policy);
      // A half-typed duration must not delete runs, and a destination has its place in the spool.
      const fixed = (["processor", "retention"] as const).filter(
        (key) => !isDeepStrictEqual(policy[key], first[key]),
      );
      if (fixed.length > 0) log.warn(`changes to ${fixed.join(" and ")} take effect at the next start`);
    },
  });
}
