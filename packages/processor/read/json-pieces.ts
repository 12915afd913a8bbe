import { MalformedBatchError } from "./batch.ts";
import { describeByte } from "./json-cursor.ts";
import { type JsonPiece, PartialPiece } from "./pieces.ts";

const NEWLINE = 0x0a;
const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** The lists whose items are cut out one by one, so that a document of any size can be read. */
const LIST_OF_TRACES =
  /^\{\s*(?:"(?:trace|result)"\s*:\s*\{\s*)?"(resourceSpans|resource_spans|batches|data)"\s*:\s*\[$/;

/**
 * Cuts a stream of JSON documents, on one line each or many, into pieces. The items of a document's list of
 * traces come first, one at a time, and then the document with that list empty. It only pairs brackets and
 * quotes; parsing the pieces finds any other fault.
 */
export class JsonPieces {
  line = 1;
  /** Where the current chunk is to be read on from. */
  #at = 0;
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** The depth inside the list whose items are being cut out; 0 outside one. */
  #listDepth = 0;
  #list: string | undefined;
  readonly #document = new PartialPiece();
  readonly #item = new PartialPiece();

  *push(chunk: Buffer): Generator<JsonPiece> {
    this.#at = this.#passString(chunk, 0);
    for (let piece = this.#next(chunk); piece; piece = this.#next(chunk)) yield piece;
    this.#document.carryOver(chunk);
    this.#item.carryOver(chunk);
  }

  /** Reads on to the end of a piece or of the chunk. The loop would be much slower inside the generator. */
  #next(chunk: Buffer): JsonPiece | undefined {
    const document = this.#document;
    const item = this.#item;
    for (let at = this.#at; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (byte <= 0x20) {
        if (byte === NEWLINE) this.line++;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (this.#depth === 0) document.begin(at, this.line);
        else if (this.#depth === this.#listDepth) item.begin(at, this.line);
        this.#depth++;
        if (byte === OPEN_ARRAY && this.#listDepth === 0 && this.#depth <= 3 && this.#opensList(chunk, at)) {
          document.pause(chunk, at + 1);
          this.#listDepth = this.#depth;
        }
      } else if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && this.#depth > 0) {
        if (this.#depth-- === this.#listDepth) {
          document.resume(at);
          this.#listDepth = 0;
        }
        this.#at = at + 1;
        if (this.#depth === 0) return document.take(chunk, at + 1);
        if (this.#depth === this.#listDepth) return { ...item.take(chunk, at + 1), list: this.#list };
      } else if (this.#depth === this.#listDepth) {
        if (byte !== COMMA)
          throw new MalformedBatchError(
            `Not valid trace JSON: an object was expected, not ${describeByte(byte)}.`,
          );
      } else if (byte === QUOTE) {
        this.#inString = true;
        at = this.#passString(chunk, at + 1) - 1;
      }
    }
    return undefined;
  }

  end(): void {
    if (this.#depth === 0) return;
    this.line = this.#item.active ? this.#item.line : this.#document.line;
    throw new MalformedBatchError(
      "The JSON that starts here is never closed. The file may have been cut short.",
    );
  }

  /** Returns where the string that is open, if any, has ended. */
  #passString(chunk: Buffer, from: number): number {
    let at = from;
    let escaped = this.#escaped;
    for (let open = this.#inString; open && at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (escaped) escaped = false;
      else if (byte > QUOTE && byte !== BACKSLASH) continue;
      else if (byte === BACKSLASH) escaped = true;
      else if (byte === QUOTE) open = this.#inString = false;
      else if (byte === NEWLINE)
        throw new MalformedBatchError("Not valid trace JSON: the line ends inside a string.");
    }
    this.#escaped = escaped;
    return at;
  }

  #opensList(chunk: Buffer, at: number): boolean {
    this.#list = LIST_OF_TRACES.exec(this.#document.head(chunk, at + 1))?.[1];
    return this.#depth === 1 || this.#list !== undefined;
  }
}
