export { Account } from "./account.ts";
export {
  admitModel,
  type Demand,
  demandOf,
  GENERATION,
  type ModelAdmission,
  settleModel,
} from "./admit-model.ts";
export {
  admitTool,
  bookTool,
  type Held,
  type Moment,
  type ToolUse,
  toolKind,
  toolUseAmount,
} from "./admit-tool.ts";
export * from "./amount.ts";
export { Hold } from "./hold.ts";
export { currentRung, type Rung, reached, skipsKind } from "./ladder.ts";
export { Ledger, type Place, REFLECTION, VERIFICATION } from "./ledger.ts";
export { lendable, waitToLend } from "./lendable.ts";
export { atCap, fullOutput, type ModelCall, worstCase } from "./model-call.ts";
export type { Reason } from "./outcome.ts";
export { comfortableOutput, type Gather, type ModelMoment } from "./output-cap.ts";
export { Pace } from "./pace.ts";
export { type Action, chooseAction, hasRoomToSpare, type Quote, quoteActions } from "./quote.ts";
export { pastDeadline, type Refusal, refusal, type Wait } from "./refusal.ts";
export { type Waiter, type WaitingStep, WaitQueues } from "./wait-queues.ts";
