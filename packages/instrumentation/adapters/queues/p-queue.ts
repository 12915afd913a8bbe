import type { Runtime } from "../../run/runtime.ts";
import type { Hook } from "../loading/hook.ts";
import { bindingJob, type Enqueue } from "./job-argument.ts";

/** The same file is CommonJS up to version 6, and an ES module since. `addAll` calls `add`. */
export const pQueue = (runtime: Runtime): Hook => ({
  package: "p-queue",
  files: { esm: "dist/index.js", cjs: "dist/index.js" },
  className: "PQueue",
  exportName: "default",
  methods: { add: (add: Enqueue) => bindingJob(runtime, add) },
});
