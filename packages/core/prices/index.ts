export { familyPriceNotice } from "./advice.ts";
export type * from "./model-price.ts";
export { createPriceBook } from "./price-book.ts";
