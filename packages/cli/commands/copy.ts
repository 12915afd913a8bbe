import type { Command } from "commander";
import { counted } from "../../core/index.ts";
import { journalOf, openPostgres, readStore } from "../../processor/index.ts";
import { stillOpen } from "../report/as-text.ts";
import {
  dataOption,
  defaultDataDir,
  type RunSourceOptions,
  storeOption,
  storeUrlOf,
} from "../run-options.ts";
import { print, progress } from "../terminal/index.ts";

const HELP = `
Example:
  runledger copy --data /var/lib/runledger --store postgres://runledger@db/runledger

The folder is only read. Copying it again adds what is new and doubles nothing, so a copy that was cut off can be
repeated. \`runledger serve --store\` copies its own folder by itself.
Exit code: 0; 2 for bad usage or input, or when the store cannot be reached.`;

export function define(command: Command): void {
  command.addOption(dataOption()).addOption(storeOption()).addHelpText("after", HELP).action(run);
}

async function run({ data = [defaultDataDir()], store }: RunSourceOptions): Promise<void> {
  const url = storeUrlOf(store);
  if (url === undefined)
    throw new Error("Name the database with --store postgres://..., or in RUNLEDGER_STORE.");
  for (const folder of data) await copy(folder, url);
}

async function copy(folder: string, url: string): Promise<void> {
  const own = readStore(folder);
  const store = await openPostgres(url);
  const bar = progress("Copying", own.added);
  try {
    const journal = journalOf(own);
    const changesAfter: typeof journal.changesAfter = (bookmark) => {
      bar.update(bookmark?.run ?? 0);
      return journal.changesAfter(bookmark);
    };
    await store.publish({ journal: { ...journal, changesAfter }, openRuns: () => [], openRunsOf: () => [] });
    bar.done();
    await print(`The store now has the ${counted(own.select().size, "run")} of ${folder}.\n`);
    if (own.openRuns > 0) await print(`${stillOpen(own.openRuns)}\n`);
  } finally {
    await store.close();
    own.close();
  }
}
