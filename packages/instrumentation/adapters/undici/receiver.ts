import { STATUS_CODES } from "node:http";
import type { Body } from "../../gate/body.ts";

export type ReplyHeaders = Record<string, string | string[] | undefined>;

/** Whom a dispatcher tells of a response. undici 8 has only the second set of methods, and 5 and 6 only the first. */
export interface Handler {
  onConnect?(abort: (reason?: unknown) => void): void;
  onHeaders?(status: number, headers: Buffer[], resume: () => void, statusText: string): unknown;
  onData?(chunk: Uint8Array): unknown;
  onComplete?(trailers: []): void;
  onError?(error: unknown): void;

  onRequestStart?(controller: Receiver, context: unknown): void;
  onResponseStart?(controller: Receiver, status: number, headers: ReplyHeaders, statusText: string): void;
  onResponseData?(controller: Receiver, chunk: Uint8Array): void;
  onResponseEnd?(controller: Receiver, trailers: object): void;
  onResponseError?(controller: Receiver, error: unknown): void;
}

/** Hands a reply to a handler as a connection would, and is the controller that the handler is given. */
export class Receiver {
  paused = false;
  rawHeaders: Buffer[] = [];
  readonly #handler: Handler;
  readonly #aborter = new AbortController();
  #ended = false;
  #wake: (() => void) | undefined;

  constructor(handler: Handler) {
    this.#handler = handler;
  }

  get signal(): AbortSignal {
    return this.#aborter.signal;
  }

  get aborted(): boolean {
    return this.signal.aborted;
  }

  get reason(): unknown {
    return this.signal.reason;
  }

  pause(): void {
    this.paused = true;
  }

  readonly resume = (): void => {
    this.paused = false;
    this.#wake?.();
  };

  readonly abort = (reason?: unknown): void => {
    if (this.#ended) return;
    this.#aborter.abort(reason);
    this.resume();
    this.fail(this.reason);
  };

  start(): void {
    const handler = this.#handler;
    if (handler.onRequestStart) handler.onRequestStart(this, undefined);
    else handler.onConnect?.(this.abort);
  }

  async receive(status: number, headers: ReplyHeaders, body: Body | undefined): Promise<void> {
    try {
      this.signal.throwIfAborted();
      this.#head(status, headers);
      for (let chunk = await this.#next(body); chunk; chunk = await this.#next(body)) this.#data(chunk);
    } catch (error) {
      body?.cancel(error);
      throw error;
    }
    this.#ended = true;
    if (this.#handler.onRequestStart) this.#handler.onResponseEnd?.(this, {});
    else this.#handler.onComplete?.([]);
  }

  fail(error: unknown): void {
    if (this.#ended) return;
    this.#ended = true;
    if (this.#handler.onRequestStart) this.#handler.onResponseError?.(this, error);
    else this.#handler.onError?.(error);
  }

  async #next(body: Body | undefined): Promise<Uint8Array | undefined> {
    if (this.paused)
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    const chunk = await body?.read();
    this.signal.throwIfAborted();
    return chunk;
  }

  #head(status: number, headers: ReplyHeaders): void {
    const handler = this.#handler;
    const text = STATUS_CODES[status] ?? "";
    this.rawHeaders = Object.entries(headers)
      .flatMap(([name, values = []]) => [values].flat().flatMap((value) => [name, value]))
      .map((each) => Buffer.from(each, "latin1"));
    if (handler.onRequestStart) handler.onResponseStart?.(this, status, headers, text);
    else if (handler.onHeaders?.(status, this.rawHeaders, this.resume, text) === false) this.pause();
  }

  #data(bytes: Uint8Array): void {
    const handler = this.#handler;
    const chunk = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    if (handler.onRequestStart) handler.onResponseData?.(this, chunk);
    else if (handler.onData?.(chunk) === false) this.pause();
  }
}
