export { allocate } from "./allocate.ts";
export * from "./lease-format.ts";
