/** Cuts a reply's bytes into events, and hands each to a listener as it completes. */
export interface Framing {
  /** Returns the bytes for the caller. */
  push(chunk: Uint8Array): Uint8Array;
  /** Reads what is left, and returns the bytes that were held back. */
  end(): Uint8Array | undefined;
}

export interface Listener {
  /** Returns whether the event is to be kept from the caller. */
  event(value: unknown): boolean;
  /** Set if `event` can return true. Matches the start of an event for which it will not. */
  readonly shown: RegExp | undefined;
}

/** What a stream sends in place of an event to say that it is over. */
export const DONE = "[DONE]";

/** One character for each byte, so offsets agree and a cut inside a character does no harm. */
export const latin1 = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");

export const bytesOf = (latin1Text: string): Buffer => Buffer.from(latin1Text, "latin1");

/** Undefined for what is not JSON, such as a keep-alive or half an event. */
function parse(text: string): unknown {
  if (text.trim() === DONE) return DONE;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const parseEvent = (latin1Text: string): unknown => parse(bytesOf(latin1Text).toString());

/** Embedding vectors are nearly all of their reply, which may be tens of megabytes. */
const VECTOR = /\[[-\d\s.,eE+]{200,}\]/g;

/** A reply that is one JSON value. It is read when it ends. */
export class WholeBody implements Framing {
  private readonly chunks: Uint8Array[] = [];
  private readonly listener: Listener;
  private readonly vectors: boolean;

  constructor(listener: Listener, vectors: boolean) {
    this.listener = listener;
    this.vectors = vectors;
  }

  push(chunk: Uint8Array): Uint8Array {
    this.chunks.push(chunk);
    return chunk;
  }

  end(): undefined {
    const text = new TextDecoder().decode(Buffer.concat(this.chunks.splice(0)));
    const value = parse(this.vectors ? text.replace(VECTOR, "[]") : text);
    for (const event of [value].flat()) this.listener.event(event);
  }
}
