export { familyPriceNotice } from "./advice.ts";
export * from "./model-price.ts";
export { createPriceBook } from "./price-book.ts";
