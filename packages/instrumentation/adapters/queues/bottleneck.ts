import type { Runtime } from "../../run/runtime.ts";
import type { ExportsHook } from "../loading/hook.ts";
import { bindingJob, type Enqueue } from "./job-argument.ts";

/** `wrap`, groups and chains all come to these two methods. */
export const bottleneck = (runtime: Runtime): ExportsHook => ({
  package: "bottleneck",
  files: ["lib/index.js", "light.js", "es5.js"],
  patch({ prototype }: { prototype: Record<"schedule" | "submit", Enqueue> }) {
    prototype.schedule = bindingJob(runtime, prototype.schedule);
    prototype.submit = bindingJob(runtime, prototype.submit);
  },
});
