import type { Command } from "commander";
import {
  type Advice,
  counted,
  explainClass,
  explainShared,
  type Policy,
  printable,
  reviewPolicy,
  type Setting,
} from "../../core/index.ts";
import { configOption, readPolicy } from "../read-policy.ts";

interface Options {
  config?: string;
  class?: string;
  json?: boolean;
  strict?: boolean;
}

interface Report {
  file: string;
  /** `null` stands for the defaults. */
  classes: { taskClass: string | null; settings: Setting[] }[];
  shared: Setting[];
  advice: Advice[];
}

export function define(command: Command): void {
  command
    .argument("[file]", "the same as --config")
    .addOption(configOption())
    .option("--class <name>", "show every value that applies to this task class")
    .option("--json", "print JSON")
    .option("--strict", "exit with 1 if there are warnings")
    .action((named: string | undefined, options: Options) => {
      const path = named ?? options.config;
      const policy = readPolicy(path);
      const report = check(policy, options.class);
      const text = options.json
        ? JSON.stringify(report, null, 2)
        : format(report, options.class !== undefined);
      process.stdout.write(`${text}\n`);
      if (options.strict && report.advice.length > 0) process.exitCode = 1;
    });
}

function check(policy: Policy, asked: string | undefined): Report {
  const { file } = policy.source;
  if (!file)
    throw new Error("there is no runledger.yaml in this folder. Name a file, or set RUNLEDGER_CONFIG");
  const names = policy.classNames;
  if (asked !== undefined && !names.includes(asked)) {
    const known = names.length > 0 ? `Its classes are ${names.join(", ")}` : "It has no classes";
    throw new Error(printable(`${file} has no class ${asked}, so such a run gets the defaults. ${known}`));
  }
  const classes = asked === undefined ? [undefined, ...names] : [asked];
  return {
    file,
    classes: classes.map((name) => ({ taskClass: name ?? null, settings: explainClass(policy, name) })),
    shared: explainShared(policy),
    advice: reviewPolicy(policy, classes, Date.now()),
  };
}

function section(title: string, settings: Setting[], file: string): string[] {
  if (settings.length === 0) return [];
  const width = (column: "key" | "value") =>
    settings.reduce((most, row) => Math.max(most, Math.min(row[column].length, 40)), 0);
  const [keys, values] = [width("key"), width("value")];
  const rows = settings.map(({ key, value, origin, line }) => {
    const from =
      line === undefined ? origin : origin === "policy" ? `${file}:${line}` : `${file}:${line} (${origin})`;
    return `  ${key.padEnd(keys)}  ${value.padEnd(values)}  ${from}`;
  });
  return [title, ...rows, ""];
}

/** Unless one class was asked for, a class shows its ceilings and what it sets itself. */
function format({ file, classes, shared, advice }: Report, inFull: boolean): string {
  const inherited = new Set(classes[0]?.settings.map(({ key, line }) => `${line} ${key}`));
  const lines = classes.flatMap(({ taskClass, settings }) => {
    const shown = settings.filter(({ key, origin, line }) => {
      if (inFull || key.startsWith("ceilings.")) return true;
      return taskClass === null
        ? origin !== "built-in"
        : origin === "class" || !inherited.has(`${line} ${key}`);
    });
    return section(taskClass === null ? "Defaults" : `Class ${taskClass}`, shown, file);
  });
  const warnings = advice.map(({ message, classes }) => {
    const names = classes.map((name) => name ?? "defaults").join(", ");
    return `Warning${names && ` (${names})`}: ${message}`;
  });
  const hint = inFull || classes.length === 1 ? "" : " Add --class NAME to see all that applies to a class.";
  const verdict = `${file} is valid${advice.length > 0 ? `, with ${counted(advice.length, "warning")}` : ""}.${hint}`;
  return [...lines, ...section("Across classes", shared, file), ...warnings, verdict]
    .map(printable)
    .join("\n");
}
