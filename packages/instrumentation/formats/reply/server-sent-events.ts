import { bytesOf, type Framing, type Listener, latin1, parseEvent } from "./framing.ts";
import { joinText } from "./text-deltas.ts";

const BLANK_LINE = /\n\r?\n|\r\r/g;
/** What nearly every event is. */
const ONE_DATA_LINE = /^data:[^\r\n]*\n\n$/;
/** A usage event is far shorter. */
const MAX_HELD = 16_384;

/** Each with the blank line that ends it. */
function eventsIn(text: string): string[] {
  if (text.indexOf("\n") === text.length - 2 && !text.includes("\r")) return [text];
  const events: string[] = [];
  let start = 0;
  for (; BLANK_LINE.test(text); start = BLANK_LINE.lastIndex)
    events.push(text.slice(start, BLANK_LINE.lastIndex));
  if (start < text.length) events.push(text.slice(start));
  return events;
}

function dataOf(event: string): unknown {
  if (ONE_DATA_LINE.test(event)) return parseEvent(event.slice("data:".length));
  let data = "";
  for (const line of event.split(/[\r\n]/)) {
    const at = line.startsWith("\xef\xbb\xbf") ? 3 : 0;
    if (line.startsWith("data:", at)) data += `${line.slice(at + 5)}\n`;
  }
  return data ? parseEvent(data) : undefined;
}

/**
 * A chunk that holds only text deltas costs one search and is passed on as it is. The only bytes ever held
 * are the start of an unfinished event that may yet turn out to be one that the caller did not ask for.
 */
export class ServerSentEvents implements Framing {
  private readonly listener: Listener;
  private readonly finished: string[] = [];
  private unfinished = "";
  /** The last two characters of `unfinished`, kept apart so that a long event is not joined at each chunk. */
  private tail = "";
  private held = false;
  private started = false;

  constructor(listener: Listener) {
    this.listener = listener;
  }

  push(chunk: Uint8Array): Uint8Array {
    const text = latin1(chunk);
    const cut = this.endOfLastEvent(text);
    if (cut === text.length && this.unfinished === "" && !this.isNotable(text)) {
      this.finished.push(text);
      return chunk;
    }
    const passed = this.held ? 0 : this.unfinished.length;
    const wasHeld = this.held;
    let events = "";
    if (cut > 0) {
      events = this.unfinished + text.slice(0, cut);
      this.unfinished = text.slice(cut);
      this.tail = this.unfinished.slice(-2);
    } else {
      this.unfinished += text;
      this.tail = (this.tail + text.slice(-2)).slice(-2);
    }
    const shown = events && this.read(events, passed);
    this.held = (cut > 0 || passed === 0) && this.mayBeHidden(this.unfinished);
    if (!wasHeld && !this.held && shown.length === events.length) return chunk;
    return bytesOf((shown + (this.held ? "" : this.unfinished)).slice(passed));
  }

  end(): Uint8Array | undefined {
    const { unfinished, held } = this;
    const shown = this.read(unfinished, held ? 0 : unfinished.length);
    return held && shown ? bytesOf(shown) : undefined;
  }

  all(): unknown[] {
    return this.finished.flatMap((events) => eventsIn(events).map(dataOf));
  }

  joinText(textOf: (event: unknown) => string): string {
    return joinText(this.finished.flatMap(eventsIn), (event) => textOf(dataOf(event)));
  }

  private endOfLastEvent(text: string): number {
    const { length } = text;
    if (text.charCodeAt(length - 1) === 0x0a && text.charCodeAt(length - 2) === 0x0a) return length;
    let end = 0;
    for (const match of (this.tail + text).matchAll(BLANK_LINE)) end = match.index + match[0].length;
    return end - this.tail.length;
  }

  private isNotable(events: string): boolean {
    return !this.started || this.listener.notable.test(events);
  }

  private mayBeHidden(start: string): boolean {
    const { shown } = this.listener;
    return shown !== undefined && start !== "" && start.length < MAX_HELD && !shown.test(start);
  }

  /** Returns the events less those to hide. The caller already has the first `passed` characters. */
  private read(events: string, passed: number): string {
    const { listener } = this;
    this.finished.push(events);
    if (!this.isNotable(events)) return events;
    let shown = "";
    for (const event of eventsIn(events)) {
      const value = this.isNotable(event) ? dataOf(event) : undefined;
      if (value !== undefined) this.started = true;
      if (value === undefined || !listener.event(value) || shown.length < passed) shown += event;
    }
    return shown;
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
