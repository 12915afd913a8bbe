import { isHexAt, viewOf } from "../binary/index.ts";
import { MalformedBatchError } from "./batch.ts";

const QUOTE = 0x22;
const COMMA = 0x2c;
const POINT = 0x2e;
const COLON = 0x3a;
export const BACKSLASH = 0x5c;
export const OBJECT = 0x7b;
export const ARRAY = 0x5b;
export const STRING = QUOTE;
/** A closing bracket is two on from its opening one. */
const TO_CLOSE = 2;

const MAX_DEPTH = 1000;

/** The byte that each escape of one letter stands for; 0 for none. */
export const ESCAPED = new Uint8Array(256);
for (const letter of '"\\/bfnrt') ESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

const SCALAR = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;

/** The input is not JSON, or not of the right shape, at this byte. */
export class JsonError extends MalformedBatchError {
  readonly reason: string;
  readonly position: number;

  constructor(reason: string, position: number) {
    super(`Not valid trace JSON: ${reason}, at byte ${position}.`);
    this.reason = reason;
    this.position = position;
  }
}

/**
 * Walks JSON in its UTF-8 bytes, checking all of it and building only what is asked for. Most of a batch is
 * keys and prompts, on which `JSON.parse` would spend more than the rest of the processor.
 */
export class JsonCursor {
  readonly bytes: Buffer;
  readonly view: DataView;
  pos = 0;
  /** The last string or scalar that was passed: where its text lies, and whether that has escapes. */
  start = 0;
  end = 0;
  escaped = false;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }

  /** The next byte that is not spacing; -1 at the end. */
  peek(): number {
    const { bytes } = this;
    for (; this.pos < bytes.length; this.pos++) {
      const byte = bytes[this.pos] as number;
      if (byte > 0x20 || !(byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09)) return byte;
    }
    return -1;
  }

  /** Enters an object or a list, and says whether it has an item. As in protobuf's JSON, null is empty. */
  enter(bracket: number, field: string): boolean {
    if (this.peek() !== bracket) {
      const at = this.pos;
      if (this.value() === null) return false;
      throw new JsonError(`"${field}" must be ${bracket === ARRAY ? "a list" : "an object"}`, at);
    }
    this.pos++;
    if (this.peek() !== bracket + TO_CLOSE) return true;
    this.pos++;
    return false;
  }

  /** After an item: whether another follows. If not, leaves the object or list. */
  more(bracket: number): boolean {
    const byte = this.peek();
    if (byte !== COMMA && byte !== bracket + TO_CLOSE) throw this.unexpected("a comma or a closing bracket");
    this.pos++;
    return byte === COMMA;
  }

  /** Passes a member's name and its colon. */
  passKey(): void {
    if (this.peek() !== QUOTE) throw this.unexpected("a quoted name");
    this.passString();
    if (this.peek() !== COLON) throw this.unexpected("a colon");
    this.pos++;
  }

  /** The cursor is on the opening quote. */
  passString(): void {
    const { bytes, view } = this;
    const lastWord = bytes.length - 4;
    let at = this.pos + 1;
    this.start = at;
    this.escaped = false;
    for (;;) {
      for (; at <= lastWord; at += 4) {
        const special = specialBytes(view.getInt32(at, true));
        if (special === 0) continue;
        at += (31 - Math.clz32(special & -special)) >> 3;
        break;
      }
      const byte = bytes[at] ?? 0;
      if (byte === QUOTE) break;
      if (byte < 0x20) throw new JsonError("a string is not closed", at);
      at += byte === BACKSLASH ? this.#escapeLength(at) : 1;
    }
    this.end = at;
    this.pos = at + 1;
  }

  /** Passes a number, `true`, `false` or `null`. */
  passScalar(): void {
    const { bytes } = this;
    const start = this.pos;
    let at = bytes[start] === 0x30 ? start + 1 : endOfDigits(bytes, start);
    if (at > start && bytes[at] === POINT && isDigit(bytes[at + 1])) at = endOfDigits(bytes, at + 1);
    // Nearly all are plain numbers, which have ended here.
    if (at === start || !endsScalar(bytes[at])) {
      while (!endsScalar(bytes[at])) at++;
      if (!SCALAR.test(bytes.toString("latin1", start, at))) throw this.unexpected("a value");
    }
    this.start = start;
    this.end = this.pos = at;
    this.escaped = false;
  }

  /** Passes any value, without recursion. */
  pass(): void {
    let open: number[] | undefined;
    for (;;) {
      const byte = this.peek();
      if (byte === QUOTE) this.passString();
      else if (byte !== OBJECT && byte !== ARRAY) this.passScalar();
      else if (this.enter(byte, "")) {
        open ??= [];
        if (open.push(byte) > MAX_DEPTH)
          throw new JsonError(`it nests more than ${MAX_DEPTH} deep`, this.pos);
        if (byte === OBJECT) this.passKey();
        continue;
      }
      while (open?.length && !this.more(open.at(-1) as number)) open.pop();
      if (!open?.length) return;
      if (open.at(-1) === OBJECT) this.passKey();
    }
  }

  value(): unknown {
    const start = this.pos;
    this.pass();
    return JSON.parse(this.bytes.toString("utf8", start, this.pos));
  }

  finish(): void {
    if (this.peek() !== -1) throw this.unexpected("the end");
  }

  unexpected(wanted: string): JsonError {
    return new JsonError(`${wanted} was expected, not ${describeByte(this.bytes[this.pos])}`, this.pos);
  }

  #escapeLength(at: number): number {
    this.escaped = true;
    if (ESCAPED[this.bytes[at + 1] ?? 0] !== 0) return 2;
    if (this.bytes[at + 1] === 0x75 && isHexAt(this.bytes, at + 2, at + 6)) return 6;
    throw new JsonError("a string has an unknown escape", at);
  }
}

const isDigit = (byte = 0): boolean => byte >= 0x30 && byte <= 0x39;

const endsScalar = (byte = 0): boolean =>
  byte <= 0x20 || byte === COMMA || byte === OBJECT + TO_CLOSE || byte === ARRAY + TO_CLOSE;

function endOfDigits(bytes: Buffer, start: number): number {
  let at = start;
  while (isDigit(bytes[at])) at++;
  return at;
}

/** Of four bytes, the top bit of the first that is a quote, a backslash or a control byte, if any is. */
function specialBytes(word: number): number {
  const quotes = word ^ 0x22222222;
  const slashes = word ^ 0x5c5c5c5c;
  const found =
    ((quotes - 0x01010101) & ~quotes) | ((slashes - 0x01010101) & ~slashes) | ((word - 0x20202020) & ~word);
  return found & 0x80808080;
}

/** One character is enough to find the fault, and too little to give a prompt away. */
export function describeByte(byte: number | undefined): string {
  if (byte === undefined) return "the end";
  return byte > 0x20 && byte < 0x7f ? `"${String.fromCharCode(byte)}"` : `the byte 0x${byte.toString(16)}`;
}
