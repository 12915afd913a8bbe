import type { Nanos, Refusal } from "../../core/index.ts";
import type { BudgetFacts } from "../budget-error.ts";
import type { Send } from "../gate/gate.ts";
import type { Scope } from "../runs/scope.ts";

/** The part of a child's scope that admission looks at. A round is known by its number. */
export type SharedScope = Pick<Scope, "kind" | "branch" | "optional" | "hooked" | "runTools" | "retry"> & {
  round: number | undefined;
};

export interface CallMessage {
  type: "call";
  scope: SharedScope;
  url: string;
  /** Only those that pricing reads, so no credential. */
  headers: Record<string, string | undefined>;
  body: string;
}

export interface ToolMessage {
  type: "tool";
  scope: SharedScope;
  tool: { name: string; args: string; callId?: string; price?: Nanos; kind?: string };
}

export interface RefusedMessage {
  type: "refused";
  message: string;
  severity: Refusal["severity"];
  facts: BudgetFacts;
}

export type Failure = RefusedMessage | { type: "failed"; name: string; code?: string };

/**
 * One step, between a Node child and `exec`. The child opens with `call` or `tool` and is told to `go`.
 * It then sends the provider's response, or the tool's `result`, and gets it back once that is booked.
 * Each side's last message is `end`, a failure, or `left` if it has stopped listening.
 */
export type Message =
  | CallMessage
  | ToolMessage
  | { type: "go"; changes: Parameters<Send>[0]; finalAnswer?: boolean }
  | { type: "result"; result: string; failed: boolean }
  | { type: "head"; status: number; headers: [string, string][]; hasBody: boolean }
  | { type: "bytes"; base64: string }
  | { type: "end" | "left" }
  | Failure;

export const isFailure = (message: Message): message is Failure =>
  message.type === "refused" || message.type === "failed";
