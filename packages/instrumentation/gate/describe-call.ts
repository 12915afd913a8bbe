import { type ModelCall, Pace } from "../../core/index.ts";
import { now } from "../clock.ts";
import { type ModelRequest, outputLimit, safeCap } from "../formats/index.ts";
import type { Run } from "../runs/run.ts";
import { extraWorkOf } from "./extra-work.ts";
import type { Turn } from "./turns.ts";

/** By outermost run and model: input that was billed and not sent, such as a gateway's own system prompt. */
const unseenInput = new WeakMap<Run, Map<string, number>>();

/** After a call has passed its estimate, the run's later first turns on that model are held for as much more. */
export function noteUnseenInput({ root }: Run, request: ModelRequest, billed: number): void {
  const byModel = unseenInput.get(root) ?? new Map<string, number>();
  unseenInput.set(root, byModel);
  byModel.set(request.model, Math.max(byModel.get(request.model) ?? 0, billed - request.estimateInput()));
}

/** Prices a request: everything that admission needs to know of it. */
export function describeCall(
  request: ModelRequest,
  run: Run,
  before: Turn | undefined,
  retry: boolean,
): ModelCall {
  const { policy, root } = run;
  const { provider, exposure, maxOutputTokens, leastOutputTokens, choices } = request;
  const added = before?.measured ? 0 : (unseenInput.get(root)?.get(request.model) ?? 0);
  const inputTokens = request.estimateInput(before?.measured) + added;
  const pace = before?.pace ?? new Pace();
  const on = (model: string, reasons: boolean): ModelCall => {
    const price = policy.prices.find({ model, provider, at: now() });
    return {
      model,
      price,
      inputTokens,
      cachedTokens: before?.model === model ? before.cachedTokens : 0,
      exposure,
      maxOutputTokens,
      outputLimit: price?.maxOutputTokens ?? outputLimit(model) ?? (price && outputLimit(price.model)),
      safeCap: safeCap(provider),
      leastOutputTokens,
      choices,
      reasons,
      tools: request.forcesTool ? [] : request.tools,
      retry,
      pace,
      extra: extraWorkOf(request, model, reasons, run),
    };
  };
  const written = on(request.model, request.reasons);
  const movedTo = (model: string) => {
    const moved = request.on(model);
    const other = moved && on(model, moved.reasons);
    if (!other || !servedAlike(written, other)) return undefined;
    return (other.price?.contextWindow ?? Infinity) < inputTokens ? undefined : other;
  };
  // Named first: V8 puts a function that is written straight into a property in the old generation,
  // from where this one would keep the whole request alive until the next full collection.
  written.on = movedTo;
  return written;
}

/** One maker's endpoint cannot serve another's model. A gateway's names, with a prefix or from the policy, can. */
function servedAlike({ price, model }: ModelCall, other: ModelCall): boolean {
  if (!other.price) return false;
  const throughGateway =
    !price?.provider || !other.price.provider || (model.includes("/") && other.model.includes("/"));
  return throughGateway || price?.provider === other.price.provider;
}
