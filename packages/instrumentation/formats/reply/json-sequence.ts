import { type Framing, type Listener, latin1, parseEvent } from "./framing.ts";

/** Objects one after another: the items of Gemini's streamed array, or Ollama's lines. */
export class JsonSequence implements Framing {
  private readonly listener: Listener;
  private unfinished = "";
  private depth = 0;
  private inString = false;
  private escaped = false;

  constructor(listener: Listener) {
    this.listener = listener;
  }

  push(chunk: Uint8Array): Uint8Array {
    const text = latin1(chunk);
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (this.escaped) this.escaped = false;
      else if (byte === 0x22) this.inString = !this.inString;
      else if (this.inString) this.escaped = byte === 0x5c;
      else if (byte === 0x7b && this.depth++ === 0) start = at;
      else if (byte === 0x7d && --this.depth === 0) this.finish(text.slice(start, at + 1));
    }
    if (this.depth > 0) this.unfinished += text.slice(start);
    return chunk;
  }

  end(): undefined {}

  private finish(rest: string): void {
    this.listener.event(parseEvent(this.unfinished + rest));
    this.unfinished = "";
  }
}
