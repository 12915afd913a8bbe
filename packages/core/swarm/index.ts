export { allocate } from "./allocate.ts";
export * from "./lease-format.ts";
export * from "./receipt-format.ts";
