type Read = IteratorResult<Uint8Array, undefined>;

/** Chunks on their way to a caller that iterates, and its reads that wait for one. */
interface Shortcut {
  chunks: Uint8Array[];
  reads: ((read: Read | Promise<Read>) => void)[];
  /** The stream's own iterator, which holds its lock and reports its end. */
  native: NodeJS.AsyncIterator<Uint8Array, undefined>;
}

/**
 * The stream that a caller reads a reply from. SDKs read with `for await`, and then get their chunks
 * directly: a `ReadableStream` spends more on each than the rest of the gate. Other readers use it as it is.
 */
export class Outlet {
  readonly stream: ReadableStream<Uint8Array>;
  /** Undefined once the stream has ended, failed or been cancelled. */
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #shortcut: Shortcut | undefined;

  constructor(cancel: (reason: unknown) => Promise<void>) {
    this.stream = new ReadableStream<Uint8Array>({
      start: (controller) => {
        this.#controller = controller;
        // While this is pending the stream does not ask for more, which would cost two promises a chunk.
        return new Promise(() => {});
      },
      cancel: (reason) => {
        this.#end();
        return cancel(reason);
      },
    });
    this.stream[Symbol.asyncIterator] = this.#iterate.bind(this);
  }

  pass(chunk: Uint8Array | undefined): void {
    if (!chunk?.length || !this.#controller) return;
    const shortcut = this.#shortcut;
    if (!shortcut) this.#controller.enqueue(chunk);
    else if (shortcut.reads.length > 0) shortcut.reads.shift()?.({ done: false, value: chunk });
    else shortcut.chunks.push(chunk);
  }

  close(): void {
    this.#controller?.close();
    this.#end();
  }

  /** Chunks that are still unread are lost, as in any stream that fails. */
  fail(error: unknown): void {
    if (!this.#controller) return;
    this.#controller.error(error);
    this.#shortcut?.chunks.splice(0);
    this.#end();
  }

  #end(): void {
    this.#controller = undefined;
    if (!this.#shortcut) return;
    const { reads, native } = this.#shortcut;
    for (const resolve of reads.splice(0)) resolve(native.next());
  }

  #iterate(options?: { preventCancel?: boolean }): NodeJS.AsyncIterator<Uint8Array, undefined> {
    const native = this.stream.values(options);
    if (!this.#controller || options?.preventCancel) return native;
    this.#shortcut = { chunks: [], reads: [], native };
    const { chunks, reads } = this.#shortcut;
    // A stream desires one chunk, less those that it holds.
    let earlier = 1 - (this.#controller.desiredSize ?? 1);
    // `shift` would move all the others, for each chunk of a reply that came at once.
    let taken = 0;
    const iterator = {
      next: (): Promise<Read> => {
        if (earlier-- > 0) return native.next();
        const value = chunks[taken];
        if (value) {
          if (++taken === chunks.length) taken = chunks.length = 0;
          return Promise.resolve({ done: false, value });
        }
        return this.#controller ? new Promise((resolve) => reads.push(resolve)) : native.next();
      },
      return: (reason?: undefined) => {
        chunks.splice(0);
        return native.return?.(reason);
      },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator as NodeJS.AsyncIterator<Uint8Array, undefined>;
  }
}
