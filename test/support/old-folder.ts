import { readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { agent, chat, span, tool } from "./trace.ts";

const inTrace = (n: number) => ({ traceId: (n + 1).toString(16).padStart(32, "0") });

/** A run of one call that costs $0.0025, and one tool. */
export const smallRun = (n: number, model = "gpt-4o") => [
  span("root/call", [0, 1], chat(1000, 0, { "gen_ai.request.model": model }), inTrace(n)),
  span("root/tool", [1, 2], tool("search"), inTrace(n)),
  span("root", [0, 3], agent("old"), inTrace(n)),
];

export const lateCall = (n: number) => span("root/late", [2, 3], chat(1000), inTrace(n));

/**
 * What release 0.2.0 was sent before it was killed, while its destination was down. It had stored the first batch:
 * over a block of runs, one with no price, and one that is open. The second was only in its spool.
 */
export const oldBatches = {
  stored: [
    ...Array.from({ length: 4200 }, (_, n) => smallRun(n, n === 7 ? "house-llm" : "gpt-4o")).flat(),
    ...smallRun(5000).slice(0, 2),
  ],
  spooled: [...smallRun(5000).slice(2), ...smallRun(5001), lateCall(0)],
};

/** The files of the data folder that it left. */
export function oldFolderFiles() {
  const folder = new URL("data-folder-0.2.0/", import.meta.url);
  const unpacked = (name) => [name.replace(/\.gz$/, ""), gunzipSync(readFileSync(new URL(name, folder)))];
  return Object.fromEntries(readdirSync(folder).map(unpacked));
}
