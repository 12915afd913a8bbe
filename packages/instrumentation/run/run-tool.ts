import { ATTR, type Hold, toolKind } from "../../core/index.ts";
import { admit } from "./admission.ts";
import { nextTurn } from "./clock.ts";
import { byDeadline } from "./deadline.ts";
import { errorType } from "./error-type.ts";
import { textForGist } from "./fingerprint.ts";
import type { Run } from "./run.ts";
import type { Runtime } from "./runtime.ts";
import { attemptOf, placeOf, scopeOf } from "./scope.ts";
import { METERED, type ToolRun } from "./tool-run.ts";
import { attemptKey, ToolStep, toolToAdmit } from "./tool-step.ts";
import { WireTools } from "./wire-tools.ts";

/**
 * Runs one tool call as a step of `run`: admitted first, cut off at the deadline, then settled.
 * Rejects with a `BudgetExceededError`, without calling `execute`, if the call is refused.
 */
export async function runTool<T>(
  runtime: Runtime,
  run: Run,
  tool: ToolRun<T>,
  execute: () => T | PromiseLike<T>,
): Promise<T> {
  const context = runtime.telemetry.activeContext();
  const scope = scopeOf(context);
  const { name, seenBy } = tool;
  // A framework's hook, a metered tool and an MCP client may each see the same call.
  const around = scope.tool?.run === run && !scope.tool.seenBy.includes(seenBy) ? scope.tool : undefined;
  // `meteredTool` knows the call's name and price best, so the step around it is admitted again with those.
  const refines =
    around?.refine &&
    seenBy === METERED &&
    (around.name === name || !run.ledger.policy.tools.has(around.name));
  if (around && (refines || (around.name === name && tool.price === undefined))) {
    around.seenBy.push(seenBy);
    if (refines) await around.refine?.(tool);
    return execute();
  }

  const args = run.fingerprints.of(tool.args);
  const asked = run.feature(WireTools).claim(name, tool.callId, args, seenBy === METERED);
  const placeFor = (as: ToolRun<never>) =>
    placeOf(scope, toolKind(run.ledger, as.name, scope.kind ?? as.kind));
  const place = placeFor(tool);
  const attempt = attemptOf(run, scope, attemptKey(name, args));
  const step = new ToolStep(run, {
    name,
    callId: tool.callId ?? asked?.id ?? "",
    args,
    argsText: textForGist(tool.args),
    place,
    attempt,
    context,
  });

  let hold: Hold | undefined;
  let priced = false;
  const admitAs = async (as: ToolRun<never>) => {
    hold?.release();
    hold = undefined;
    step.becomes(as.name, placeFor(as));
    // A hand-written loop has no way to go on after one call of a reply is refused, so the ladder spares it.
    const inReply = asked?.hooked === false;
    const price = as.price ?? run.ledger.policy.tools.get(as.name)?.price;
    priced = price !== undefined;
    if (price) run.ledger.notePrice(asked?.name ?? name, price);
    const use = {
      name: as.name,
      price,
      latencyMs: runtime.latencies.usual(as.name),
      retry: attempt > 1,
      inReply,
    };
    const admission = await admit(toolToAdmit(run, step.place, use));
    if (admission.type === "refuse") {
      const error = step.refuse(admission);
      await nextTurn();
      throw error;
    }
    hold = admission.hold;
    step.startedAt = run.now();
    if (admission.shadow) step.attributes[ATTR.stepShadow] = admission.shadow;
  };
  await admitAs(tool);

  const admitted = runtime.plugins.aroundTool?.(run, tool, attempt, execute) ?? execute;
  const inside = {
    run,
    kind: scope.kind ?? tool.kind ?? run.ledger.policy.tools.get(name)?.kind,
    hooked: false,
    listener: undefined,
    // What another budget has admitted cannot be priced again.
    tool: {
      run,
      name,
      get priced() {
        return priced;
      },
      seenBy: [seenBy],
      refine: admitted === execute ? admitAs : undefined,
    },
  };
  try {
    const result = await byDeadline(run, place.kind, name, runtime.inScope(inside, admitted, step.context));
    const error = hold && tool.failed?.(result) ? "tool_error" : undefined;
    if (hold) step.settle(hold, { result, error, gist: tool.gist?.() });
    return result;
  } catch (error) {
    if (hold)
      step.settle(hold, { result: error instanceof Error ? error.message : error, error: errorType(error) });
    throw error;
  } finally {
    inside.tool.refine = undefined;
  }
}
