// From version 6 the AI SDK throws when a call that requires a tool is answered in text. That happens to a run's
// last call, whose tools the ladder has switched off.
import { refusal } from "../../../core/index.ts";
import type { Run } from "../../run/run.ts";

interface Finishing {
  finishReason?: { unified: string };
}

/** What a model's `doGenerate` or `doStream` gives. */
export type ModelResult = Finishing & { stream?: ReadableStream<Finishing> };

export const toolsAreOff = ({ ledger }: Run): boolean =>
  ledger.enforced && ledger.outcome.has("final_answer");

const interrupted = <T extends Finishing>(part: T): T =>
  part.finishReason?.unified === "stop" || part.finishReason?.unified === "length"
    ? { ...part, finishReason: { ...part.finishReason, unified: "interrupted" } }
    : part;

/** Version 7 accepts text from a call that it takes for interrupted. */
export function asInterrupted(result: ModelResult): ModelResult {
  if (!result.stream) return interrupted(result);
  const relabel = new TransformStream<Finishing, Finishing>({
    transform: (part, parts) => parts.enqueue(interrupted(part)),
  });
  return { ...result, stream: result.stream.pipeThrough(relabel) };
}

/** Where the SDK does throw, its error is given the refusal as its cause, so that the run is exhausted. */
export function blameBudget(run: Run, error: unknown): void {
  if (!(error instanceof Error && error.name === "AI_ToolChoiceViolationError" && toolsAreOff(run))) return;
  const cause = "the call had to use a tool, and the budget allows only a last answer with tools off";
  error.cause ??= run.refuse(refusal("blocks", "final_answer", cause), "further tool calls");
}
