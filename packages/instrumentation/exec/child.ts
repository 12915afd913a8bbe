import { ROOT_CONTEXT } from "@opentelemetry/api";
import { definePolicy } from "../../core/index.ts";
import { activePolicy } from "../active-policy.ts";
import { BudgetExceededError } from "../budget-error.ts";
import { now } from "../clock.ts";
import type { Gate, GatedCall, Send } from "../gate/gate.ts";
import { isLight, sourceOf } from "../gate/light-response.ts";
import { paymentRequired } from "../gate/refusal-response.ts";
import { type Labels, Run } from "../runs/run.ts";
import type { ToolRun } from "../runs/run-tool.ts";
import { currentScope, processRun, runOf, setProcessRun } from "../runs/scope.ts";
import { withBody } from "../runs/until-streamed.ts";
import { recordNothing } from "../telemetry/index.ts";
import { askExec } from "./ask-exec.ts";
import type { CallMessage } from "./messages.ts";
import { type Routes, upstreamOf } from "./routes.ts";

/** What `RUNLEDGER_EXEC` holds, as JSON. */
export interface ExecLink extends Routes {
  labels: Labels;
}

let exec: ExecLink | undefined;

/**
 * In a process under `runledger exec`, makes each step ask there to be admitted. The process keeps its own
 * runs and their ceilings, but only `exec` records, so that a step is counted once.
 */
export function joinExec(): void {
  if (!process.env.RUNLEDGER_EXEC) return;
  exec = JSON.parse(process.env.RUNLEDGER_EXEC) as ExecLink;
  recordNothing();
  if (processRun()) return;
  const { labels } = exec;
  const policy = activePolicy();
  // Only this process sees agents and nodes, so it names their kinds. All else is enforced by exec.
  const { agentKinds, nodeKinds } = policy.forClass(labels.taskClass);
  const bare = definePolicy({}).forClass(undefined, { keepBack: false, loops: "off" });
  const classPolicy = { ...bare, agentKinds, nodeKinds };
  setProcessRun(
    new Run({
      boundary: "exec",
      labels,
      policy,
      classPolicy,
      parent: undefined,
      context: ROOT_CONTEXT,
    }),
  );
}

/** Whether `exec` already charges this process's steps to the limit of this tenant, user or class. */
export const chargedByExec = (label: keyof Labels, subject: string): boolean =>
  exec?.labels[label] === subject;

/** Whether a request with this path is on its way to the gate that `exec` serves. */
export const leadsToExec = (path: string): boolean =>
  exec !== undefined && path.startsWith(`/${exec.token}/`);

/** Puts the gate of `exec`, if there is one, behind this process's own. The call is still sent from here. */
export function gateUnderExec(here: Gate): Gate {
  return (wire, send) => (exec ? gateTwice(exec, here, wire, send) : here(wire, send));
}

async function gateTwice(link: ExecLink, here: Gate, wire: GatedCall, send: Send): Promise<Response> {
  const around = currentScope();
  // The gate here uses up the attempt's number.
  const scope = { ...around, retry: around.retry && { ...around.retry } };
  const direct = upstreamOf(wire.url, link);
  const url = direct ?? wire.url;
  const read: CallMessage["headers"] = {};
  const header = (name: string) => {
    read[name] = wire.header(name);
    return read[name];
  };
  let sent: Promise<Response> | undefined;
  let refused: BudgetExceededError | undefined;

  const response = await here({ ...wire, url, header }, async (ours, signal) => {
    const call = {
      url: ours.url ?? url,
      body: ours.body ?? wire.body,
      headers: { ...read, ...ours.headers },
    };
    const channel = askExec(link, scope, { type: "call", ...call }, signal);
    try {
      const first = await channel.next();
      if (first.type !== "go") return channel.responseFrom(first);
      if (first.finalAnswer) runOf(scope)?.ledger.note("final_answer", now());
      const theirs = first.changes;
      const headers = (ours.headers ?? theirs.headers) && { ...ours.headers, ...theirs.headers };
      sent = send(
        { url: theirs.url ?? ours.url ?? direct, body: theirs.body ?? ours.body, headers },
        channel.signal,
      );
      void channel.sendResponse(sent);
      return channel.responseFrom(await channel.next());
    } catch (error) {
      if (!(error instanceof BudgetExceededError)) throw error;
      // As a response, it frees this process's own hold.
      refused = error;
      return paymentRequired(error);
    }
  });
  if (refused) throw refused;
  if (!isLight(response)) return response;
  const original = (await sent) ?? new Response(null, response);
  const source = sourceOf(response);
  return source ? withBody(original, source) : original;
}

/** Makes a tool call wait until `exec`, if there is one, has admitted it too. */
export function toolUnderExec<T>(
  run: Run,
  tool: ToolRun<T>,
  attempt: number,
  execute: () => T | PromiseLike<T>,
): typeof execute {
  const link = exec;
  if (!link) return execute;
  const scope = { ...currentScope(), run, retry: { attempt } };
  const { name, callId, price, kind } = tool;
  return async () => {
    const described = { name, callId, price, kind, args: run.fingerprints.of(tool.args) };
    const channel = askExec(link, scope, { type: "tool", tool: described });
    await channel.next();
    const report = (result: unknown, failed: boolean) => {
      channel.send({ type: "result", result: run.fingerprints.of(result), failed });
      channel.send({ type: "end" });
      return channel.next().catch(() => {});
    };
    try {
      const result = await execute();
      await report(result, tool.failed?.(result) ?? false);
      return result;
    } catch (error) {
      await report(error instanceof Error ? error.message : error, true);
      throw error;
    }
  };
}
