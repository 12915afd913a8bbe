/** Cuts a reply's bytes into events, and hands the notable ones to a listener as they complete. */
export interface Framing {
  /** Returns the bytes for the caller. */
  push(chunk: Uint8Array): Uint8Array;
  /** Reads what is left, and returns the bytes that were held back. */
  end(): Uint8Array | undefined;
  /** Every event so far, notable or not. */
  all(): unknown[];
  /** Joins the text of all events, more quickly than parsing each. */
  joinText?(textOf: (event: unknown) => string): string;
  /** The whole body's value, which the caller may then change. */
  takeJson?(): unknown;
}

export interface Listener {
  /** Tested on an event's bytes as Latin-1 text. The first event is always notable. */
  readonly notable: RegExp;
  /** Returns whether the event is to be kept from the caller. */
  event(value: unknown): boolean;
  /** Set if `event` can return true. Matches the start of an event for which it will not. */
  readonly shown: RegExp | undefined;
}

/** What a stream sends in place of an event to say that it is over. */
export const DONE = "[DONE]";

/** Copying a short chunk here is quicker than making a `Buffer` over it. */
const scratch = Buffer.allocUnsafeSlow(2048);

/** One character for each byte, so offsets agree and a cut inside a character does no harm. */
export function latin1(bytes: Uint8Array): string {
  const { length } = bytes;
  if (length > scratch.length) return Buffer.from(bytes.buffer, bytes.byteOffset, length).toString("latin1");
  scratch.set(bytes);
  return scratch.toString("latin1", 0, length);
}

export const bytesOf = (latin1Text: string): Buffer => Buffer.from(latin1Text, "latin1");

const decoder = new TextDecoder();

/** Undefined for what is not JSON, such as a keep-alive or half an event. */
function parse(text: string): unknown {
  // Asked first, since every stream ends so and a failed parse is slow.
  if (text.trim() === DONE) return DONE;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const parseEvent = (latin1Text: string): unknown =>
  parse(/[\x80-\xff]/.test(latin1Text) ? decoder.decode(bytesOf(latin1Text)) : latin1Text);

/** Embedding vectors are nearly all of their reply, and slow to parse. */
const VECTOR = /\[[-\d\s.,eE+]{200,}\]/g;

/** A reply that is one JSON value. It is read when it ends. */
export class WholeBody implements Framing {
  private readonly chunks: Uint8Array[] = [];
  private text = "";
  private value: unknown;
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
    const chunks = this.chunks.splice(0);
    const text = decoder.decode(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks));
    this.text = this.vectors ? text.replace(VECTOR, "[]") : text;
    for (const event of this.all()) this.listener.event(event);
  }

  all(): unknown[] {
    this.value ??= parse(this.text);
    return Array.isArray(this.value) ? this.value : [this.value];
  }

  takeJson(): unknown {
    const { value } = this;
    this.value = undefined;
    return this.vectors || value === DONE ? undefined : value;
  }
}
