import { CallHistory, type ModelCall } from "../../core/index.ts";
import { type ModelRequest, outputLimit, safeCap } from "../formats/index.ts";
import type { Run } from "../run/run.ts";
import { extraWorkOf } from "./extra-work.ts";
import type { Turn } from "./turns.ts";

/** An outermost run's input that was billed and not sent, such as a gateway's own system prompt. */
class UnseenInput {
  readonly byModel = new Map<string, number>();
}

/** After a call has passed its estimate, the run's later first turns on that model are held for as much more. */
export function noteUnseenInput({ root }: Run, request: ModelRequest, billed: number): void {
  const { byModel } = root.feature(UnseenInput);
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
  const added = before?.measured ? 0 : (root.feature(UnseenInput).byModel.get(request.model) ?? 0);
  const inputTokens = request.estimateInput(before?.measured) + added;
  const history = before?.history ?? new CallHistory();
  const on = (model: string, reasons: boolean): ModelCall => {
    const price = policy.prices.find({ model, provider, at: run.now() });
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
      history,
      extra: extraWorkOf(request, model, reasons, run),
    };
  };
  const written = on(request.model, request.reasons);
  written.on = (model: string) => {
    const moved = request.on(model);
    const other = moved && on(model, moved.reasons);
    if (!other || !servedAlike(written, other)) return undefined;
    return (other.price?.contextWindow ?? Infinity) < inputTokens ? undefined : other;
  };
  return written;
}

/** One maker's endpoint cannot serve another's model. A gateway's names, with a prefix or from the policy, can. */
function servedAlike({ price, model }: ModelCall, other: ModelCall): boolean {
  if (!other.price) return false;
  const throughGateway =
    !price?.provider || !other.price.provider || (model.includes("/") && other.model.includes("/"));
  return throughGateway || price?.provider === other.price.provider;
}
