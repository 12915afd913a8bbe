import { readFileSync } from "node:fs";
import { Option } from "commander";
import { loadPolicy, POLICY_VARIABLE, type Policy } from "../core/index.ts";

export const configOption = (): Option =>
  new Option(
    "--config <file>",
    "the policy (default: $RUNLEDGER_CONFIG, else the text in $RUNLEDGER_POLICY, else runledger.yaml)",
  );

/** The policy in the file that an option names, else the one that an agent here would load. */
export const readPolicy = (path: string | undefined): Policy =>
  loadPolicy({ path, env: process.env, read: (file) => readFileSync(file, "utf8") });

/** A policy as its author wrote it, and its file if it came from one. */
export function asWritten({ source: { file } }: Policy): { text: string; file?: string } {
  if (file === POLICY_VARIABLE) return { text: process.env[POLICY_VARIABLE] ?? "" };
  return file ? { text: readFileSync(file, "utf8"), file } : { text: "" };
}
