import { once } from "node:events";
import http2, { type ClientHttp2Session, type ClientHttp2Stream, type OutgoingHttpHeaders } from "node:http2";
import { syncBuiltinESMExports } from "node:module";
import { Duplex, PassThrough, type Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { Send } from "../../gate/call.ts";
import { type Gate, mayBeModelCall } from "../../gate/gate.ts";
import { countIfPaid } from "../../gate/unpriced-call.ts";
import { inWorkerd } from "../../telemetry/index.ts";
import { PAST_GATE } from "./client.ts";
import { replyOf, responseOf, type SdkReply } from "./node-reply.ts";

/** A bundled AWS SDK has no class that we can find, so its model calls are met at their HTTP/2 session. */
export function gateBundledBedrock(gate: Gate): void {
  // There the SDK uses `fetch`.
  if (inWorkerd()) return;
  const { connect } = http2;
  http2.connect = Object.defineProperties((...args: Parameters<typeof connect>) => {
    const session = connect(...args);
    const open = session.request.bind(session);
    session.request = (headers, ...options) => {
      // The SDK gives no options. `fetch` over HTTP/2 does, and has met the gate already.
      const fromSdk = headers && "amz-sdk-invocation-id" in headers && options.length === 0;
      if (!fromSdk || gate.runtime.telemetry.activeContext().getValue(PAST_GATE))
        return open(headers, ...options);
      const url = `${new URL(args[0]).origin}${headers[":path"]}`;
      if (mayBeModelCall(url)) return gatedStream(gate, url, headers, open);
      countIfPaid(gate.runtime, { method: `${headers[":method"]}`, url, header: () => undefined });
      return open(headers);
    };
    return session;
  }, Object.getOwnPropertyDescriptors(connect)) as typeof connect;
  syncBuiltinESMExports();
}

/** As much of an HTTP/2 stream as the SDK uses. The real one is opened once the call is admitted. */
function gatedStream(
  gate: Gate,
  url: string,
  headers: OutgoingHttpHeaders,
  open: ClientHttp2Session["request"],
) {
  const written = new PassThrough();
  const replied = new PassThrough();
  const closed = new AbortController();
  let timeout: Parameters<ClientHttp2Stream["setTimeout"]> | undefined;
  const stream = Object.assign(Duplex.from({ writable: written, readable: replied }), {
    setTimeout: (...args: NonNullable<typeof timeout>) => {
      timeout ??= args;
    },
    close: () => stream.destroy(),
  });
  stream.once("close", () => closed.abort());

  const relay = async () => {
    const body = await text(written);
    const send: Send<SdkReply> = async (changes, signal = closed.signal) => {
      const { url: to, body: sent = body } = changes;
      const changed = {
        ":path": to.slice(new URL(to).origin.length),
        "content-length": Buffer.byteLength(sent),
      };
      const real = open({ ...headers, ...changes.headers, ...changed }, { signal });
      // Its errors are read below, and then with its body.
      real.on("error", () => {});
      if (timeout) real.setTimeout(...timeout);
      const unanswered = () => real.emit("error", new Error("The HTTP/2 stream closed without a response."));
      real.once("close", unanswered).end(sent);
      const [head] = await once(real, "response").finally(() => real.off("close", unanswered));
      return replyOf({ statusCode: head[":status"], headers: head, body: real }, signal);
    };
    const asText = Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [name, value?.toString()]),
    );
    const call = gate.read({ url, headers: asText, body, signal: closed.signal });
    if (!call) countIfPaid(gate.runtime, { method: "POST", url, header: (name) => asText[name] });
    const response = call
      ? await responseOf(await gate.pass(call, send))
      : (await send({ url }, undefined)).response;
    stream.emit("response", { ":status": response.statusCode, ...response.headers });
    await pipeline(response.body as Readable, replied);
  };
  relay().catch((error) => stream.destroy(error));
  return stream as unknown as ClientHttp2Stream;
}
