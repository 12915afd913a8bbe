import { Readable } from "node:stream";
import { type Body, bodyOfReadable, bodyOfStream, readableOf } from "../../gate/body.ts";
import type { HttpReply, Outcome } from "../../gate/call.ts";
import { withBody } from "../../run/with-body.ts";
import { inWorkerd } from "../../telemetry/index.ts";

export interface FetchReply extends HttpReply {
  response: Response;
}

/** The body is one of Node's own streams where `node-fetch` stands in for `fetch`. */
export const replyOf = (response: Response): FetchReply => ({
  response,
  status: response.status,
  header: (name) => response.headers?.get(name) ?? undefined,
  openBody() {
    const body: unknown = response.body;
    if (body instanceof Readable) return bodyOfReadable(body);
    return "getReader" in Object(body) ? bodyOfStream(body as ReadableStream) : undefined;
  },
});

/** Turns what the gate gives into the `Response` that the caller expects. */
export class Responses {
  /**
   * As `fetch` does, it frees the connection of a reply that the caller has dropped unread. workerd collects
   * a stream's object while the stream is still being piped, and frees connections when a request ends.
   */
  readonly #dropped = inWorkerd() ? undefined : new FinalizationRegistry<Body>((body) => body.cancel());

  from(outcome: Outcome<FetchReply>): Response {
    if (outcome.type === "answer")
      return new Response(outcome.body, { headers: { "content-type": outcome.contentType } });
    const { reply, body, resized } = outcome;
    if (!body) return reply.response;
    const { response } = reply;
    const stream = response.body instanceof Readable ? readableOf(body) : byteStreamOf(body);
    this.#dropped?.register(stream, body);
    const copy = withBody(response, stream as ReadableStream, response.constructor as typeof Response);
    if (resized) copy.headers.delete("content-length");
    return copy;
  }
}

/** It holds no chunk itself, since a stream that fails drops those that it holds. */
function byteStreamOf(body: Body): ReadableStream<Uint8Array> {
  let cancelled = false;
  return new ReadableStream({
    type: "bytes",
    async pull(controller) {
      const chunk = await body.read();
      if (cancelled) return;
      // A copy, because a byte stream takes a chunk's memory away from whoever else holds it.
      if (chunk) return controller.enqueue(new Uint8Array(chunk));
      controller.close();
      controller.byobRequest?.respond(0);
    },
    cancel(reason) {
      cancelled = true;
      body.cancel(reason);
    },
  });
}
