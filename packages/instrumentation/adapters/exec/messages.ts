import type { Gist, Nanos, Refusal } from "../../../core/index.ts";
import type { SeenUsage, ToolCall } from "../../formats/index.ts";
import type { CallEnding, CallPlan, ReadCall } from "../../gate/call.ts";
import type { BudgetFacts } from "../../run/budget-error.ts";
import type { Scope } from "../../run/scope.ts";

/** The part of a child's scope that admission looks at. A round is known by its number. */
export type SharedScope = Pick<Scope, "kind" | "branch" | "optional" | "hooked" | "retry"> & {
  round: number | undefined;
};

/** Asks `exec` to admit a model call. No credential is among its headers. */
export type CallMessage = { type: "call"; scope: SharedScope } & Pick<
  ReadCall,
  "url" | "headers" | "body" | "signed" | "keepModel" | "insists"
>;

/** Asks `exec` to admit a tool call. `args` is only their fingerprint. */
export interface ToolMessage {
  type: "tool";
  scope: SharedScope;
  tool: { name: string; args: string; callId?: string; price?: Nanos; kind?: string };
}

/** Opens a step again, to `settle` a background reply that has been fetched. */
export interface FetchedMessage {
  type: "fetched";
  scope: SharedScope;
  id: string;
}

export type FirstMessage = CallMessage | ToolMessage | FetchedMessage;

/** A `BudgetExceededError` as JSON. */
export interface SentRefusal {
  message: string;
  severity: Refusal["severity"];
  facts: Omit<BudgetFacts, "partial">;
}

/**
 * One step, between a Node child and `exec`. The child opens with `call` or `tool` and is told to `go`. It
 * takes the step itself and reports how that went, with `settle` or `result`. Either side ends with `done`.
 */
export type Message =
  | FirstMessage
  /** `exec` wants the call's input counted before it decides. It is answered with `counted`. */
  | { type: "count" }
  | { type: "counted"; tokens: number | undefined }
  | { type: "go"; plan?: CallPlan; finalAnswer?: boolean }
  | { type: "answer"; text: string }
  /** The tool calls that a stream has begun. It is answered with `held`. */
  | { type: "tools"; calls: readonly ToolCall[] }
  | { type: "held"; refusal?: SentRefusal | undefined }
  | { type: "stalled" }
  /** JSON drops a reply's methods, so the results of `seen()` and the gist of its text are sent beside it. */
  | { type: "settle"; ending: CallEnding; seen: SeenUsage | undefined; gist: string | undefined }
  | { type: "result"; result: string; failed: boolean; gist: Gist }
  | { type: "done"; refusal?: SentRefusal | undefined };
