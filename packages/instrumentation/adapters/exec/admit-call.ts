import { gistOfReply } from "../../../core/index.ts";
import type { Edits } from "../../formats/index.ts";
import type { AdmittedCall, CallPlan, Interceptor, ReadCall } from "../../gate/call.ts";
import { failureOf, replyIn } from "../../gate/failure.ts";
import type { Run } from "../../run/run.ts";
import type { Runtime } from "../../run/runtime.ts";
import { type ExecParent, refusedByExec } from "./parent.ts";
import type { Channel } from "./tunnel.ts";

const CREDENTIAL = /authorization|key|token|cookie|secret/;

/** Has `exec` admit each model call that this process's own ledgers have. The call is still sent from here. */
export const admitAtExec =
  (runtime: Runtime, parent: ExecParent): Interceptor =>
  (next) =>
  async (call) => {
    const around = runtime.scope;
    // A copy, since this process's own admission resets the attempt's number, and `exec` needs it too.
    const scope = { ...around, retry: around.retry && { ...around.retry } };
    const here = await next(call);
    if (here.type === "answer") return here;

    const run = runtime.runOf(scope) as Run;
    const channel = parent.ask(scope, { type: "call", ...asAdmitted(call, here.edits) });
    const leave = () => channel.send({ type: "done" });
    here.signal?.addEventListener("abort", leave);
    if (here.signal?.aborted) leave();
    let verdict = await channel.next();
    if (verdict?.type === "count") {
      channel.send({ type: "counted", tokens: await call.countInput?.() });
      verdict = await channel.next();
    }
    here.signal?.removeEventListener("abort", leave);
    if (verdict?.type === "go" && verdict.plan) {
      if (verdict.finalAnswer) run.ledger.note("final_answer", run.now());
      return admittedByBoth(run, here, verdict.plan, channel, (id) =>
        parent.ask(scope, { type: "fetched", id }),
      );
    }

    await here.settle({ type: "status", status: 402 });
    if (verdict?.type === "answer") return verdict;
    here.signal?.throwIfAborted();
    throw refusedByExec(run, (await channel.ended)?.refusal);
  };

/** The call as it would go out under this process's own ceilings, without its credentials. */
function asAdmitted({ url, headers, body, request, signed, keepModel, insists }: ReadCall, edits: Edits) {
  const changes = signed ? {} : request.rewrite({ ...edits, noUsage: true });
  const plain = Object.entries({ ...headers, ...changes.headers }).filter(([name]) => !CREDENTIAL.test(name));
  return {
    url: changes.url ?? url,
    headers: Object.fromEntries(plain),
    body: changes.body ?? body,
    signed,
    keepModel,
    insists,
  };
}

/** A call that both this process and `exec` hold. Each is told how it goes, and either can cut it off. */
function admittedByBoth(
  run: Run,
  here: AdmittedCall,
  there: CallPlan,
  channel: Channel,
  reopen: (replyId: string) => Channel,
): AdmittedCall {
  const cutOff = new AbortController();
  let settling = false;
  /** The id of a background reply that has yet to be fetched. */
  let awaited: string | undefined;
  const most = Math.min(here.mostToolCalls ?? Infinity, there.mostToolCalls ?? Infinity);
  void channel.ended.then((done) => {
    if (settling) return;
    const error = refusedByExec(run, done?.refusal);
    cutOff.abort(error);
    void here.settle(failureOf(error));
  });

  return {
    type: "admitted",
    edits: bothEdits(here.edits, there.edits),
    needsCap: here.needsCap || there.needsCap,
    checksTools: here.checksTools || there.checksTools,
    cutsRepetition: here.cutsRepetition || there.cutsRepetition,
    mostToolCalls: most === Infinity ? undefined : most,
    signal: here.signal ? AbortSignal.any([here.signal, cutOff.signal]) : cutOff.signal,
    async holdTools(calls) {
      channel.send({ type: "tools", calls });
      const [ours, theirs] = await Promise.all([here.holdTools(calls), channel.next()]);
      return theirs?.type === "held" && theirs.refusal ? refusedByExec(run, theirs.refusal) : ours;
    },
    stalled() {
      channel.send({ type: "stalled" });
      here.stalled();
    },
    async settle(ending) {
      const reply = replyIn(ending);
      // A call settles once, and again when its background reply is fetched. One that was cut off has settled.
      const isDue = settling ? awaited && reply : !cutOff.signal.aborted;
      if (!isDue) return undefined;
      const step = awaited ? reopen(awaited) : channel;
      settling = true;
      awaited = reply?.pending?.id;
      const gist = reply && run.fingerprints.of(gistOfReply(reply.text()));
      step.send({ type: "settle", ending, seen: reply?.usage ? undefined : reply?.seen(), gist });
      const [ours, theirs] = await Promise.all([here.settle(ending), step.ended]);
      return theirs?.refusal ? refusedByExec(run, theirs.refusal) : ours;
    },
  };
}

/** `exec` has seen the request with the first edits made, so its own are at least as strict. */
function bothEdits(first: Edits, second: Edits): Edits {
  const dropTools = [...(first.dropTools ?? []), ...(second.dropTools ?? [])];
  return {
    ...first,
    maxOutputTokens: second.maxOutputTokens ?? first.maxOutputTokens,
    model: second.model ?? first.model,
    final: first.final || second.final,
    toolsOff: first.toolsOff || second.toolsOff,
    oneTool: first.oneTool || second.oneTool,
    dropTools: dropTools.length > 0 ? dropTools : undefined,
    keepCache: second.dropTools ? second.keepCache : first.keepCache,
  };
}
