import { readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import type { Command } from "commander";
import { counted, parsePolicy, printable } from "../../core/index.ts";
import { commonestValues, loadPolicyWriter, suggestFromSample } from "../../processor/index.ts";
import { asWritten } from "../read-policy.ts";
import { addRunSourceOptions, type RunSourceOptions, shareOption } from "../run-options.ts";
import { type RunSource, withRuns } from "../run-source.ts";
import { notesText, print, printJson, progress } from "../terminal/index.ts";
import { suggestionJson } from "../tune/suggest-output.ts";

interface Options extends RunSourceOptions {
  keep?: number;
  out?: string;
  json?: boolean;
}

/** A policy file stays readable, and well within its size limit. */
const MOST_CLASSES = 200;

const HELP = `
Examples:
  runledger suggest --since 30d --out next.yaml     from the store
  runledger suggest traces/ --keep 99%              from trace files, to standard output

It prints your policy (that of --config, if there is one) with a ceiling for each task class. Comments give
the curve of money saved against successes lost. Success comes from run.set({ success }).
Exit code: 0; 2 for bad usage or input.`;

export function define(command: Command): void {
  addRunSourceOptions(command)
    .option("--keep <share>", "the share of successful runs to keep (default: 95%)", shareOption)
    .option("-o, --out <file>", "write the policy to this file, which may be the one that it started from")
    .option("--json", "print the policy's text and each class's curve as JSON")
    .addHelpText("after", HELP)
    .action((files: string[], options: Options) =>
      withRuns(files, options, (source) => run(source, options)),
    );
}

async function run({ runs, filter, policy }: RunSource, { keep = 0.95, out, json }: Options): Promise<void> {
  if (keep === 0) throw new Error("--keep must be above 0%.");
  const written = asWritten(policy);
  const { isSuggestion, policyText } = await loadPolicyWriter();
  if (out !== undefined) assertReplaceable(out, written.file, isSuggestion);
  const names = await commonestValues(runs, filter, { label: "taskClass", limit: MOST_CLASSES + 1 });
  const classes = names.slice(0, MOST_CLASSES);
  const replaying = progress("Replaying", classes.length);
  const suggestions = [];
  for (const { value: taskClass } of classes) {
    suggestions.push(await suggestFromSample(runs, { ...filter, taskClass }, { policy, keep }));
    replaying.update(suggestions.length);
  }
  replaying.done();
  const set = suggestions.filter(({ chosen }) => chosen).length;
  if (set === 0)
    throw new Error(
      "None of the runs has steps to learn from: their traces were not sampled, or their steps are no longer kept.",
    );

  const text = policyText(written.text, suggestions, keep);
  parsePolicy(text, "the suggested policy");
  if (out !== undefined) writeFileSync(out, text);
  if (json) return printJson({ keep, policy: text, classes: suggestions.map(suggestionJson) });
  if (out === undefined) await print(text);

  const notes = suggestions.flatMap(({ taskClass, notes }) => notes.map((note) => `${taskClass}: ${note}`));
  if (names.length > MOST_CLASSES)
    notes.push(`Only the ${MOST_CLASSES} commonest task classes have a ceiling.`);
  process.stderr.write(notesText(notes));
  if (out === undefined) return;
  await print(
    `${printable(`Wrote ${counted(set, "ceiling")} to ${out}. Next: runledger replay --policy ${out}`)}\n`,
  );
}

/** The result is built on the policy in use, so writing it over any other file would lose that file. */
function assertReplaceable(
  out: string,
  policyFile: string | undefined,
  isSuggestion: (text: string) => boolean,
): void {
  const found = statSync(out, { throwIfNoEntry: false });
  if (!found?.isFile() || found.size === 0) return;
  if (policyFile && realpathSync(policyFile) === realpathSync(out)) return;
  if (isSuggestion(readFileSync(out, "utf8"))) return;
  throw new Error(
    printable(
      `${out} would be lost. To add ceilings to it, give --config ${out} too. Else choose another --out.`,
    ),
  );
}
