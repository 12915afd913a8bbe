import { constants } from "node:os";
import { say } from "./as-text.ts";

/** As shells have them. */
const START_FAILURES: Record<string, [code: number, cause: string]> = {
  ENOENT: [127, "there is no such program. For a shell command line, use: -- sh -c '...'"],
  EACCES: [126, "it is not executable"],
};

/** Says why a program could not be started, and sets the exit code. Throws any other error again. */
export function failToStart(program: string, error: unknown): void {
  const [code, cause] = START_FAILURES[(error as NodeJS.ErrnoException).code ?? ""] ?? [];
  if (code === undefined) throw error;
  say(`cannot start ${program}: ${cause}`);
  process.exitCode = code;
}

export const codeOfSignal = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

/** A shell stops its own script only if the command died of the interrupt. */
export function passOnInterrupt(signal: NodeJS.Signals | null): void {
  if (signal === "SIGINT" || signal === "SIGTERM") process.kill(process.pid, signal);
}
