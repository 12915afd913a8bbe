import {
  CallHistory,
  familyPriceNotice,
  type ModelCall,
  outputLimit,
  type UsualReplies,
} from "../../core/index.ts";
import { type ModelRequest, safeCap } from "../formats/index.ts";
import type { Run } from "../run/run.ts";
import { addedInput } from "./added-input.ts";
import { CACHE_LIFETIME_MS } from "./cached-prompts.ts";
import { extraWorkOf } from "./extra-work.ts";
import type { Turn } from "./turns.ts";

/** A request, and what else is known of it. */
export interface CallFacts {
  request: ModelRequest;
  run: Run;
  before: Turn | undefined;
  retry: boolean;
  usualReplies: UsualReplies;
}

/**
 * Prices a request: everything that admission needs to know of it.
 *
 * @param counted The provider's count of its input.
 */
export function describeCall(facts: CallFacts, counted?: number): ModelCall {
  const { request, run, before, retry, usualReplies } = facts;
  const { provider, exposure, maxOutputTokens, leastOutputTokens, choices } = request;
  const input = inputOf(facts, counted);
  const history = before?.history ?? new CallHistory();
  const on = (model: string, reasons: boolean): ModelCall => {
    const price = run.policy.prices.find({ model, provider, at: run.now() });
    return {
      model,
      price,
      ...input,
      cachedTokens: before?.model === model && !hasExpired(facts, history) ? before.cachedTokens : 0,
      cachesSettings: request.cachesSettings,
      thinkingCap: request.thinkingCap,
      exposure,
      maxOutputTokens,
      outputLimit: outputLimit(model, price),
      safeCap: safeCap(provider),
      leastOutputTokens,
      choices,
      reasons,
      tools: request.forcesTool ? [] : request.tools,
      retry,
      history,
      usual: usualReplies.of(run.labels.taskClass, model),
      extra: extraWorkOf(request, model, reasons, run),
    };
  };
  const written = on(request.model, request.reasons);
  written.on = (model: string) => {
    const moved = request.on(model);
    return moved && on(model, moved.reasons);
  };
  return written;
}

/** Says once that a model is charged its family's price. */
export function warnOfFamilyPrice({ services }: Run, { model, price }: ModelCall): void {
  if (price?.match === "family") services.warnings.once(`family ${model}`, familyPriceNotice(model, price));
}

function inputOf({ request, run, before }: CallFacts, counted: number | undefined) {
  const measured = before?.measured;
  const unseen = request.unseenInput(measured);
  const added = measured ? 0 : addedInput(run, request);
  if (counted !== undefined) {
    // What earlier calls showed to be added was this request's stored input, which the count covers.
    const inputTokens = counted + (unseen?.stored ? 0 : added);
    return { inputTokens, countedTokens: inputTokens, unseenInput: unseen?.hosted };
  }
  const inputTokens = request.estimateInput(measured) + added;
  const countedTokens = Math.min(inputTokens, measured?.inputTokens ?? added);
  return { inputTokens, countedTokens, unseenInput: unseen !== undefined };
}

/** Whether the cache that the request asks for has lain unused for longer than it lasts. */
function hasExpired({ request, run }: CallFacts, history: CallHistory): boolean {
  const lifetime = request.exposure.cacheWrite;
  return lifetime !== undefined && run.now() - history.latestAt > CACHE_LIFETIME_MS[lifetime];
}
