import { VERIFICATION } from "../ledger/index.ts";
import { formatUsd } from "../money.ts";
import { isCall } from "./call.ts";
import { indexesWhere, type ShapeDetector } from "./detector.ts";

/** The run answered without the verification that its class calls for. All it spent is on that answer. */
export const verificationStarved: ShapeDetector = ({ steps, status }, { verification }, found) => {
  if (!verification || (status !== "ok" && status !== "degraded")) return;
  if (steps.some((step) => step.kind === VERIFICATION && step.outcome === "ok")) return;
  const answer = steps.findLast((step) => step.type === "model" && isCall(step)) ?? steps.findLast(isCall);
  if (!answer) return;
  const cost = steps.reduce((sum, step) => sum + step.cost, 0);
  found.push({
    kind: "verification_starved",
    subject: answer.name,
    steps: indexesWhere(steps, (step) => step.outcome !== "refused"),
    cost,
    message: `${answer.name} answered after spending ${formatUsd(cost)}, with none of the verification that the class calls for.`,
  });
};
