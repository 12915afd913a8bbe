import { crc32 } from "node:zlib";
import { bytesOf, type Framing, type Listener, latin1, parseEvent } from "./framing.ts";

export const AWS_EVENT_STREAM = "application/vnd.amazon.eventstream";

/** A frame starts with its length, its headers' length and a checksum, and ends with another checksum. */
const PRELUDE = 12;
const CHECKSUM = 4;
const STRING_HEADER = 7;
const NAME = /:(?:event-type|exception-type|error-code)...([A-Za-z]+)/s;

const uint32 = (text: string, at: number) =>
  text.charCodeAt(at) * 0x1000000 +
  ((text.charCodeAt(at + 1) << 16) | (text.charCodeAt(at + 2) << 8) | text.charCodeAt(at + 3));

/** A frame as JSON text: `{"name": payload}` as Converse's SDK shows it, or the model's own event. */
function eventOf(frame: string): string {
  const body = PRELUDE + uint32(frame, 4);
  const name = NAME.exec(frame.slice(PRELUDE, body))?.[1] ?? "";
  const payload = frame.slice(body, -CHECKSUM) || "{}";
  if (name === "chunk") {
    const { bytes = "" } = (parseEvent(payload) ?? {}) as { bytes?: string };
    return Buffer.from(String(bytes), "base64").toString("latin1");
  }
  return /Exception$|Error$/.test(name)
    ? `{"type":"error","error":{"type":"${name}"}}`
    : `{"${name}":${payload}}`;
}

/** Bedrock's binary frames. Their checksums are left to the client. */
export class AwsEventStream implements Framing {
  private readonly listener: Listener;
  private unfinished = "";
  private needed = PRELUDE;

  constructor(listener: Listener) {
    this.listener = listener;
  }

  push(chunk: Uint8Array): Uint8Array {
    if (this.needed === Number.POSITIVE_INFINITY) return chunk;
    this.unfinished += latin1(chunk);
    while (this.unfinished.length >= this.needed) {
      const length = uint32(this.unfinished, 0);
      // After a length that no frame can have, there is no telling where the next one starts.
      this.needed = length < PRELUDE + CHECKSUM ? Number.POSITIVE_INFINITY : length;
      if (this.unfinished.length < this.needed) break;
      const event = eventOf(this.unfinished.slice(0, length));
      this.unfinished = this.unfinished.slice(length);
      this.needed = PRELUDE;
      this.listener.event(parseEvent(event));
    }
    return chunk;
  }

  end(): undefined {}
}

/** A whole stream of these named events. */
export function awsEventStream(events: readonly (readonly [name: string, payload: object])[]) {
  const frames = events.map(([name, payload]) => {
    const fields = { ":event-type": name, ":content-type": "application/json", ":message-type": "event" };
    const char = String.fromCharCode;
    const headers = Object.entries(fields)
      .map(([key, value]) => char(key.length) + key + char(STRING_HEADER, 0, value.length) + value)
      .join("");
    const body = Buffer.from(JSON.stringify(payload));
    const frame = Buffer.concat([Buffer.alloc(PRELUDE), bytesOf(headers), body, Buffer.alloc(CHECKSUM)]);
    frame.writeUInt32BE(frame.length, 0);
    frame.writeUInt32BE(headers.length, 4);
    frame.writeUInt32BE(crc32(frame.subarray(0, 8)), 8);
    frame.writeUInt32BE(crc32(frame.subarray(0, -CHECKSUM)), frame.length - CHECKSUM);
    return frame;
  });
  return { contentType: AWS_EVENT_STREAM, body: Buffer.concat(frames) };
}
