import { PbfWriter } from "pbf";

const FIRST_BYTES = 1 << 20;
/** Room that one very large batch needed is not kept. */
const KEPT_BYTES = 1 << 22;

/** A protobuf writer that is used again and again, with shortcuts for what the processor writes most. */
export class Writer extends PbfWriter {
  constructor() {
    super(new Uint8Array(FIRST_BYTES));
  }

  /** Makes room for so many more bytes, to be written through the view that it returns. */
  room(bytes: number): DataView {
    if (this.pos + bytes > this.length) this.realloc(bytes);
    return this.dataView;
  }

  /** As `writeString`. Nearly every text is short and ASCII. */
  text(text: string): void {
    const { buf, pos } = this;
    const { length } = text;
    let bits = length;
    if (length >= 0x80 || pos + length >= buf.length) bits = 0x80;
    else {
      buf[pos] = length;
      for (let i = 0; i < length; i++) {
        const code = text.charCodeAt(i);
        buf[pos + 1 + i] = code;
        bits |= code;
      }
    }
    if (bits < 0x80) this.pos = pos + 1 + length;
    else this.writeString(text);
  }

  /** Empties the writer. The bytes are valid until it is written to again. */
  take(): Buffer {
    const bytes = Buffer.from(this.buf.buffer, 0, this.pos);
    this.pos = 0;
    if (this.length > KEPT_BYTES) Object.assign(this, new Writer());
    return bytes;
  }

  /** Empties the writer into memory of its own, which `Buffer.from` would first fill with zeros. */
  takeCopy(): Buffer {
    return Buffer.concat([this.take()]);
  }
}
