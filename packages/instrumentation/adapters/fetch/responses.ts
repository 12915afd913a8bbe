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
    // The registry keeps a body, and through it the whole run, alive for a collection longer than its stream.
    const watched = untilEnd(body, () => this.#dropped?.unregister(body));
    const stream = response.body instanceof Readable ? readableOf(watched) : byteStreamOf(watched);
    this.#dropped?.register(stream, body, body);
    const copy = withBody(response, stream as ReadableStream, response.constructor as typeof Response);
    if (resized) copy.headers.delete("content-length");
    return copy;
  }
}

/** The same body, which says when it has ended, failed or been cancelled. */
function untilEnd(body: Body, onEnd: () => void): Body {
  return {
    async read() {
      let chunk: Uint8Array | undefined;
      try {
        chunk = await body.read();
        return chunk;
      } finally {
        if (!chunk) onEnd();
      }
    },
    cancel(reason) {
      onEnd();
      body.cancel(reason);
    },
  };
}

/** A stream that reads only when it is read. One that read ahead would drop those chunks if the body then failed. */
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
