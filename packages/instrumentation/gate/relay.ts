import { budgetErrorIn } from "../run/budget-error.ts";
import type { Warnings } from "../run/warnings.ts";
import type { Body } from "./body.ts";
import type { AdmittedCall, HttpReply, ReadCall } from "./call.ts";
import { ChunkQueue } from "./chunk-queue.ts";
import { failureOf } from "./failure.ts";
import { Reading } from "./reading.ts";

interface Relayed {
  call: ReadCall;
  admitted: AdmittedCall;
  reply: HttpReply;
  source: Body;
  warnings: Warnings;
}

/** Whether these bytes could be the last of a JSON reply; undefined if they are only white space. */
function endsLikeJson(bytes: Uint8Array): boolean | undefined {
  const last = bytes.findLast((byte) => byte > 0x20);
  return last === undefined ? undefined : "}]".includes(String.fromCharCode(last));
}

/**
 * Passes a successful reply on, chunk by chunk, and settles its call before the last bytes. It is read ahead
 * of the caller, so that a reply which nobody reads settles too.
 */
export function relay({ call, admitted, reply, source, warnings }: Relayed): {
  body: Body;
  withheld: boolean;
} {
  const reading = new Reading(call.request, reply, warnings);
  const isPlain = !call.request.stream && !reply.header("content-type")?.includes("stream");
  const withheld = isPlain && admitted.checksTools;
  const { signal } = admitted;
  const caller = new ChunkQueue(call.signal, (reason) =>
    fail(reason ?? new DOMException("The caller stopped reading.", "AbortError")),
  );
  /** The bytes of a plain reply that may be its last, or that are withheld. */
  const kept: Uint8Array[] = [];
  const release = () => {
    for (const chunk of kept.splice(0)) caller.write(chunk);
  };
  const abort = () => fail(signal?.reason);

  function fail(error: unknown): void {
    signal?.removeEventListener("abort", abort);
    const read = reading.end();
    void admitted.settle(failureOf(error, read));
    release();
    caller.write(read?.rest);
    caller.end({ error: budgetErrorIn(signal?.reason) ?? error });
    source.cancel(error);
  }

  async function settle(): Promise<void> {
    const read = reading.end();
    const refused = await admitted.settle({ type: "ended", reply: read });
    if (refused) caller.end({ error: refused });
    release();
    caller.write(read?.rest);
  }

  async function pump(): Promise<void> {
    let toolsHeld = 0;
    let mayBeWhole = false;
    for (let chunk = await source.read(); chunk; chunk = await source.read()) {
      const bytes = reading.push(chunk);
      if (reading.toolCalls.length > toolsHeld) {
        toolsHeld = reading.toolCalls.length;
        const refused = await admitted.holdTools(reading.toolCalls);
        // The rest is still read, for its usage.
        if (refused) caller.end({ error: refused });
      }
      mayBeWhole = endsLikeJson(bytes) ?? mayBeWhole;
      kept.push(bytes);
      // A client stops reading at a stream's last event.
      if (reading.complete) await settle();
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
