import { MalformedBatchError } from "./batch.ts";

const MAX_HEAD_BYTES = 256;

/** A JSON value that can be parsed by itself, and the line on which it starts. */
export interface JsonPiece {
  bytes: Buffer;
  line: number;
  /** The name of the list that it is an item of, if any. */
  list?: string | undefined;
}

/** A single trace, resource or request past this size is refused: V8 cannot hold much more as one string. */
export const MAX_PIECE_BYTES = 400 * 2 ** 20;

export const tooLarge = (): MalformedBatchError =>
  new MalformedBatchError(
    `One trace or resource takes more than ${MAX_PIECE_BYTES / 2 ** 20} MB. Export the spans in smaller batches.`,
  );

/** The bytes of one piece, which may lie in many chunks. */
export class PartialPiece {
  line = 0;
  #parts: Buffer[] = [];
  #size = 0;
  /** Where it goes on in the current chunk; -1 while it does not. */
  #from = -1;

  get active(): boolean {
    return this.#from >= 0;
  }

  begin(at: number, line: number): void {
    this.line = line;
    this.#from = at;
  }

  resume(at: number): void {
    this.#from = at;
  }

  pause(chunk: Buffer, end: number): void {
    this.#parts.push(chunk.subarray(this.#from, end));
    this.#size += end - this.#from;
    this.#from = -1;
    if (this.#size > MAX_PIECE_BYTES) throw tooLarge();
  }

  carryOver(chunk: Buffer): void {
    if (!this.active) return;
    this.pause(chunk, chunk.length);
    this.resume(0);
  }

  /** Its text so far, if that is short. */
  head(chunk: Buffer, end: number): string {
    if (this.#size + end - this.#from > MAX_HEAD_BYTES) return "";
    return Buffer.concat([...this.#parts, chunk.subarray(this.#from, end)]).toString();
  }

  take(chunk: Buffer, end: number): JsonPiece {
    this.pause(chunk, end);
    this.#size = 0;
    const parts = this.#parts.splice(0);
    return { bytes: parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts), line: this.line };
  }
}
