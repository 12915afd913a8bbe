import { REFLECTION } from "../../../core/index.ts";
import type { Interceptor, ReadCall } from "../../gate/call.ts";
import { budgetErrorIn } from "../../run/budget-error.ts";
import type { Runtime } from "../../run/runtime.ts";
import { REQUIRES_TOOL } from "./answer-tools.ts";

/** What an agent replies when it is skipped. Anything but text means that it cannot be. */
type StandIn = () => unknown;

interface AgentRound {
  standIn?: StandIn;
}

/** The scope for one turn of control of an agent that the policy gives a kind. */
export function agentRound(kind: string, standIn: StandIn): { kind: string; round: AgentRound } {
  return { kind, round: kind === REFLECTION ? { standIn } : {} };
}

/** How each format asks for JSON. */
const REQUIRES_JSON =
  /"type":\s*"json(_schema|_object)?"|"(response(Json)?Schema|format)":\s*(\{\s*"(?!type":\s*"text")|"json")/;

const takesText = ({ request, body }: ReadCall): boolean =>
  request.maxOutputTokens !== 0 &&
  !request.forcesTool &&
  !REQUIRES_TOOL.test(body) &&
  !REQUIRES_JSON.test(body);

/**
 * Whoever called an agent waits for its reply and has no way to do without it. So when the ladder skips a
 * reflection agent, its model call gets a stand-in for a reply. If none would do, it is an ordinary call.
 */
export const standInForSkippedAgents =
  (runtime: Runtime): Interceptor =>
  (next) =>
  (call) => {
    const standIn = (runtime.scope.round as AgentRound | undefined)?.standIn;
    if (!standIn) return next(call);
    return next(call).catch((error) => {
      if (budgetErrorIn(error)?.exceeded !== "skip_reflection") throw error;
      const text = standIn();
      if (typeof text === "string" && takesText(call)) return { type: "answer", text };
      return runtime.inScope({ kind: undefined, round: undefined }, () => next(call));
    });
  };
