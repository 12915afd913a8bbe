// What the gateway builds on. None of it is public.
export type {
  CallMessage,
  FetchedMessage,
  Message,
  SentRefusal,
  ToolMessage,
} from "./adapters/exec/messages.ts";
export type { ExecLink } from "./adapters/exec/parent.ts";
export { addressAtGate, LOOPBACK, providersIn, type Routes, upstreamOf } from "./adapters/exec/routes.ts";
export { type Channel, Tunnel } from "./adapters/exec/tunnel.ts";
export { toolsAreOff } from "./adapters/frameworks/required-tool.ts";
export { isUnpricedWork } from "./formats/index.ts";
export { type Body, bodyOfBytes } from "./gate/body.ts";
export type { AdmittedCall, CallEnding, HttpCall, HttpReply, Outcome, Send } from "./gate/call.ts";
export { ChunkQueue } from "./gate/chunk-queue.ts";
export { type Gate, mayBeModelCall } from "./gate/gate.ts";
export { paymentRequired } from "./gate/payment-required.ts";
export { countUnpriced } from "./gate/unpriced-call.ts";
export { processRunledger, type Runledger } from "./register.ts";
export { BudgetExceededError } from "./run/budget-error.ts";
export type { Conversation } from "./run/conversation.ts";
export { atDeadline } from "./run/deadline.ts";
export type { RunNaming } from "./run/describe-run.ts";
export { remainingOn } from "./run/result.ts";
export type { Run } from "./run/run.ts";
export { runTool } from "./run/run-tool.ts";
export type { Runtime } from "./run/runtime.ts";
export { takeUpProcessLease } from "./sharing/leases/carrier.ts";
export type { Leases } from "./sharing/leases/leases.ts";
export { leaseOf } from "./sharing/leases/received-lease.ts";
export { withoutLedgerEntries } from "./telemetry/index.ts";
