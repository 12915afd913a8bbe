export { type CommandResult, runCommand } from "./exec/run-command.ts";
export type { Summary } from "./exec/summary.ts";
