import { REFLECTION } from "../../core/index.ts";
import { budgetErrorIn } from "../budget-error.ts";
import type { ModelRequest, WireCall } from "../formats/index.ts";
import { endpointOf } from "../gate/endpoint.ts";
import type { Gate } from "../gate/gate.ts";
import { currentScope, inScope } from "../runs/scope.ts";
import { REQUIRES_TOOL } from "./answer-tools.ts";

/** What an agent replies when it is skipped. Anything but text means that it cannot be. */
export type StandIn = () => unknown;

const standIns = new WeakMap<object, StandIn>();

/** The scope for one turn of control of an agent that the policy gives a kind. */
export function agentRound(kind: string, standIn: StandIn): { kind: string; round: object } {
  const round = {};
  if (kind === REFLECTION) standIns.set(round, standIn);
  return { kind, round };
}

/** How each format asks for JSON. */
const REQUIRES_JSON =
  /"type":\s*"json(_schema|_object)?"|"(response(Json)?Schema|format)":\s*(\{\s*"(?!type":\s*"text")|"json")/;

const takesText = (request: ModelRequest, { body }: WireCall): boolean =>
  request.maxOutputTokens !== 0 &&
  !request.forcesTool &&
  !REQUIRES_TOOL.test(body) &&
  !REQUIRES_JSON.test(body);

/**
 * Whoever called an agent waits for its reply and has no way to do without it. So when the ladder skips a
 * reflection agent, its model call gets a stand-in for a reply. If none would do, it is an ordinary call.
 */
export function skippingAgents(gate: Gate): Gate {
  return (wire, send) => {
    const { round } = currentScope();
    const standIn = round && standIns.get(round);
    if (!standIn) return gate(wire, send);
    return gate(wire, send).catch((error) => {
      if (budgetErrorIn(error)?.exceeded !== "skip_reflection") throw error;
      const text = standIn();
      const request = endpointOf(wire.url).format?.read(wire);
      if (typeof text !== "string" || !request || !takesText(request, wire))
        return inScope({ kind: undefined, round: undefined }, () => gate(wire, send));
      const { contentType, body } = request.answer(text);
      return new Response(body as string, { headers: { "content-type": contentType } });
    });
  };
}
