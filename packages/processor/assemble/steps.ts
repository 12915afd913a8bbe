import {
  type ClassPolicy,
  GENERATION,
  noTokens,
  type PriceBook,
  type Step,
  type Tokens,
} from "../../core/index.ts";
import { type Call, fingerprintText, isOurs } from "../dialects/index.ts";
import { addPrice } from "./add-price.ts";
import type { Node } from "./node.ts";

/** Shared by every step that has no usage. */
const NO_TOKENS: Tokens = noTokens();

interface StepContext {
  prices: PriceBook;
  rules: ClassPolicy;
  /** When the run started, in epoch milliseconds. */
  runStart: number;
}

/** To the microsecond, without the noise that subtracting epoch times leaves. */
export const msBetween = (from: number, to: number): number =>
  Math.max(0, Math.round((to - from) * 1000) / 1000);

export function stepOf(node: Node, worker: number, { prices, rules, runStart }: StepContext): Step {
  const { span } = node;
  const call = span.call as Call;
  // An agent or chain whose usage or cost no call under it accounts for is a model call.
  const type = span.role === "tool" || span.role === "lease" ? span.role : "model";
  const { gist } = call;
  const refused = span.outcome === "refused";
  const step: Step = {
    type,
    name: type === "model" ? call.model || node.labels.model || "unknown" : span.name,
    kind: call.kind || kindOf(node, rules),
    attempt: call.attempt,
    startMs: msBetween(runStart, span.start),
    durationMs: msBetween(span.start, span.end),
    outcome: node.failed && !refused ? "error" : span.outcome,
    cost: refused ? 0 : Math.max(0, call.cost),
    basis: type === "lease" ? "estimated" : call.basis,
    tokens: (!refused && call.tokens) || NO_TOKENS,
    held: call.held,
    provider: undefined,
    priceFacts: undefined,
    worker,
    args: fingerprintText(call.args),
    result: fingerprintText(call.result),
    gist: gist && {
      args: fingerprintText(gist.args),
      result: fingerprintText(gist.result),
      sign: gist.sign,
    },
    cacheMiss: call.cacheMiss,
  };
  if (refused) return step;
  if (type === "model") addPrice(step, span, prices);
  else if (type === "tool" && call.cost < 0 && !isOurs(span))
    step.cost = lookUp(rules.tools, span.name)?.price ?? 0;
  return step;
}

/** Most of a policy's tables are empty, which is quicker to see than to search. */
const lookUp = <T>(table: ReadonlyMap<string, T>, name: string): T | undefined =>
  table.size > 0 ? table.get(name) : undefined;

function kindOf({ span, labels, owner }: Node, rules: ClassPolicy): string {
  const ofTool = span.role === "tool" ? lookUp(rules.tools, span.name)?.kind : undefined;
  const ofPlace =
    lookUp(rules.nodeKinds, labels.node) ?? (owner && lookUp(rules.agentKinds, owner.span.name));
  return ofTool ?? ofPlace ?? (span.role === "tool" ? "tool" : GENERATION);
}

/** Numbers the steps that don't say which attempt they are: one more than a failure just before. */
export function numberAttempts(steps: readonly Step[]): void {
  let failures: Map<string, Step> | undefined;
  for (const step of steps) {
    if (step.outcome !== "error" && !failures?.size) {
      step.attempt ||= 1;
      continue;
    }
    failures ??= new Map();
    // A model's name changes when it answers, from the one asked for to a dated snapshot.
    const target = `${step.worker} ${step.type} ${step.type === "tool" ? step.name : ""}`;
    const failed = failures.get(target);
    const follows = failed !== undefined && step.startMs + 1 >= failed.startMs + failed.durationMs;
    step.attempt ||= follows ? failed.attempt + 1 : 1;
    if (step.outcome === "error") failures.set(target, step);
    else if (follows) failures.delete(target);
  }
}
