import type { ModelRequest } from "../formats/index.ts";
import { budgetErrorIn } from "../run/budget-error.ts";
import type { Warnings } from "../run/warnings.ts";
import type { Body } from "./body.ts";
import type { AdmittedCall, CallEnding, HttpReply } from "./call.ts";
import { ChunkQueue } from "./chunk-queue.ts";
import { failureOf } from "./failure.ts";
import { GuardedReader } from "./guarded-reader.ts";

export interface Relayed {
  request: Pick<ModelRequest, "stream" | "readReply">;
  admitted: Pick<
    AdmittedCall,
    | "signal"
    | "checksTools"
    | "mostToolCalls"
    | "cutsRepetition"
    | "holdTools"
    | "stalled"
    | "left"
    | "settle"
  >;
  /** The caller's own. */
  signal: AbortSignal | undefined;
  reply: HttpReply;
  source: Body;
  warnings: Warnings;
  /** Is told how the reply ended, before it is booked. */
  onEnd?(ending: CallEnding): void;
}

/** How long a reply whose caller has left is read on, if only its usage is still to come. */
const USAGE_WAIT_MS = 1000;

/** Whether these bytes could be the last of a JSON reply; undefined if they are only white space. */
function endsLikeJson(bytes: Uint8Array): boolean | undefined {
  const last = bytes.findLast((byte) => byte > 0x20);
  return last === undefined ? undefined : "}]".includes(String.fromCharCode(last));
}

/**
 * Passes a successful reply on, chunk by chunk, and settles its call before the last bytes. It is read ahead
 * of the caller, so that a reply which nobody reads settles too.
 */
export function relay(relayed: Relayed): { body: Body; withheld: boolean } {
  const { request, admitted, reply, source, warnings, onEnd } = relayed;
  const reader = new GuardedReader(request, reply, warnings);
  const isPlain = !request.stream && !reply.header("content-type")?.includes("stream");
  const withheld = isPlain && admitted.checksTools;
  const { signal, mostToolCalls } = admitted;
  const caller = new ChunkQueue(relayed.signal, (reason) =>
    leave(reason ?? new DOMException("The caller stopped reading.", "AbortError")),
  );
  /** Set while the reply is read on without its caller. */
  let left: { error: unknown; timer: NodeJS.Timeout } | undefined;
  /** The bytes of a plain reply that may be its last, or that are withheld. */
  const kept: Uint8Array[] = [];
  const release = () => {
    for (const chunk of kept.splice(0)) caller.write(chunk);
  };
  const abort = () => leave(signal?.reason);
  const book = (ending: CallEnding) => {
    clearTimeout(left?.timer);
    onEnd?.(ending);
    return admitted.settle(ending);
  };

  function leave(error: unknown): void {
    if (!reader.usageDue || budgetErrorIn(error)) return void fail(error);
    if (!left) admitted.left?.(reader.soFar());
    left ??= { error, timer: setTimeout(fail, USAGE_WAIT_MS, error) };
    caller.end({ error });
  }

  function fail(error: unknown): void {
    signal?.removeEventListener("abort", abort);
    const read = reader.end();
    void book(failureOf(error, read));
    release();
    caller.write(read?.rest);
    caller.end({ error: budgetErrorIn(signal?.reason) ?? error });
    source.cancel(error);
  }

  async function settle(): Promise<void> {
    const read = reader.end();
    const discarded = (read?.toolCalls.length ?? 0) > (mostToolCalls ?? Infinity);
    const refused = await book({ type: "ended", reply: read, discarded });
    if (refused) caller.end({ error: refused });
    release();
    caller.write(read?.rest);
  }

  async function cutOff(): Promise<void> {
    const hangUp = new DOMException("The reply keeps repeating itself.", "AbortError");
    signal?.removeEventListener("abort", abort);
    source.cancel(hangUp);
    const refused = await book({ type: "failed", error: "repetition", reply: reader.end() });
    caller.end({ error: refused ?? hangUp });
  }

  async function pump(): Promise<void> {
    let toolsHeld = 0;
    let mayBeWhole = false;
    for (let chunk = await source.read(); chunk; chunk = await source.read()) {
      const bytes = reader.push(chunk);
      if (left && !reader.usageDue) return fail(left.error);
      if (reader.repeats && admitted.cutsRepetition && !reader.complete) return cutOff();
      if (reader.toolCalls.length > toolsHeld && mostToolCalls === undefined) {
        toolsHeld = reader.toolCalls.length;
        const refused = await admitted.holdTools(reader.toolCalls);
        // The rest is still read, for its usage.
        if (refused) caller.end({ error: refused });
      }
      mayBeWhole = endsLikeJson(bytes) ?? mayBeWhole;
      kept.push(bytes);
      // A client stops reading at a stream's last event.
      if (reader.complete) await settle();
      else if (!withheld && !(isPlain && mayBeWhole)) release();
      if (caller.isFull) {
        admitted.stalled();
        await caller.drained();
      }
    }
    await settle();
    signal?.removeEventListener("abort", abort);
    caller.end();
  }

  signal?.addEventListener("abort", abort);
  if (signal?.aborted) abort();
  else pump().catch(fail);
  return { body: caller, withheld };
}
