import { lightResponse, sourceOf } from "../gate/light-response.ts";
import { type Failure, isFailure, type Message } from "./messages.ts";
import type { Listener, Tunnel } from "./tunnel.ts";

/** How each side turns errors into messages and back. */
export interface Failures {
  write(error: unknown): Failure;
  read(failure: Failure): unknown;
  /** The error for a step that the other side has left. */
  left(): unknown;
}

/** One side of one step in a tunnel. */
export class Channel implements Listener {
  readonly #tunnel: Tunnel;
  readonly #step: number;
  readonly #failures: Failures;
  readonly #inbox: Message[] = [];
  readonly #stopped = new AbortController();
  readonly #onEnd: (() => void) | undefined;
  #listening = true;
  #wake: (() => void) | undefined;

  /** @param onEnd Is called once no more messages will come. */
  constructor(tunnel: Tunnel, step: number, failures: Failures, onEnd?: () => void) {
    this.#tunnel = tunnel;
    this.#step = step;
    this.#failures = failures;
    this.#onEnd = onEnd;
    tunnel.listen(step, this);
  }

  /** Aborts when the step is cut short, by either side. */
  get signal(): AbortSignal {
    return this.#stopped.signal;
  }

  hear(message: Message): void {
    if (message.type === "left") this.lost();
    else if (isFailure(message)) this.stop(this.#failures.read(message));
    else {
      this.#inbox.push(message);
      if (message.type === "end") this.#end();
      this.#wake?.();
    }
  }

  lost(): void {
    if (this.#listening) this.stop(this.#failures.left());
  }

  send(message: Message): void {
    this.#tunnel.send(this.#step, message);
  }

  fail(error: unknown): void {
    this.send(this.#failures.write(error));
  }

  /** The next message. Once the step is cut short and none is left, it throws why. */
  async next(): Promise<Message> {
    while (this.#inbox.length === 0) {
      this.signal.throwIfAborted();
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return this.#inbox.shift() as Message;
  }

  /** Sends a response as it comes, or why it did not. */
  async sendResponse(coming: Promise<Response>): Promise<void> {
    try {
      const response = await coming;
      const source = sourceOf(response);
      this.send({
        type: "head",
        status: response.status,
        headers: [...response.headers],
        hasBody: source !== null,
      });
      for await (const chunk of source instanceof Uint8Array ? [source] : (source ?? []))
        this.send({ type: "bytes", base64: Buffer.from(chunk).toString("base64") });
      this.send({ type: "end" });
    } catch (error) {
      this.fail(error);
    }
  }

  /** The response that begins with this message. */
  responseFrom(head: Message): Response {
    if (head.type !== "head") throw new Error(`Expected a response, not "${head.type}".`);
    const cancel = () => this.leave(new DOMException("The caller stopped reading.", "AbortError"));
    return lightResponse(head.hasBody ? this.#chunks() : null, head, cancel);
  }

  /** Makes reads throw this reason. Messages can still be sent. */
  stop(reason: unknown): void {
    this.#end();
    this.#stopped.abort(reason);
    this.#wake?.();
  }

  /** Cuts the step short on both sides. */
  leave(reason: unknown): void {
    if (this.#listening) this.send({ type: "left" });
    this.stop(reason);
  }

  #end(): void {
    this.#listening = false;
    this.#tunnel.forget(this.#step);
    this.#onEnd?.();
  }

  async *#chunks(): AsyncIterable<Uint8Array> {
    for (let message = await this.next(); message.type === "bytes"; message = await this.next())
      yield Buffer.from(message.base64, "base64");
  }
}
