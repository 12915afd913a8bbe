import { type Command, Option } from "commander";
import { formatCount, printable, readCount, readFactor, readMoney } from "../../core/index.ts";
import {
  asCsv,
  commonestValues,
  countRuns,
  DIMENSION_NAMES,
  type Dimension,
  holdsStore,
  type Runs,
  readDimensions,
  reportOf,
} from "../../processor/index.ts";
import { asJson } from "../report/as-json.ts";
import { asText, deletedBefore, stillOpen } from "../report/as-text.ts";
import { type Bounds, failures } from "../report/checks.ts";
import { addRunSourceOptions, type RunSourceOptions } from "../run-options.ts";
import { type RunSource, withSource } from "../run-source.ts";
import { optionParser, print, printJson } from "../terminal/index.ts";

interface Options extends RunSourceOptions, Bounds {
  by?: Dimension[];
  limit?: number;
  json?: boolean;
  csv?: boolean;
  runs: boolean;
}

const TABLE_ROWS = 100;

const HELP = `
Examples:
  runledger report --since 24h                  the store's task classes over the last day
  runledger report traces.jsonl --json          classes and runs from a file
  runledger report --since 2027-01 --until 2027-02 --by tenant,model --csv
  runledger report evals/ --max-ratio 10        fail a build on a heavy tail

Percentiles are exact, by nearest rank; from Postgres, those of over 20,000 runs are within 1%.
Exit code: 0; 1 when a --max check fails; 2 for bad usage or input.`;

export function define(command: Command): void {
  const dimensions = optionParser(readDimensions);
  addRunSourceOptions(command)
    .option(
      "--by <list>",
      `group by one or more of: ${DIMENSION_NAMES} (default: class)`,
      (list: string, earlier: Dimension[] = []) => [...new Set([...earlier, ...dimensions(list)])],
    )
    .option(
      "--limit <rows>",
      `at most this many groups (default: ${TABLE_ROWS} in a table, else all)`,
      optionParser(readCount),
    )
    .option("--json", "print the classes, any other groups and every run as JSON")
    .option("--no-runs", "leave the runs out of the JSON")
    .addOption(new Option("--csv", "print the groups as CSV").conflicts("json"))
    .option(
      "--max-ratio <factor>",
      "exit 1 if a group's p99 is over this many times its median",
      optionParser(readFactor),
    )
    .option("--max-p99 <usd>", "exit 1 if a group's p99 cost is over this", optionParser(readMoney))
    .option(
      "--max-total <usd>",
      "exit 1 if all the runs together cost more than this",
      optionParser(readMoney),
    )
    .addHelpText("after", HELP)
    .action((files: string[], options: Options) =>
      withSource(files, options, (source) => run(source, files, options)),
    );
}

async function run({ runs, filter, policy }: RunSource, files: string[], options: Options): Promise<void> {
  const { by = ["taskClass"], json = false, csv, limit = json || csv ? Infinity : TABLE_ROWS } = options;
  const report = await reportOf(runs, filter, { by, limit, spreads: json });
  const openRuns = await runs.countOpen();
  if (json) await printJson(await asJson(report, { runs: options.runs, openRuns }));
  else if (csv) await print(asCsv(report));
  else if (report.runs > 0)
    await print(await asText(report, policy, process.stdout.isTTY ? process.stdout.columns : undefined));
  const notes = json || csv ? process.stderr : process.stdout;
  if (report.runs === 0) notes.write(`${await whyEmpty(runs, files)}\n`);
  if (report.keptFrom !== undefined) notes.write(`${deletedBefore(report.keptFrom)}\n`);
  if (openRuns > 0) notes.write(`${stillOpen(openRuns)}\n`);

  for (const failure of await failures(report, options)) {
    process.stderr.write(`${failure}\n`);
    process.exitCode = 1;
  }
}

async function whyEmpty(runs: Runs, files: string[]): Promise<string> {
  const all = await countRuns(runs, {});
  if (all > 0) {
    const commonest = await commonestValues(runs, {}, { label: "taskClass", limit: 5 });
    const classes = commonest.map(({ value }) => printable(value));
    return `No runs pass the filters, out of ${formatCount(all)}. The commonest task classes: ${classes.join(", ")}.`;
  }
  if (runs.keptFrom !== undefined) return "No runs are kept.";
  return files.length > 0 && !files.some(holdsStore)
    ? "No runs: the input has no spans of model or tool calls."
    : "No runs yet. A run is stored when its last span reaches `runledger serve`.";
}
