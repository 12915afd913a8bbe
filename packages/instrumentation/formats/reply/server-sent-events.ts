import { bytesOf, type Framing, type Listener, latin1, parseEvent } from "./framing.ts";

const BLANK_LINE = /\n\r?\n|\r\r/g;
/** A usage event is far shorter. */
const MAX_HELD = 16_384;

function dataOf(event: string): unknown {
  let data = "";
  for (const line of event.split(/[\r\n]/)) {
    const at = line.startsWith("\xef\xbb\xbf") ? 3 : 0;
    if (line.startsWith("data:", at)) data += `${line.slice(at + 5)}\n`;
  }
  return data ? parseEvent(data) : undefined;
}

/**
 * Bytes go on to the caller as they come. The only ones ever held are the start of an unfinished event
 * that may yet turn out to be one that the caller did not ask for.
 */
export class ServerSentEvents implements Framing {
  private readonly listener: Listener;
  private unfinished = "";
  /** The last two characters of `unfinished`, kept apart so that a long event is not searched at each chunk. */
  private tail = "";
  /** How much of `unfinished` the caller has: all of it or none. */
  private passed = 0;

  constructor(listener: Listener) {
    this.listener = listener;
  }

  push(chunk: Uint8Array): Uint8Array {
    const text = latin1(chunk);
    const { tail } = this;
    let shown = "";
    let start = 0;
    for (const match of (tail + text).matchAll(BLANK_LINE)) {
      const end = match.index + match[0].length - tail.length;
      shown += this.finish(text.slice(start, end));
      start = end;
    }
    const rest = text.slice(start);
    this.unfinished += rest;
    this.tail = (this.tail + rest).slice(-2);
    if (this.passed > 0 || !this.mayBeHidden(this.unfinished)) {
      shown += this.passed > 0 ? rest : this.unfinished;
      this.passed = this.unfinished.length;
    }
    return shown === text ? chunk : bytesOf(shown);
  }

  end(): Uint8Array | undefined {
    const shown = this.finish("");
    return shown ? bytesOf(shown) : undefined;
  }

  private mayBeHidden(start: string): boolean {
    const { neverHidden } = this.listener;
    return neverHidden !== undefined && start.length < MAX_HELD && !neverHidden.test(start);
  }

  /** Reads the event that ends with `rest`, and returns what the caller is still to get of it. */
  private finish(rest: string): string {
    const { passed } = this;
    const event = this.unfinished + rest;
    this.unfinished = "";
    this.tail = "";
    this.passed = 0;
    return this.listener.event(dataOf(event)) && passed === 0 ? "" : event.slice(passed);
  }
}

/** A whole stream of these events. Those with a `type` are named by it if `named` is set. */
export function eventStream(events: readonly (object | string)[], named = false) {
  const lines = events.map((event) => {
    if (typeof event === "string") return `data: ${event}\n\n`;
    return `${named && "type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
  });
  return { contentType: "text/event-stream", body: lines.join("") };
}
