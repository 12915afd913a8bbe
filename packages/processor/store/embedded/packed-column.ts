export type Column = Float64Array | Uint32Array | Uint16Array | Uint8Array;

/** Most columns hold small whole numbers, so each takes the narrowest type that is exact. Its last byte is the width. */
export function packColumn(column: Float64Array): Buffer {
  const bits = bitsOf(column);
  const Narrow =
    bits < 0 ? Float64Array : bits > 0xffff ? Uint32Array : bits > 0xff ? Uint16Array : Uint8Array;
  const packed = Buffer.alloc(column.length * Narrow.BYTES_PER_ELEMENT + 1);
  if (bits !== 0) new Narrow(packed.buffer, 0, column.length).set(column);
  packed[packed.length - 1] = Narrow.BYTES_PER_ELEMENT;
  return packed;
}

/** Every bit that is set in any of the numbers; negative unless all are whole and below 2 ** 31. */
function bitsOf(column: Float64Array): number {
  let bits = 0;
  for (let i = 0; i < column.length && bits >= 0; i++) {
    const whole = (column[i] as number) | 0;
    bits |= whole === column[i] ? whole : -1;
  }
  return bits;
}

export function unpackColumn(packed: Buffer): Column {
  const width = packed[packed.length - 1] as number;
  const view = [packed.buffer as ArrayBuffer, packed.byteOffset, (packed.length - 1) / width] as const;
  if (width === 8) return new Float64Array(...view);
  return new (width === 4 ? Uint32Array : width === 2 ? Uint16Array : Uint8Array)(...view);
}

export function rangeOf(column: Float64Array): [least: number, most: number] {
  let least = Infinity;
  let most = -Infinity;
  for (let i = 0; i < column.length; i++) {
    least = Math.min(least, column[i] as number);
    most = Math.max(most, column[i] as number);
  }
  return [least, most];
}
