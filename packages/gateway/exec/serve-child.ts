import type { Socket } from "node:net";
import {
  type AdmittedCall,
  BudgetExceededError,
  type CallEnding,
  type CallMessage,
  type Channel,
  type FetchedMessage,
  type Gate,
  type Message,
  type Run,
  runTool,
  type SentRefusal,
  type ToolMessage,
  Tunnel,
  toolsAreOff,
} from "../../instrumentation/internal.ts";

interface Serving {
  gate: Gate;
  run: Run;
}

/** A round of a step kind is forgotten after this many later ones. A child has far fewer under way at once. */
const ROUNDS_KEPT = 4096;

/** A child's calls whose replies are being made in the background, by the id of the reply. */
type Awaited = Map<string, AdmittedCall>;

/**
 * Admits and books the steps of a Node child. The child takes them itself, so nothing is forwarded.
 *
 * @param track Is given each step, which resolves when it is booked.
 */
export function serveChild(serving: Serving, socket: Socket, track: (step: Promise<void>) => void): void {
  const { gate, run } = serving;
  const rounds = new Map<number | undefined, object>();
  const awaited: Awaited = new Map();
  new Tunnel(socket, (channel, first) => {
    const { round } = first.scope;
    if (round !== undefined && !rounds.has(round)) {
      rounds.set(round, {});
      rounds.delete(round - ROUNDS_KEPT);
    }
    const serve = () => {
      if (first.type === "fetched") return serveFetched(channel, first, awaited);
      return first.type === "call"
        ? serveCall(serving, channel, first, awaited)
        : serveTool(serving, channel, first);
    };
    const served = gate.runtime.inScope(
      { ...first.scope, round: rounds.get(round), run },
      serve,
      run.context,
    );
    const done = (error: unknown) => channel.send({ type: "done", refusal: asSent(run, error) });
    track(served.then(done, done));
  });
}

/** Gives the refusal that must fail the reply, if there is one. */
async function serveCall(
  { gate, run }: Serving,
  channel: Channel,
  message: CallMessage,
  awaited: Awaited,
): Promise<unknown> {
  const { url, headers, body, signed, keepModel, insists } = message;
  const left = new AbortController();
  void channel.ended.then(() => left.abort());
  const call = gate.read({ url, headers, body, signal: left.signal });
  const countInput = async () => {
    channel.send({ type: "count" });
    const answer = await channel.next();
    return answer?.type === "counted" ? answer.tokens : undefined;
  };
  const admitted = call && (await gate.admit({ ...call, signed, keepModel, insists, countInput }));
  if (admitted?.type !== "admitted") return admitted && channel.send(admitted);

  const { edits, needsCap, checksTools, mostToolCalls, cutsRepetition, signal } = admitted;
  // The result is unused: rewriting tells the request how it went out, on which the next turn's estimate depends.
  if (edits.model || edits.final || edits.dropTools) call?.request.rewrite(edits);
  signal?.addEventListener("abort", () =>
    channel.send({ type: "done", refusal: asSent(run, signal.reason) }),
  );
  channel.send({
    type: "go",
    plan: { edits, needsCap, checksTools, mostToolCalls, cutsRepetition },
    finalAnswer: edits.final && toolsAreOff(run),
  });
  for (let next = await channel.next(); next; next = await channel.next()) {
    if (next.type === "settle") return settle(admitted, endingIn(next), awaited);
    if (next.type === "stalled") admitted.stalled();
    if (next.type === "tools")
      channel.send({ type: "held", refusal: asSent(run, await admitted.holdTools(next.calls)) });
  }
  return admitted.settle({ type: "failed", error: "abandoned" });
}

async function serveFetched(channel: Channel, { id }: FetchedMessage, awaited: Awaited): Promise<unknown> {
  const next = await channel.next();
  const admitted = awaited.get(id);
  awaited.delete(id);
  return admitted && next?.type === "settle" ? settle(admitted, endingIn(next), awaited) : undefined;
}

function settle(admitted: AdmittedCall, ending: CallEnding, awaited: Awaited): Promise<unknown> {
  if (ending.type !== "status" && ending.reply?.pending) awaited.set(ending.reply.pending.id, admitted);
  return admitted.settle(ending);
}

/** Gives a reply its methods back. It has no text, since what a model wrote stays in the child. */
function endingIn({ ending, seen, gist }: Extract<Message, { type: "settle" }>): CallEnding {
  if (ending.type === "status" || !ending.reply) return ending;
  return {
    ...ending,
    reply: {
      ...ending.reply,
      seen: () => seen ?? { input: undefined, outputTokens: 0 },
      gist,
      text: () => "",
      logprobs: () => undefined,
    },
  };
}

async function serveTool({ gate, run }: Serving, channel: Channel, { tool }: ToolMessage): Promise<void> {
  let report: Extract<Message, { type: "result" }> | undefined;
  const described = {
    ...tool,
    args: tool.args || undefined,
    seenBy: "exec",
    failed: () => report?.failed === true,
    gist: () => report?.gist,
  };
  await runTool(gate.runtime, run, described, async () => {
    channel.send({ type: "go" });
    const message = await channel.next();
    if (message?.type !== "result") throw new Error("The child has left the step.");
    report = message;
    return message.result;
  });
}

function asSent(run: Run, error: unknown): SentRefusal | undefined {
  if (!(error instanceof BudgetExceededError)) return undefined;
  const { message, exceeded, resetsAt, runId, taskClass, boundary, spent, trajectory } = error;
  const severity = run.ledger.ended ? "ends" : run.exceeded ? "blocks" : "skips";
  return { message, severity, facts: { exceeded, resetsAt, runId, taskClass, boundary, spent, trajectory } };
}
