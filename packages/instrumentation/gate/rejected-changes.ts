import type { Edits } from "../formats/index.ts";
import { Recent } from "../run/recent.ts";
import type { CallPlan } from "./call.ts";

/**
 * A change that the gate may make to a request, and that a host may not take. `words` ask for a final answer.
 * A `spareCap` is one that the call would fit without. A cap that it needs can only be given another `capName`.
 */
export type Change = "usage" | "oneTool" | "logprobs" | "tools" | "words" | "spareCap" | "capName" | "model";

/** Matches an error that is about the cap, but not one that only quotes the request, as in `"max_tokens": 100`. */
const CAP = /max_?(completion_|output_?)?tokens\b(?!\\?["']: *\d)/i;

/** For each change that a call can be sent without: how an error names it, and the edits that leave it out. */
const WAYS_TO_UNDO: readonly { change: Change; named?: RegExp; without: Edits }[] = [
  { change: "usage", named: /stream_?options|include_usage/i, without: { noUsage: true } },
  { change: "oneTool", named: /parallel/i, without: { oneTool: false } },
  { change: "logprobs", named: /logprob/i, without: { logprobs: false } },
  { change: "tools", named: /tool_?(choice|config)/i, without: { toolsOff: false, dropTools: undefined } },
  { change: "words", without: { final: false } },
  { change: "spareCap", named: CAP, without: { maxOutputTokens: undefined } },
  { change: "capName", named: CAP, without: { otherCapName: true } },
];

/** A provider's word that it will not take the request as it is. */
export const isInvalid = (status: number): boolean => status === 400 || status === 422;

/** The same, or that the caller's account has no such model. */
export const rejectsModel = (status: number): boolean =>
  isInvalid(status) || status === 403 || status === 404;

/** The changes that a plan may make, and that its call can be sent without. */
export function changesIn({ edits, needsCap }: CallPlan): Change[] {
  const made: Record<Change, unknown> = {
    usage: true,
    oneTool: edits.oneTool,
    logprobs: edits.logprobs,
    tools: edits.toolsOff || edits.dropTools,
    words: edits.final,
    spareCap: !needsCap && edits.maxOutputTokens !== undefined,
    capName: needsCap,
    model: false,
  };
  return WAYS_TO_UNDO.flatMap(({ change }) => (made[change] ? change : []));
}

export const editsWithout = (edits: Edits, changes: readonly Change[]): Edits =>
  Object.assign(
    {},
    edits,
    ...WAYS_TO_UNDO.flatMap(({ change, without }) => (changes.includes(change) ? without : [])),
  );

export const isNamedIn = (error: string, wanted: Change): boolean =>
  WAYS_TO_UNDO.some(({ change, named }) => change === wanted && named?.test(error));

/** Addresses and models come from traffic, so the oldest are forgotten past this many. */
const MAX_REMEMBERED = 1000;

const NONE: ReadonlySet<Change> = new Set();

/** What each host has rejected. It goes by model too, since one host may serve several makers' models. */
export class RejectedChanges {
  readonly #known = new Recent<string, ReadonlySet<Change>>(MAX_REMEMBERED);

  at(url: string, model: string): ReadonlySet<Change> {
    return this.#known.size === 0 ? NONE : (this.#known.get(keyOf(url, model)) ?? NONE);
  }

  remember(url: string, model: string, changes: readonly Change[]): void {
    this.#known.set(keyOf(url, model), new Set([...this.at(url, model), ...changes]));
  }
}

const keyOf = (url: string, model: string): string => `${new URL(url).host} ${model}`;
