import type { Context } from "@opentelemetry/api";
import { OpenStep } from "../../run/open-step.ts";
import type { Run } from "../../run/run.ts";

/** What a run's trajectory and trace show of work that was done in another process. */
export const leaseStep = (run: Run, name: string, kind: string, context: Context): OpenStep =>
  new OpenStep(run, { type: "lease", operation: "lease", name, kind, attempt: 1, context });
