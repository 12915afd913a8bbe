import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Policy } from "../core/index.ts";
import {
  counted,
  holdsStore,
  loadTraceReader,
  readStore,
  type Selection,
  type Store,
  type StoredRun,
  temporaryStore,
} from "../processor/index.ts";
import { readPolicy } from "./read-policy.ts";
import { defaultDataDir, type RunSourceOptions } from "./run-options.ts";
import { progress } from "./terminal/index.ts";

const RUNS_PER_TRANSACTION = 1024;
/** A running processor has stored the runs of a batch this long after it acknowledged it. */
const STORED_WITHIN_MS = 1300;

export interface RunSource {
  policy: Policy;
  /** The runs that pass the filters. */
  selection: Selection;
  /** The runs before filtering. */
  all(): Selection;
  /** How many runs the processor has seen begin and not end. */
  openRuns: number;
  close(): void;
}

/** Runs from trace files or from a data folder. Files go into a temporary store, so both are queried alike. */
export async function openRunSource(paths: string[], options: RunSourceOptions): Promise<RunSource> {
  const { data, since, until, tenant, entryPoint, serviceVersion } = options;
  if (data !== undefined && paths.length > 0) throw new Error("Give either trace files or --data, not both.");
  if (since !== undefined && until !== undefined && since >= until) {
    const [from, to] = [since, until].map((time) => new Date(time).toISOString());
    throw new Error(`--since (${from}) must be earlier than --until (${to}), which is not included.`);
  }
  const folder = paths.length === 0 ? (data ?? defaultDataDir()) : paths.find(holdsStore);
  if (folder !== undefined && paths.length > 1)
    throw new Error(`${folder} is a data folder, and must be given alone.`);

  const policy = readPolicy(options.config);
  const store = await (folder === undefined ? storeOfFiles(paths, policy) : storeOfFolder(folder));
  return {
    policy,
    selection: store.select({ since, until, taskClass: options.class, tenant, entryPoint, serviceVersion }),
    all: () => store.select(),
    openRuns: store.openRuns,
    close: () => store.close(),
  };
}

/** Works on a source's runs and closes it. With no runs there is no answer, and a build must not pass. */
export async function withRuns<Result>(
  paths: string[],
  options: RunSourceOptions,
  work: (source: RunSource) => Promise<Result>,
): Promise<Result> {
  const source = await openRunSource(paths, options);
  try {
    if (source.selection.size > 0) return await work(source);
    const where = paths.join(", ") || "the store";
    const { size } = source.all();
    throw new Error(
      size > 0
        ? `None of the ${counted(size, "run")} in ${where} passes the filters.`
        : `There are no agent runs in ${where}.`,
    );
  } finally {
    source.close();
  }
}

/** Waits for batches that were only just spooled, so that a script can send its spans and then report. */
async function storeOfFolder(folder: string): Promise<Store> {
  // SQLite removes its log when the processor stops, by which time everything is stored.
  if (existsSync(join(folder, "runs.db-wal"))) {
    await setTimeout(Math.max(0, STORED_WITHIN_MS - Math.abs(Date.now() - lastSpooledAt(folder))));
  }
  return readStore(folder);
}

export function lastSpooledAt(folder: string): number {
  const files = readdirSync(folder).filter((name) => name.startsWith("spool"));
  return Math.max(
    0,
    ...files.map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0),
  );
}

async function storeOfFiles(paths: string[], policy: Policy): Promise<Store> {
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
    return store;
  } finally {
    reading.done();
  }
}
