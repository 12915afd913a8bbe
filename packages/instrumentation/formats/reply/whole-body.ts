import { type Framing, type Listener, parse } from "./framing.ts";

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
