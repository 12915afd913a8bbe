import type { Command } from "commander";

/** What each command does. Its file in this folder exports `define(command)`. */
const COMMANDS = {
  serve: "Receive spans, store runs, alert, and pass the spans on.",
  report: "Print what runs cost: median, tail and their ratio.",
  reprice: "Price stored runs again, after a price was added or corrected.",
  copy: "Copy the runs of a data folder into Postgres.",
  exec: "Run a command, and every process that it starts, under one budget.",
  limits: "Show how much of each limit is spent and left, or top one up.",
  runs: "List the runs that are open or paused.",
  stop: "End a run, or all the runs of a class, tenant or user.",
  resume: "Let new runs start again after a stop.",
  grant: "Raise the usd ceiling of an open or paused run.",
  gate: "Budget each run of a server in any language, through its base URLs.",
  check: "Validate a policy, and show what applies to a task class.",
  suggest: "Write a policy whose ceilings spare a chosen share of successful runs.",
  replay: "Show what a policy would have done to recorded runs.",
  record: "Run a command, such as a test suite, and write its spans to a file.",
  compare: "Compare two releases or designs by success and cost.",
};

/** Lists every command, but loads only those that are wanted, which keeps start-up short. */
export async function addCommands(program: Command, isWanted: (name: string) => boolean): Promise<void> {
  for (const [name, description] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(description);
    if (!isWanted(name)) continue;
    const { define }: { define(command: Command): void } = await import(`./${name}.js`);
    define(command);
  }
}
