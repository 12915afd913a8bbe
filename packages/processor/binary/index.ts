export { HashChains } from "./hash-chains.ts";
export {
  hashOfSpanId,
  hexOf,
  hexWord,
  isHexAt,
  NO_SPAN,
  putHex,
  putSpanId,
  type SpanId,
  spanIdAt,
  spanIdOfHexAt,
  toSpanId,
} from "./ids.ts";
export { viewOf } from "./view-of.ts";
export { Writer } from "./writer.ts";
