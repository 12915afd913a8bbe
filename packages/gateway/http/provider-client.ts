import type { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { ChunkQueue, type HttpReply } from "../../instrumentation/internal.ts";
import { endToEnd, type HeaderMap } from "./headers.ts";

/** A model may think for a long time. The run's deadline or the client ends a call that takes too long. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

interface ProviderRequest {
  method: string;
  headers: HeaderMap;
  body: string | Buffer | Readable | undefined;
  signal: AbortSignal | undefined;
}

export interface ProviderReply extends HttpReply {
  /** Those that go on to the client. */
  headers: HeaderMap;
}

/** Sends requests on to providers, over connections that it keeps open. It follows no redirect and decodes nothing. */
export class ProviderClient {
  /** By protocol. */
  readonly #agents = new Map<string, Dispatcher>();

  async send(url: string, { method, headers, body, signal }: ProviderRequest): Promise<ProviderReply> {
    const { protocol, origin, pathname, search } = new URL(url);
    const agent = this.#agents.get(protocol) ?? (await this.#openAgent(protocol));
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const path = pathname + search;
      agent.dispatch({ origin, path, method, headers, body }, new ReplyHandler(signal, resolve, reject));
    });
  }

  async #openAgent(protocol: string): Promise<Dispatcher> {
    // Loaded only now, since `exec` forwards nothing for a command that is all Node.
    const { Agent, EnvHttpProxyAgent } = await import("undici");
    // HTTPS_PROXY and NO_PROXY apply, as they would have to the client. A plain address is one nearby.
    const open = () =>
      protocol === "https:"
        ? new EnvHttpProxyAgent({ httpProxy: "", ...NO_TIMEOUTS })
        : new Agent(NO_TIMEOUTS);
    const agent = this.#agents.get(protocol) ?? open();
    this.#agents.set(protocol, agent);
    return agent;
  }
}

/** Turns what undici tells of one request into a reply. Its own `request` would add a stream that nothing needs. */
class ReplyHandler implements Dispatcher.DispatchHandler {
  readonly #signal: AbortSignal | undefined;
  readonly #resolve: (reply: ProviderReply) => void;
  readonly #reject: (error: unknown) => void;
  readonly #body = new ChunkQueue(undefined, () =>
    this.#controller?.abort(new Error("The reply was dropped.")),
  );
  /** Set from when the request has a connection until it has ended. */
  #controller: Dispatcher.DispatchController | undefined;

  constructor(
    signal: AbortSignal | undefined,
    resolve: (reply: ProviderReply) => void,
    reject: (error: unknown) => void,
  ) {
    this.#signal = signal;
    this.#resolve = resolve;
    this.#reject = reject;
    signal?.addEventListener("abort", this.#abort);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#signal?.aborted) this.#abort();
  }

  onResponseStart(_: unknown, status: number, headers: HeaderMap): void {
    // An interim response, such as 103.
    if (status < 200) return;
    this.#resolve({
      status,
      headers: endToEnd(headers),
      header: (name) => headers[name]?.toString(),
      openBody: () => this.#body,
    });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#body.write(chunk);
    if (!this.#body.isFull) return;
    controller.pause();
    void this.#body.drained().then(() => this.#controller?.resume());
  }

  onResponseEnd(): void {
    this.#end();
  }

  onResponseError(_: unknown, error: unknown): void {
    this.#reject(error);
    this.#end({ error });
  }

  readonly #abort = (): void => {
    const reason = this.#signal?.reason;
    if (this.#controller) this.#controller.abort(reason);
    else this.#reject(reason);
  };

  #end(failure?: { error: unknown }): void {
    this.#controller = undefined;
    this.#signal?.removeEventListener("abort", this.#abort);
    this.#body.end(failure);
  }
}
