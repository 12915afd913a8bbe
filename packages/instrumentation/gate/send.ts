import type { Rewritten } from "../formats/index.ts";
import type { Warnings } from "../run/warnings.ts";
import type { Body } from "./body.ts";
import type { AdmittedCall, HttpReply, ReadCall, Send } from "./call.ts";
import { readWhole } from "./chunk-queue.ts";
import { isUnmatchedByMock } from "./failure.ts";
import {
  type Change,
  changesIn,
  editsWithout,
  isInvalid,
  isNamedIn,
  type RejectedChanges,
} from "./rejected-changes.ts";

interface ToSend<R extends HttpReply> {
  call: ReadCall;
  admitted: AdmittedCall;
  send: Send<R>;
  /** Stops the request. */
  signal: AbortSignal | undefined;
  rejected: RejectedChanges;
  warnings: Warnings;
}

interface Sent<R> {
  reply: R;
  /** The request that it answers was not as the caller wrote it. */
  changed?: boolean;
  /** The reply's body, if it had to be read. */
  body?: Body;
  /** The provider rejects the cap that the hold relies on, however it is spelt. */
  ofCap?: boolean;
}

/**
 * Sends an admitted call. A change of ours is never the caller's error: if the provider rejects a request
 * that we changed, it goes again without the optional changes, or with the cap's other spelling.
 */
export async function sendAdmitted<R extends HttpReply>(toSend: ToSend<R>): Promise<Sent<R>> {
  const { call, admitted, send, rejected, warnings } = toSend;
  const model = admitted.edits.model ?? call.request.model;
  const possible = call.signed ? [] : changesIn(admitted);
  const known = rejected.at(call.url, model);
  const alwaysWithout = possible.filter((change) => known.has(change) || (call.mocked && change === "usage"));
  const rewrite = (without: readonly Change[]): Rewritten => {
    const edits = editsWithout(admitted.edits, [...alwaysWithout, ...without]);
    return call.signed
      ? {}
      : (warnings.guarded("rewriting a request", () => call.request.rewrite(edits)) ?? {});
  };

  let without: Change[] = [];
  /** Those of the possible changes that are really in the request as it was last sent. */
  const stillMade = ({ body }: Rewritten) =>
    possible.filter((change) => rewrite([...without, change]).body !== body);
  /** The latest error that named no change of ours, and so may be about the caller's own request. */
  let callersOwn: Sent<R> | undefined;
  for (;;) {
    const sent = rewrite(without);
    let reply: R;
    try {
      reply = await send({ url: call.url, ...sent }, toSend.signal);
    } catch (error) {
      if (!isUnmatchedByMock(error) || !stillMade(sent).includes("usage")) throw error;
      without = [...without, "usage"];
      continue;
    }
    // Whether a choice of tools is taken depends on the rest of the request.
    const lasting = without.filter((change) => change !== "tools" && change !== "words");
    if (reply.status < 300 && lasting.length > 0) rejected.remember(call.url, model, lasting);
    if (!isInvalid(reply.status) || sent.body === undefined)
      return { reply, changed: sent.body !== undefined };

    const { text, body } = await readError(reply, call.signal);
    const named = possible.filter((change) => isNamedIn(text, change));
    if (named.length === 0) callersOwn = { reply, body };
    const next = nextToLeaveOut(stillMade(sent), named);
    // A cap of the caller's own, which we only lowered, would have been rejected too.
    const ofCap = named.includes("capName") && call.request.maxOutputTokens === undefined;
    if (next.length === 0) return callersOwn ?? { reply, body, ofCap };
    without = [...without, ...next];
  }
}

/** The changes that the error names. If it names none, all the optional ones, and last of all the cap's spelling. */
function nextToLeaveOut(made: readonly Change[], named: readonly Change[]): readonly Change[] {
  const blamed = made.filter((change) => named.includes(change));
  const optional = made.filter((change) => change !== "capName");
  return [blamed, optional].find((changes) => changes.length > 0) ?? made;
}

/** Reads an error's text, and keeps its bytes for the caller. */
async function readError(reply: HttpReply, signal: AbortSignal | undefined) {
  const chunks: Uint8Array[] = [];
  const body = await readWhole(reply.openBody(), signal, (chunk) => chunks.push(chunk));
  return { text: Buffer.concat(chunks).toString(), body };
}
