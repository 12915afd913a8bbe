import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

/** The path of something in the folder of recorded exchanges, runs and traces. */
export function inCorpus(name: string) {
  const folder = process.env.RUNLEDGER_CORPUS;
  if (!folder) throw new Error(`Set RUNLEDGER_CORPUS to the folder that holds ${name}.`);
  return join(folder, name);
}

/** The rows of one of its `.jsonl.gz` files. */
export const corpusRows = (name: string) =>
  String(gunzipSync(readFileSync(inCorpus(name))))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
