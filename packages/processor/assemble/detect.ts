import {
  type Baseline,
  type Finding,
  findPathologies,
  PATHOLOGY_KINDS,
  type Policy,
} from "../../core/index.ts";
import type { AssembledRun } from "./runs-of-trace.ts";

/** Fills in a run's pathologies. What the agent found in steps that were not sampled is taken on trust. */
export function detect(
  { run, report, ours }: AssembledRun,
  policy: Policy,
  baseline: Baseline | undefined,
): void {
  // Our agents say whether they answered unverified. Other runs must verify if their class has a reserved tail.
  const verification = ours ? report?.unverified === true : policy.forClass(run.taskClass).reserve > 0;
  run.pathologies = findPathologies(run, baseline, { verification });
  if (!report?.pathologies) return;
  for (const kind of PATHOLOGY_KINDS) {
    if (report.pathologies.includes(kind) && !run.pathologies.some((found) => found.kind === kind)) {
      run.pathologies.push(reportedFinding(kind, run.taskClass));
    }
  }
}

const reportedFinding = (kind: Finding["kind"], subject: string): Finding => ({
  kind,
  subject,
  steps: [],
  cost: 0,
  message: "The agent reported this, but the spans that show it were not received.",
});
