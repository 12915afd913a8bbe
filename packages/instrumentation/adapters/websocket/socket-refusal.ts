import type { BudgetExceededError } from "../../run/budget-error.ts";
import type { Run } from "../../run/run.ts";

/** A refusal reaches a socket's client only as an error event, of which the client makes an error of its own. */
export class SocketRefusal {
  latest: BudgetExceededError | undefined;
}

/** What OpenAI Agents and the openai SDK make of an error event. */
const FROM_EVENT = ["ModelBehaviorError", "WebSocketError"];

/** Gives such an error the refusal as its cause, so that `isBudgetError` knows it and the run is exhausted. */
export function blameSocketRefusal(run: Run, error: unknown): void {
  const { latest } = run.feature(SocketRefusal);
  if (latest && error instanceof Error && FROM_EVENT.includes(error.constructor.name)) error.cause ??= latest;
}
