import type { Body } from "./body.ts";

/** How far a reply is read ahead of its caller. */
const READ_AHEAD_BYTES = 2 ** 20;

/** The chunks that a caller has yet to read. Unlike a stream, it gives out all of them before its error. */
export class ChunkQueue implements Body {
  readonly #signal: AbortSignal | undefined;
  readonly #onCancel: ((reason: unknown) => void) | undefined;
  /** Chunks are pushed on one and popped off the other, which keeps a long backlog linear. */
  #newest: Uint8Array[] = [];
  #oldest: Uint8Array[] = [];
  #bytes = 0;
  #ending: { error: unknown } | "done" | undefined;
  #wakeReader: (() => void) | undefined;
  #wakeWriter: (() => void) | undefined;

  /** @param signal The caller's. Once it has aborted, reads fail at once, as they do with `fetch`. */
  constructor(signal: AbortSignal | undefined, onCancel?: (reason: unknown) => void) {
    this.#signal = signal;
    this.#onCancel = onCancel;
  }

  get isFull(): boolean {
    return !this.#ending && this.#bytes >= READ_AHEAD_BYTES;
  }

  /** For a queue that is full: resolves when it no longer is. */
  drained(): Promise<void> {
    return new Promise((resolve) => {
      this.#wakeWriter = resolve;
    });
  }

  write(chunk: Uint8Array | undefined): void {
    if (!chunk?.length || this.#ending) return;
    this.#newest.push(chunk);
    this.#bytes += chunk.length;
    this.#wakeReader?.();
  }

  /** Only the first ending counts. */
  end(failure?: { error: unknown }): void {
    this.#ending ??= failure ?? "done";
    this.#wakeReader?.();
    this.#wakeWriter?.();
  }

  async read(): Promise<Uint8Array | undefined> {
    while (this.#bytes === 0 && !this.#ending) {
      await new Promise<void>((resolve) => {
        this.#wakeReader = resolve;
      });
    }
    if (this.#signal?.aborted) throw this.#signal.reason;
    if (this.#oldest.length === 0) [this.#oldest, this.#newest] = [this.#newest.reverse(), []];
    const chunk = this.#oldest.pop();
    if (!chunk && typeof this.#ending === "object") throw this.#ending.error;
    this.#bytes -= chunk?.length ?? 0;
    if (!this.isFull) this.#wakeWriter?.();
    return chunk;
  }

  cancel(reason?: unknown): void {
    [this.#newest, this.#oldest, this.#bytes] = [[], [], 0];
    this.end();
    this.#onCancel?.(reason);
  }
}

/** Reads a body to its end, and gives one that has the same chunks and any error. */
export async function readWhole(
  source: Body | undefined,
  signal: AbortSignal | undefined,
  see?: (chunk: Uint8Array) => void,
): Promise<Body> {
  const body = new ChunkQueue(signal);
  try {
    for (let chunk = await source?.read(); chunk; chunk = await source?.read()) {
      see?.(chunk);
      body.write(chunk);
    }
    body.end();
  } catch (error) {
    body.end({ error });
  }
  return body;
}
