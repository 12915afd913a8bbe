import { connect } from "node:net";
import { refusal } from "../../core/index.ts";
import { BudgetExceededError } from "../budget-error.ts";
import { now } from "../clock.ts";
import { neverSent } from "../gate/never-sent.ts";
import type { Run } from "../runs/run.ts";
import { errorType } from "../runs/run-span.ts";
import { runOf, type Scope } from "../runs/scope.ts";
import { Channel, type Failures } from "./channel.ts";
import type { CallMessage, RefusedMessage, SharedScope, ToolMessage } from "./messages.ts";
import { LOOPBACK, type Routes } from "./routes.ts";
import { Tunnel } from "./tunnel.ts";

const GONE = "the runledger exec that started this process has ended, or is of another version";

let tunnel: Tunnel | undefined;
let steps = 0;

/** Opens a step at `exec`. It is cut short when `signal` aborts. */
export function askExec(
  { port, token }: Routes,
  scope: Scope,
  opening: Omit<CallMessage, "scope"> | Omit<ToolMessage, "scope">,
  signal?: AbortSignal,
): Channel {
  signal?.throwIfAborted();
  if (!tunnel?.isOpen) {
    const socket = connect(port, LOOPBACK);
    socket.write(`CONNECT ${token}:${port} HTTP/1.1\r\n\r\n`);
    tunnel = new Tunnel(socket);
  }
  const abort = () => channel.leave(signal?.reason);
  const stopWatching = () => signal?.removeEventListener("abort", abort);
  const channel = new Channel(tunnel, ++steps, failuresIn(runOf(scope) as Run), stopWatching);
  signal?.addEventListener("abort", abort);
  channel.send({ ...opening, scope: shared(scope) });
  return channel;
}

const roundNumbers = new WeakMap<object, number>();
let rounds = 0;

function shared({ kind, round, branch, optional, hooked, runTools, retry }: Scope): SharedScope {
  if (round && !roundNumbers.has(round)) roundNumbers.set(round, ++rounds);
  return { kind, round: round && roundNumbers.get(round), branch, optional, hooked, runTools, retry };
}

function failuresIn(run: Run): Failures {
  let own: unknown;
  return {
    write(error) {
      own = error;
      return { type: "failed", name: errorType(error), code: neverSent(error) };
    },
    read: (failure) =>
      failure.type === "refused"
        ? adopt(failure, run)
        : (own ?? new Error(`runledger exec failed: ${failure.name}`)),
    left: () => run.refuse(refusal("ends", "exec", GONE), "a step"),
  };
}

/** Makes a refusal by `exec` count for the run here, as one by its own ledger would. */
function adopt({ message, severity, facts }: RefusedMessage, run: Run): BudgetExceededError {
  const refused = refusal(severity, facts.exceeded, message);
  run.ledger.outcome.refused(refused, now());
  if (severity === "ends") run.stop(refused);
  return new BudgetExceededError(message, facts);
}
