type Source = Uint8Array | AsyncIterable<Uint8Array>;

/** As much of a `ReadableStream` as the gate uses. */
class LightBody {
  readonly source: Source;
  readonly #stop: (() => void) | undefined;

  constructor(source: Source, stop?: () => void) {
    this.source = source;
    this.#stop = stop;
  }

  getReader() {
    const chunks = this[Symbol.asyncIterator]();
    return { read: () => chunks.next(), cancel: () => this.cancel() };
  }

  async cancel(): Promise<void> {
    this.#stop?.();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Uint8Array> {
    if (this.source instanceof Uint8Array) yield this.source;
    else yield* this.source;
  }
}

interface Head {
  status: number;
  headers: Headers | [string, string][];
}

/** As much of a `Response` as the gate uses. */
class LightResponse {
  readonly status: number;
  readonly ok: boolean;
  readonly headers: Headers;
  readonly #body: LightBody | ReadableStream<Uint8Array> | null;

  constructor(source: Source | null, { status, headers }: Head, stop?: () => void) {
    this.status = status;
    this.ok = status >= 200 && status < 300;
    this.headers = Array.isArray(headers) ? new Headers(headers) : headers;
    this.#body = !source || source instanceof ReadableStream ? source : new LightBody(source, stop);
  }

  get body() {
    return this.#body;
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.#body ?? []) chunks.push(chunk);
    return new Uint8Array(Buffer.concat(chunks)).buffer;
  }
}

/**
 * A reply that passes the gate between two of Node's own streams, without the web streams of a `Response`.
 * Only the gate and `sourceOf` can read it, so no user may be given one.
 *
 * @param stop Ends the source, when the reader cancels.
 */
export const lightResponse = (source: Source | null, head: Head, stop?: () => void) =>
  new LightResponse(source, head, stop) as unknown as Response;

export const isLight = (response: Response): boolean => response instanceof LightResponse;

/** The body of any response: its bytes if they are all here, else its chunks as they come. */
export const sourceOf = ({ body }: Response): Source | null =>
  body instanceof LightBody ? body.source : body;
