import type { Socket } from "node:net";
import { BudgetExceededError } from "../budget-error.ts";
import { toolsAreOff } from "../frameworks/required-tool.ts";
import { gate, type Send } from "../gate/gate.ts";
import type { Run } from "../runs/run.ts";
import { errorType } from "../runs/run-span.ts";
import { runTool } from "../runs/run-tool.ts";
import { inScope } from "../runs/scope.ts";
import { Channel, type Failures } from "./channel.ts";
import type { CallMessage, Failure, ToolMessage } from "./messages.ts";
import { Tunnel } from "./tunnel.ts";

/** A child has far fewer rounds under way at once. */
const ROUNDS_KEPT = 4096;

/**
 * Admits and books the steps of a Node child. The child takes them itself, so nothing is forwarded.
 *
 * @param track Is given each step, which resolves when it is booked.
 */
export function serveChild(run: Run, socket: Socket, track: (step: Promise<void>) => void): void {
  const failures: Failures = {
    write: (error) => failureOf(run, error),
    read: (failure) => Object.assign(new Error("The child's call failed."), failure),
    left: () => new Error("The child has left the step."),
  };
  const rounds = new Map<number | undefined, object>();
  const tunnel = new Tunnel(socket, (step, opening) => {
    const { round } = opening.scope;
    if (round !== undefined && !rounds.has(round)) {
      rounds.set(round, {});
      rounds.delete(round - ROUNDS_KEPT);
    }
    const channel = new Channel(tunnel, step, failures);
    const serve = async () =>
      opening.type === "call" ? serveCall(run, channel, opening) : serveTool(run, channel, opening);
    const served = inScope({ ...opening.scope, round: rounds.get(round), run }, serve, run.context);
    track(served.catch((error) => channel.fail(error)).then(() => channel.lost()));
  });
}

function serveCall(run: Run, channel: Channel, { url, headers, body }: CallMessage): Promise<void> {
  const send: Send = async (changes, signal) => {
    signal?.throwIfAborted();
    if (signal !== channel.signal) signal?.addEventListener("abort", () => channel.stop(signal.reason));
    channel.send({ type: "go", changes, finalAnswer: changes.body !== undefined && toolsAreOff(run) });
    return channel.responseFrom(await channel.next());
  };
  return channel.sendResponse(
    gate({ url, body, header: (name) => headers[name], signal: channel.signal }, send),
  );
}

async function serveTool(run: Run, channel: Channel, { tool }: ToolMessage): Promise<void> {
  let failed = false;
  await runTool(
    run,
    { ...tool, args: tool.args || undefined, seenBy: "exec", failed: () => failed },
    async () => {
      channel.send({ type: "go", changes: {} });
      const message = await channel.next();
      if (message.type !== "result") return undefined;
      failed = message.failed;
      return message.result;
    },
  );
  channel.send({ type: "end" });
}

function failureOf(run: Run, error: unknown): Failure {
  if (!(error instanceof BudgetExceededError)) return { type: "failed", name: errorType(error) };
  const { message, exceeded, runId, taskClass, boundary, spent, trajectory, partial } = error;
  const severity = run.ledger.ended ? "ends" : run.exceeded ? "blocks" : "skips";
  return {
    type: "refused",
    message,
    severity,
    facts: { exceeded, runId, taskClass, boundary, spent, trajectory, partial },
  };
}
