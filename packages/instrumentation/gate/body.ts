import { Readable } from "node:stream";

/** A reply's bytes as they come, whatever transport carries them. */
export interface Body {
  /** The next chunk; undefined at the end. */
  read(): Promise<Uint8Array | undefined>;
  /** Stops the sender, even while a read is waiting. */
  cancel(reason?: unknown): void;
}

export function bodyOfStream(stream: ReadableStream<Uint8Array>): Body {
  const reader = stream.getReader();
  return {
    read: async () => (await reader.read()).value,
    cancel: (reason) => void reader.cancel(reason).catch(() => {}),
  };
}

export function bodyOfReadable(readable: Readable): Body {
  const chunks = readable[Symbol.asyncIterator]();
  return { read: async () => (await chunks.next()).value, cancel: () => void readable.destroy() };
}

export function bodyOfBytes(bytes: Uint8Array | string): Body {
  const chunks = [typeof bytes === "string" ? Buffer.from(bytes) : bytes];
  return { read: async () => chunks.pop(), cancel() {} };
}

/** It reads no further ahead than its own reader, since a stream that fails drops what it holds. */
export const readableOf = (body: Body): Readable =>
  new Readable({
    highWaterMark: 0,
    read() {
      body.read().then(
        (chunk) => this.push(chunk ?? null),
        (error) => this.destroy(error),
      );
    },
    destroy(error, done) {
      body.cancel(error ?? undefined);
      done(error);
    },
  });

/** Reads a body's first chunk, which throws if the body fails at once, and gives the whole body. */
export async function begun(body: Body): Promise<Body> {
  const first = [await body.read()];
  return {
    read: async () => (first.length > 0 ? first.pop() : body.read()),
    cancel: (reason) => body.cancel(reason),
  };
}
