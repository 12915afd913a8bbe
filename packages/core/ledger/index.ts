export { Account } from "./account.ts";
export { admitModel, type ModelAdmission } from "./admit-model.ts";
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
export { CallHistory } from "./call-history.ts";
export { chooseAction } from "./choose-action.ts";
export { estimateDecides, withCountMargin } from "./counted-input.ts";
export { type Demand, demandOf } from "./demand.ts";
export { estimateUsage } from "./estimate-usage.ts";
export { Hold } from "./hold.ts";
export { currentRung, skipsKind } from "./ladder.ts";
export { GENERATION, Ledger, type Place, REFLECTION, VERIFICATION } from "./ledger.ts";
export { lendable, waitToLend } from "./lendable.ts";
export { fullOutput, type ModelCall, worstCase } from "./model-call.ts";
export { type Harm, harmToCall, harmToTool, moreMoneyHelps } from "./more-money.ts";
export type { Reason } from "./outcome.ts";
export { comfortableOutput, type Gather, type ModelMoment } from "./output-cap.ts";
export { underUsdCeiling } from "./plan-model.ts";
export { type Action, hasRoomToSpare, quoteActions } from "./quote.ts";
export { pastDeadline, type Refusal, refusal, type Wait } from "./refusal.ts";
export type { Rung } from "./rungs.ts";
export { type ModelResult, settleModel } from "./settle-model.ts";
export { shadowVerdict, spentAfter } from "./shadow.ts";
export { UsualReplies, UsualReply } from "./usual-replies.ts";
export { type Waiter, type WaitingStep, WaitQueues } from "./wait-queues.ts";
