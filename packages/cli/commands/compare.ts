import { existsSync } from "node:fs";
import type { Command } from "commander";
import { printable } from "../../core/index.ts";
import { commonestValues, compareRuns, countRuns, readSide, USUAL_STANDARD } from "../../processor/index.ts";
import {
  addRunOptions,
  defaultDataDir,
  type RunSourceOptions,
  shareOption,
  storeUrlOf,
} from "../run-options.ts";
import { type RunSource, withRuns } from "../run-source.ts";
import { print, printJson, tracked } from "../terminal/index.ts";
import { compareJson, compareText } from "../tune/compare-output.ts";

interface Options extends RunSourceOptions {
  confidence?: number;
  tolerance?: number;
  json?: boolean;
}

type Side = RunSource & { size: number };

const HELP = `
Examples:
  runledger compare main.jsonl branch.jsonl     two trace files, folders of them, or data folders
  runledger compare 1.4.0 1.5.0 --data DIR      two service versions in one store
  runledger compare 1.4.0 1.5.0 traces/         the same, in trace files

A regression is a clear fall in success, or a clear rise in cost with no clear rise in success, overall
or in one task class. Success comes from run.set({ success }).
Runs with the same task id, from withRun({ taskId }) or exec --task-id, are paired, which shows far
smaller changes.
Exit code: 0; 1 on a regression or with too few runs; 2 for bad usage or input.`;

export function define(command: Command): void {
  addRunOptions(command)
    .argument("<a>", "the baseline: a trace file, a folder, or a service version")
    .argument("<b>", "the candidate, likewise")
    .argument("[files...]", "trace files that hold both service versions")
    .option("--confidence <share>", "the level of the intervals (default: 99%)", shareOption)
    .option("--tolerance <share>", "a change in cost under this is none (default: 5%)", shareOption)
    .option("--json", "print JSON")
    .addHelpText("after", HELP)
    .action(run);
}

async function run(a: string, b: string, files: string[], options: Options): Promise<void> {
  const { confidence = USUAL_STANDARD.confidence, tolerance = USUAL_STANDARD.tolerance } = options;
  if (confidence < 0.5 || confidence === 1)
    throw new Error("--confidence must be at least 50% and under 100%.");

  const compare = async (ofA: Side, ofB: Side) => {
    const read = ({ runs, filter, size }: Side, name: string) =>
      readSide(tracked(`Reading ${name}`, runs.summaries(filter), size));
    const comparison = compareRuns(
      { a: await read(ofA, "A"), b: await read(ofB, "B") },
      { confidence, tolerance },
    );
    const heading = { a, b, confidence };
    if (comparison.regression || comparison.overall.verdict === "too few runs") process.exitCode = 1;
    await (options.json
      ? printJson(compareJson(comparison, heading))
      : print(compareText(comparison, heading)));
  };

  const isPath = (name: string) => name === "-" || existsSync(name);
  const areVersions =
    files.length > 0 ||
    (options.data ?? options.store) !== undefined ||
    (!isPath(a) && !isPath(b) && (existsSync(defaultDataDir()) || storeUrlOf(undefined) !== undefined));
  if (areVersions) {
    return withRuns(files, options, async (source) =>
      compare(await ofVersion(source, a), await ofVersion(source, b)),
    );
  }
  return withRuns([a], options, (first) => withRuns([b], options, (second) => compare(first, second)));
}

async function ofVersion(source: RunSource, serviceVersion: string): Promise<Side> {
  const filter = { ...source.filter, serviceVersion };
  const passes = (source.filter.serviceVersion ?? serviceVersion) === serviceVersion;
  const size = passes ? await countRuns(source.runs, filter) : 0;
  if (size > 0) return { ...source, filter, size };
  const commonest = await commonestValues(source.runs, source.filter, { label: "serviceVersion", limit: 10 });
  const versions = commonest.flatMap(({ value }) => value || []);
  const hint =
    versions.length > 0
      ? `The commonest versions: ${versions.join(", ")}`
      : "No run has a version. Give the agent one with OTEL_RESOURCE_ATTRIBUTES=service.version=1.4.0";
  throw new Error(printable(`No runs have the service version ${serviceVersion}. ${hint}`));
}
