/** Text as it is compared: quoting may indent it, put `>` before its lines, or escape it as JSON. */
export const plain = (text: string): string =>
  text
    .toLowerCase()
    .replace(/\\+([nrt])?/g, (_, space) => (space ? " " : ""))
    .replace(/[\s>]{2,}|[^\S ]|>/g, " ")
    .trim();

const BASE = 0x01000193;

/** Visits every stretch of `width` characters with a hash of it, in time that does not depend on the width. */
export function eachStretch(text: string, width: number, visit: (hash: number, start: number) => void): void {
  let hash = 0;
  let weightOfFirst = 1;
  for (let at = 0; at < text.length; at++) {
    hash = (Math.imul(hash, BASE) + text.charCodeAt(at)) | 0;
    if (at < width) weightOfFirst = Math.imul(weightOfFirst, BASE);
    else hash = (hash - Math.imul(text.charCodeAt(at - width), weightOfFirst)) | 0;
    if (at >= width - 1) visit(hash, at - width + 1);
  }
}
