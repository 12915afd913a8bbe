#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command } from "commander";
import { addCommands } from "./commands/index.ts";

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));

const program = new Command("runledger")
  .description("Budgets whole LLM agent runs.")
  .version(version)
  .enablePositionalOptions()
  .showHelpAfterError("(add --help for usage)")
  .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2));

await addCommands(program, (name) => process.argv.slice(2, 4).includes(name));

try {
  await program.parseAsync();
} catch (error) {
  process.stderr.write(`runledger: ${error instanceof Error ? error.message : error}\n`);
  process.exitCode = 2;
}
