#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command } from "commander";

/** Each file in `commands` exports `define(command)`. Only the one that is asked for is loaded. */
const COMMANDS = {
  serve: "receive spans, keep cost distributions, alert, and pass the spans on",
  report: "print cost per task class from the store or from trace files",
  reprice: "price stored runs again, after a price was added or corrected",
  copy: "copy the runs of a data folder into Postgres",
  exec: "run a command, in any language, as one run under one budget",
  limits: "show how much of each limit is spent and left, or top one up",
  runs: "list the runs that are open or paused",
  stop: "end a run, or all the runs of a class or tenant",
  resume: "let new runs start again after a stop",
  grant: "give a paused run more money",
  gate: "budget each run of a server in any language, through its base URLs",
  check: "validate a policy and show what applies to a task class",
  suggest: "write a policy from recorded runs",
  replay: "show what a policy would have done to recorded runs",
  record: "run a command, such as a test suite, and write its spans to a file",
  compare: "compare two agent designs or releases",
};

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));

const program = new Command("runledger")
  .description("Budgets whole LLM agent runs.")
  .version(version)
  .enablePositionalOptions()
  .showHelpAfterError("(add --help for usage)")
  .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2));

for (const [name, summary] of Object.entries(COMMANDS)) {
  const command = program.command(name).summary(summary);
  if (!process.argv.slice(2, 4).includes(name)) continue;
  const { define }: { define(command: Command): void } = await import(`./commands/${name}.js`);
  define(command);
}

try {
  await program.parseAsync();
} catch (error) {
  process.stderr.write(`runledger: ${error instanceof Error ? error.message : error}\n`);
  process.exitCode = 2;
}
