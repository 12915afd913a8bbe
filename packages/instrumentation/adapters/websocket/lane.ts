import { bodyOfBytes } from "../../gate/body.ts";
import type { HttpReply } from "../../gate/call.ts";
import { ChunkQueue } from "../../gate/chunk-queue.ts";

export interface ServerEvent {
  type?: string;
  stream_id?: string;
  /** Of an error that stands for an HTTP one. */
  status?: number;
}

const LAST_EVENT = /^(response\.(completed|incomplete|failed|error)|error)$/;

const EVENT_STREAM: Record<string, string> = { "content-type": "text/event-stream" };

/** The response that the server owes a lane. */
interface Awaited {
  events: ChunkQueue;
  begin(reply: HttpReply): void;
  fail(error: unknown): void;
  end(): void;
}

/**
 * The requests on a socket that have one `stream_id`. The server answers them in order and its events name
 * no request, so one is sent only when the one before it has ended.
 */
export class Lane {
  /** Resolves when the caller has been given all that has come so far. */
  handedOn: Promise<void> = Promise.resolve();
  /** How many requests are waiting or under way. */
  busy = 0;
  #last: Promise<unknown> = Promise.resolve();
  #ended: Promise<void> | undefined;
  #awaited: Awaited | undefined;

  /** Starts `call` when the lane is free, in the context of the code that asks. */
  async take(call: () => Promise<void>): Promise<void> {
    this.busy++;
    const done = this.#last.then(() => {
      this.handedOn = call();
      // A call that was cut off is still being answered.
      return this.handedOn.then(() => this.#ended);
    });
    this.#last = done;
    await done;
    this.busy--;
  }

  /** Sends a request, and gives its events as the reply that HTTP would have brought. */
  exchange(transmit: () => void, signal: AbortSignal | undefined): Promise<HttpReply> {
    return new Promise((begin, fail) => {
      signal?.throwIfAborted();
      transmit();
      const abort = () => fail(signal?.reason);
      signal?.addEventListener("abort", abort);
      this.#ended = new Promise((ended) => {
        const end = () => {
          signal?.removeEventListener("abort", abort);
          this.#awaited = undefined;
          ended();
        };
        this.#awaited = { events: new ChunkQueue(undefined), begin, fail, end };
      });
    });
  }

  /** False if no request is waiting for the event. */
  receive(text: string, { type = "", status }: ServerEvent): boolean {
    if (!this.#awaited) return false;
    const { events, begin, end } = this.#awaited;
    // The first event gives the reply its status. Later calls of `begin` do nothing.
    if (type === "error" && status)
      begin({ status, header: () => undefined, openBody: () => bodyOfBytes(text) });
    else begin({ status: 200, header: (name) => EVENT_STREAM[name], openBody: () => events });
    events.write(Buffer.from(`data: ${text.replace(/[\r\n]/g, " ")}\n\n`));
    if (!LAST_EVENT.test(type)) return true;
    events.end();
    end();
    return true;
  }

  close(): void {
    const error = new Error("The WebSocket closed before the response had ended.");
    this.#awaited?.fail(error);
    this.#awaited?.events.end({ error });
    this.#awaited?.end();
  }
}
