import { Command } from "commander";
import { addCommands } from "../../dist/cli/commands/index.js";
import { configOption } from "../../dist/cli/read-policy.js";
import { addRunOptions } from "../../dist/cli/run-options.js";
import { code, prose, table } from "./markdown.mjs";

const sentence = (text) => prose(text[0].toUpperCase() + text.slice(1));
const isAmong = (options, option) => options.some((other) => `${other}` === `${option}`);

/** The options but `--config`, which the page describes once. */
function optionsOf(command) {
  const help = command.createHelp();
  return command.options
    .filter(({ flags }) => flags !== configOption().flags)
    .map((option) => [code(option.flags), sentence(help.optionDescription(option))]);
}

const CHOOSING_RUNS = optionsOf(addRunOptions(new Command()));

function sectionOf(command) {
  const help = command.createHelp();
  const isSubcommand = command.parent.parent !== null;
  const choosesRuns = CHOOSING_RUNS.every((option) => isAmong(optionsOf(command), option));
  const describedElsewhere = choosesRuns ? CHOOSING_RUNS : optionsOf(command.parent);
  const rows = [
    ...help.visibleArguments(command).map((each) => [code(each.name()), sentence(each.description)]),
    ...optionsOf(command).filter((option) => !isAmong(describedElsewhere, option)),
  ];
  return [
    isSubcommand ? `### ${command.parent.name()} ${command.name()}` : `## ${command.name()}`,
    code(help.commandUsage(command)),
    prose(command.description()) +
      (choosesRuns ? " It also takes [the filters](#options-that-choose-runs)." : "") +
      (isSubcommand ? " It also takes the options above." : ""),
    rows.length > 0 && table(["Option", "Meaning"], rows),
    ...command.commands.flatMap(sectionOf),
  ].filter(Boolean);
}

export async function commandsPage() {
  const program = new Command("runledger").enablePositionalOptions().helpOption(false);
  await addCommands(program, () => true);
  return `${[
    "# Commands",
    "<!-- Written by `npm run docs` from packages/cli/commands. -->",
    "Run each as `npx runledger COMMAND`. With `--help` it also prints examples and exit codes. All but `copy` and `record` take " +
      "`--config FILE` for [the policy](policy.md).",
    ...program.commands.flatMap(sectionOf),
    "## Options that choose runs",
    table(["Option", "Meaning"], CHOOSING_RUNS),
  ].join("\n\n")}\n`;
}
