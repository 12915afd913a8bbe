import type { Runtime } from "../../run/runtime.ts";
import { patchExports } from "../loading/patch-exports.ts";
import { asyncQueues } from "./async.ts";
import { bottleneck } from "./bottleneck.ts";
import { fastq } from "./fastq.ts";

export { noticeLateCalls } from "./late-calls.ts";
export { pQueue } from "./p-queue.ts";

/** A queue starts a job in the context of the job before it. These hooks start it in the run that queued it. */
export const hookQueues = (runtime: Runtime): void =>
  patchExports([bottleneck(runtime), fastq(runtime), ...asyncQueues(runtime)], runtime.warnings);
