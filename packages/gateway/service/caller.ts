import type { IncomingMessage } from "node:http";
import { unescape as unescapeUrl } from "node:querystring";
import { isSpanContextValid, type SpanContext } from "@opentelemetry/api";
import { ATTR, leaseIn, type RunFacts, readLease, respellKind } from "../../core/index.ts";
import type { RunNaming, Runtime } from "../../instrumentation/internal.ts";
import { Rejected } from "../http/rejected.ts";

/** What a request's headers say of who is calling. */
export interface Caller {
  /** Undefined if only its conversation can tell which run it is in. */
  run: RunName | undefined;
  /** By the policy's rules, else from our headers or baggage. */
  labels: Pick<RunNaming, "taskClass" | "taskId" | "tenant" | "user" | "entryPoint">;
  kind: string | undefined;
  /** The span that the call was made in. */
  span: SpanContext | undefined;
}

export type RunName =
  { by: "header" | "trace" | "session"; id: string } | { by: "lease"; id: string; text: string };

/** Where coding agents name the conversation that a call is in: Claude Code's header, then Codex's two. */
const SESSION_HEADERS = ["x-claude-code-session-id", "session-id", "session_id"];

/** Names are kept for as long as their runs, and become keys in the pool. */
const MAX_NAME_LENGTH = 512;

const TRACEPARENT = /^(?!ff)[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(?:-|$)/;

export function callerOf(
  { headers, method }: IncomingMessage,
  { policy, env }: Runtime,
  facts: RunFacts,
): Caller {
  const header = (name: string) => (Object.hasOwn(headers, name) ? headers[name]?.toString() : undefined);
  const matched = policy.classify({ method, header, service: env.OTEL_SERVICE_NAME, ...facts });
  const baggage = headers.baggage?.toString();
  const read = (name: string, key?: string) => {
    const value =
      textOf(headers[name]?.toString()) || (key && baggage && baggageEntry(baggage, key)) || undefined;
    if (value && value.length > MAX_NAME_LENGTH)
      throw new Rejected(400, `${name} may have at most ${MAX_NAME_LENGTH} characters`);
    return value;
  };
  const span = spanIn(headers.traceparent?.toString());
  const named = read("x-runledger-run");
  const lease = policy.acceptBaggage ? leaseIn(baggage) : undefined;
  const session = SESSION_HEADERS.map((name) => read(name)).find(Boolean);
  const kind = read("x-runledger-kind");

  let run: RunName | undefined;
  if (named) run = { by: "header", id: named };
  else if (lease !== undefined) run = { by: "lease", id: readLease(lease)?.id ?? "", text: lease };
  else if (span) run = { by: "trace", id: span.traceId };
  else if (session) run = { by: "session", id: session };
  return {
    run,
    labels: {
      taskClass: matched.taskClass ?? read("x-runledger-class", ATTR.taskClass),
      taskId: read("x-runledger-task-id", ATTR.taskId),
      tenant: matched.tenant ?? read("x-runledger-tenant", ATTR.tenant),
      user: matched.user ?? read("x-runledger-user", ATTR.user),
      entryPoint: facts.route?.split("/", 2).join("/"),
    },
    kind: kind && respellKind(kind),
    span,
  };
}

/** A header cannot carry most letters, so a name may be percent-encoded. */
const textOf = (header: string | undefined): string | undefined => header && unescapeUrl(header).trim();

function baggageEntry(baggage: string, key: string): string | undefined {
  const members = baggage.split(",").map((member) => member.split(/[=;]/, 2));
  // Python's propagator writes a space as a plus.
  return textOf(members.find(([name]) => name?.trim() === key)?.[1]?.replaceAll("+", " "));
}

function spanIn(traceparent = ""): SpanContext | undefined {
  const [, traceId = "", spanId = "", flags = ""] = TRACEPARENT.exec(traceparent) ?? [];
  const span = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true };
  return isSpanContextValid(span) ? span : undefined;
}
