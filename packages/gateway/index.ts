export { ProcessTree } from "./exec/process-tree.ts";
export { type CommandResult, runCommand } from "./exec/run-command.ts";
export type { Summary } from "./run/summary.ts";
export { serveGate } from "./service/serve-gate.ts";
