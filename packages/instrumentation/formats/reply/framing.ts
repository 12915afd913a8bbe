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
  /** Matches the start of an event that is sure to go to the caller. Undefined if every event is. */
  readonly neverHidden: RegExp | undefined;
}

/** What a stream sends in place of an event to say that it is over. */
export const DONE = "[DONE]";

/** One character for each byte, so offsets agree and a cut inside a character does no harm. */
export const latin1 = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");

export const bytesOf = (latin1Text: string): Buffer => Buffer.from(latin1Text, "latin1");

/** Undefined for what is not JSON, such as a keep-alive or half an event. */
export function parse(text: string): unknown {
  if (text.trim() === DONE) return DONE;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const parseEvent = (latin1Text: string): unknown =>
  parse(/[\x80-\xff]/.test(latin1Text) ? bytesOf(latin1Text).toString() : latin1Text);
