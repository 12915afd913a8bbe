import { execFileSync } from "node:child_process";
import { Command } from "commander";
import { code, prose, table } from "./markdown.mjs";

/** The options that both of these have, word for word, are those that choose runs. They are described once. */
const READ_RUNS = ["report", "reprice"];

const sentence = (text) => prose(text[0].toUpperCase() + text.slice(1));

async function loadCommands() {
  const help = execFileSync(process.execPath, ["dist/cli/index.js", "--help"], { encoding: "utf8" });
  const program = new Command("runledger").enablePositionalOptions().helpOption(false);
  for (const [, name] of help.matchAll(/^ {2}(?!help)([a-z-]+) {2,}\w/gm)) {
    const { define } = await import(`../../dist/cli/commands/${name}.js`);
    define(program.command(name));
  }
  return program.commands.flatMap((command) => [command, ...command.commands]);
}

function optionsOf(command) {
  const help = command.createHelp();
  return help
    .visibleOptions(command)
    .map((option) => [code(option.flags), sentence(help.optionDescription(option))]);
}

const isAmong = (options, option) => options.some((other) => `${other}` === `${option}`);

/** What `--help` prints after the options: indented lines are commands to type, and the rest is prose. */
function notesOf(command) {
  let text = "";
  command.configureHelp({ formatHelp: () => "" }).configureOutput({ writeOut: (part) => (text += part) });
  command.outputHelp();
  const example = (line) => line.trim().replace(/ {3,}/, "$&# ");
  return (text.match(/(?:^ .*\n)+|(?:^(?!Examples?:)\S.*\n)+/gm) ?? []).map((block) =>
    block.startsWith(" ")
      ? ["```sh", ...block.trimEnd().split("\n").map(example), "```"].join("\n")
      : prose(block.trim()),
  );
}

const nameOf = (command) =>
  command.parent.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

function sectionOf(command, shared) {
  const help = command.createHelp();
  const options = optionsOf(command);
  const readsRuns = shared.every((option) => isAmong(options, option));
  const rows = [
    ...help.visibleArguments(command).map((each) => [code(each.name()), sentence(each.description)]),
    ...options.filter((option) => !(readsRuns && isAmong(shared, option))),
  ];
  return [
    `## ${nameOf(command)}`,
    `\`\`\`text\n${help.commandUsage(command)}\n\`\`\``,
    prose(command.description()),
    rows.length > 0 && table(["Argument or option", "Meaning"], rows),
    readsRuns && "It also takes [the options that choose runs](#options-that-choose-runs).",
    ...notesOf(command),
  ].filter(Boolean);
}

export async function commandsPage() {
  const commands = await loadCommands();
  const [one, other] = commands.filter((command) => READ_RUNS.includes(nameOf(command))).map(optionsOf);
  const shared = one.filter((option) => isAmong(other, option));
  const links = commands.map(nameOf).map((name) => `[${name}](#${name.replace(" ", "-")})`);
  return `${[
    "# Commands",
    "<!-- Written by `npm run docs` from packages/cli/commands. Edit those, not this page. -->",
    "Run each as `npx runledger COMMAND` in your project. `--help` prints the same text as this page.",
    links.join(" · "),
    ...commands.flatMap((command) => sectionOf(command, shared)),
    "## Options that choose runs",
    table(["Option", "Meaning"], shared),
  ].join("\n\n")}\n`;
}
