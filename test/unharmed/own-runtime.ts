import { gatedFetch } from "../../packages/instrumentation/adapters/fetch/fetch.ts";
import { withRun } from "../../packages/instrumentation/api/with-run.ts";
import { Runledger } from "../../packages/instrumentation/register.ts";
import { Warnings } from "../../packages/instrumentation/run/warnings.ts";

/** The policies under which an app must behave as it does without Runledger. */
export const HARMLESS = {
  "no policy": {},
  "shadow mode": { defaults: { mode: "shadow", ceilings: { usd: 0.000001, toolCalls: 1 } } },
  "a roomy ceiling": { defaults: { ceilings: { usd: 1000, toolCalls: 1000, wallClock: "1h" } } },
};

/** A runtime of the test's own, which hooks nothing in the process. */
export function ownRuntime(policy = {}, inner = fetch) {
  const said = [];
  const runledger = new Runledger({ env: {}, warnings: new Warnings((line) => said.push(line)) });
  runledger.runtime.usePolicy(policy);
  runledger.runtime.telemetry.recordNothing();
  const gated = gatedFetch(runledger.gate, inner);
  return {
    said,
    fetch: gated,
    post: (url, body, init = {}) => gated(url, { method: "POST", body: JSON.stringify(body), ...init }),
    withRun: (options, fn) => withRun(runledger, options, fn),
  };
}
