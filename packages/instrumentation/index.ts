import type { PolicyInput } from "../core/index.ts";
import type { WorkerHandler } from "./adapters/servers/workers.ts";
import { processRunledger } from "./register.ts";

export { type CeilingsInput, PolicyError, type PolicyInput, type Reason, type Rung } from "../core/index.ts";
export type { LimitUse } from "../pool/index.ts";
export type { GateAttempt, GateOptions, GateResult } from "./api/confidence-gate.ts";
export type { PassOptions } from "./api/extra-passes.ts";
export type { ToolOptions } from "./api/metered-tool.ts";
export type { OnCeiling } from "./api/on-ceiling.ts";
export type { Candidate, ModelAction, PlannedAction, Quote, ToolAction } from "./api/quotes.ts";
export type { RetryOptions } from "./api/retry.ts";
export type { RunHandle, RunUpdate } from "./api/run-handle.ts";
export type { RunOptions } from "./api/with-run.ts";
export { RunledgerInstrumentation } from "./instrumentation.ts";
export { BudgetExceededError, type BudgetFacts, isBudgetError } from "./run/budget-error.ts";
export type { Boundary, Remaining, RunResult, Spent, TrajectoryStep } from "./run/result.ts";
export type { StepOptions } from "./run/step.ts";
export type { Bid } from "./sharing/leases/bids.ts";
export type { Carrier, Lease, LeaseOptions } from "./sharing/leases/carrier.ts";

const runledger = processRunledger();
const { functions } = runledger;

/**
 * Prices and gates every model call from now on, as `node --import runledger/register` does. Call it
 * before creating SDK clients. A second call only replaces the policy, for the runs that start after it.
 *
 * @param policy Takes the place of the policy file. With neither, it says on stderr that it only observes.
 * @throws PolicyError if the policy has a mistake.
 * @example
 * register({ defaults: { ceilings: { usd: 2, wallClock: "5m" } } });
 */
export const register = (policy?: PolicyInput): void => runledger.registerExplicitly(policy);

/**
 * Makes each request to a Cloudflare Worker one run, and sends its spans once the response and the work
 * in `waitUntil` are done. Returns the Worker.
 *
 * @example
 * export default gateWorker({ fetch: async (request, env) => new Response(await agent(request, env)) });
 */
export const gateWorker = <T extends WorkerHandler>(worker: T): T => runledger.gateWorker(worker);

/**
 * Sends the spans of everything that has ended, and ends the conversations that have been answered. A
 * process does this by itself when it exits; a serverless handler calls it before it returns.
 *
 * @example
 * export async function handler(event) {
 *   try {
 *     return await agent(event.question);
 *   } finally {
 *     await flush();
 *   }
 * }
 */
export const flush = (): Promise<void> => runledger.flush();

/**
 * Runs `fn` as one run under one budget. Every model call and tool call inside it is priced and gated.
 * It returns, rather than throws, when the budget runs out; any other error is rethrown. Inside another
 * run it opens a child, which draws on its parent's budget.
 *
 * @returns The `status` (`ok`, `degraded` or `exhausted`), what `fn` returned, what was spent, and every step.
 * @example
 * const result = await withRun({ taskClass: "research", ceilings: { usd: 1 } }, () => agent(question));
 * console.log(result.status === "exhausted" ? result.partial : result.value, result.spent.usd);
 */
export const withRun = functions.withRun;

/**
 * The run that the calling code is in: that of `withRun`, an incoming request or a framework's agent loop.
 * It is undefined outside those.
 *
 * @example
 * if (currentRun()?.rung === undefined) await polish(answer);
 */
export const currentRun = functions.currentRun;

/**
 * Returns a function that runs `fn` in the current run, whoever calls it later, or outside any run if there is
 * none now. It is for a queue or pool of your own: p-queue, Bottleneck, fastq and async's queue need nothing.
 *
 * @example
 * myQueue.push(bind(() => answer(question)));
 */
export const bind = functions.bind;

/**
 * How much is spent and left of each limit that a tenant, user or task class is under, in all processes.
 *
 * @returns One entry for each limit; none if the policy has no limit for them.
 * @throws If the pool cannot be reached.
 * @example
 * const [month] = await remainingFor({ tenant: "acme" });
 * console.log(`$${month.remainingUsd} left until ${month.resetsAt}`);
 */
export const remainingFor = functions.remainingFor;

/**
 * Gives the model calls and tool calls inside `fn` a step kind, which the policy can give a share of the
 * budget, a reserve or a cheap model. Each call is one round of a decaying kind. When the ladder skips
 * reflection, `fn` is not called and the result is the fallback, or undefined.
 *
 * @example
 * const better = await step("reflection", () => improve(draft), { fallback: draft });
 * return step("verification", () => verify(better));
 */
export const step = functions.step;

/**
 * Makes each call of a function a tool step: priced, timed, and refused before it runs if it does not fit. The
 * function that it returns is always async, and rejects with a `BudgetExceededError` when a call is refused.
 *
 * @param name The tool's name in the policy and in reports. Use the one that the model calls it by.
 * @example
 * const search = meteredTool("web_search", searchTheWeb, { usd: 0.005 });
 */
export const meteredTool = functions.meteredTool;

/**
 * Tries `fn` again when it throws. The model call or metered tool in each attempt is a priced step with
 * its attempt number, so it counts against the `retries` ceiling even if it asks something new. A refusal
 * is never retried, and no pause runs past the deadline.
 *
 * @example
 * const invoice = await retry(async () => Invoice.parse(await extract(page)), { attempts: 4 });
 */
export const retry = functions.retry;

/**
 * Asks a cheap model first. If it is unsure, or its top candidates are close, asks the strong model with
 * the cheap answer as context, if the budget allows. Both calls are steps.
 *
 * @throws TypeError if neither the options nor the policy name both models.
 * @example
 * const { value } = await confidenceGate({ cheap: "gpt-4.1-mini", strong: "gpt-4.1" }, ({ model, draft }) =>
 *   openai.chat.completions.create({
 *     model,
 *     messages: draft ? [...messages, { role: "user", content: draft.note }] : messages,
 *   }),
 * );
 */
export const confidenceGate = functions.confidenceGate;

/**
 * Gates a Bedrock client from a bundled copy of the AWS SDK before it signs its requests, so that their
 * output can be capped and the ladder can act. Returns the client.
 *
 * @example
 * const bedrock = gateBedrock(new BedrockRuntimeClient());
 */
export const gateBedrock = functions.gateBedrock;
