export * from "./commands.ts";
export { grantFor } from "./grant.ts";
export * from "./open-parts.ts";
