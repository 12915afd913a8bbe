import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { counted, type Policy } from "../core/index.ts";
import {
  countRuns,
  embeddedStore,
  type Filter,
  holdsStore,
  type Location,
  loadTraceReader,
  missingBefore,
  openToRead,
  type RunReader,
  type Runs,
  type StoredRun,
  temporaryStore,
} from "../processor/index.ts";
import { readPolicy } from "./read-policy.ts";
import { deletedBefore } from "./report/as-text.ts";
import { filterOf, locationOf, type RunSourceOptions } from "./run-options.ts";
import { progress } from "./terminal/index.ts";

const RUNS_PER_TRANSACTION = 1024;
/** A running processor has stored the runs of a batch this long after it acknowledged it. */
const STORED_WITHIN_MS = 1300;

export interface RunSource {
  policy: Policy;
  runs: Runs;
  /** What the options ask for. */
  filter: Filter;
}

/** Works on the runs of trace files or of a store. Files go into a temporary store, so both are asked alike. */
export async function withSource<Result>(
  paths: string[],
  options: RunSourceOptions,
  work: (source: RunSource) => Promise<Result>,
): Promise<Result> {
  const filter = filterOf(options);
  const location = paths.length > 0 ? foldersAmong(paths, options) : locationOf(options);
  const policy = readPolicy(options.config);
  const reader = await (location ? readStored(location) : readFiles(paths, policy));
  try {
    return await reader.read((runs) => work({ policy, runs, filter }));
  } finally {
    await reader.close();
  }
}

/** The same, for work that has no answer without runs. A build must not pass then. */
export function withRuns<Result>(
  paths: string[],
  options: RunSourceOptions,
  work: (source: RunSource & { size: number }) => Promise<Result>,
): Promise<Result> {
  return withSource(paths, options, async (source) => {
    const { runs, filter } = source;
    const keptFrom = missingBefore(runs, filter);
    if (keptFrom !== undefined) process.stderr.write(`${deletedBefore(keptFrom)}\n`);
    const size = await countRuns(runs, filter);
    if (size > 0) return work({ ...source, size });
    const where = paths.join(", ") || "the store";
    const all = await countRuns(runs, {});
    throw new Error(
      all > 0
        ? `None of the ${counted(all, "run")} in ${where} passes the filters.`
        : `There are no agent runs in ${where}.`,
    );
  });
}

/** Undefined when the paths are trace files. */
function foldersAmong(paths: string[], { data, store }: RunSourceOptions): Location | undefined {
  if (data || store !== undefined)
    throw new Error(`Give either trace files or ${data ? "--data" : "--store"}, not both.`);
  const folder = paths.find(holdsStore);
  if (folder === undefined) return undefined;
  if (paths.every(holdsStore)) return { folders: paths };
  throw new Error(`${folder} is a data folder, and cannot be given together with trace files.`);
}

/** Waits for batches that were only just spooled, so that a script can send its spans and then report. */
async function readStored(location: Location): Promise<RunReader> {
  for (const folder of "folders" in location ? location.folders : []) {
    // SQLite removes its log when the processor stops, by which time everything is stored.
    if (!existsSync(join(folder, "runs.db-wal"))) continue;
    await setTimeout(Math.max(0, STORED_WITHIN_MS - Math.abs(Date.now() - lastSpooledAt(folder))));
  }
  return openToRead(location);
}

export function lastSpooledAt(folder: string): number {
  const files = readdirSync(folder).filter((name) => name.startsWith("spool"));
  return Math.max(
    0,
    ...files.map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0),
  );
}

async function readFiles(paths: string[], policy: Policy): Promise<RunReader> {
  const readTraceFiles = await loadTraceReader();
  const store = temporaryStore();
  const reading = progress("Reading");
  const runs: StoredRun[] = [];
  const save = () =>
    store.transaction(() => {
      for (const run of runs.splice(0)) store.add(run, run.priceVersion);
    });
  try {
    for await (const run of readTraceFiles(paths, { policy, onProgress: reading.update })) {
      if (runs.push(run) === RUNS_PER_TRANSACTION) save();
    }
    save();
    return embeddedStore(store);
  } finally {
    reading.done();
  }
}
