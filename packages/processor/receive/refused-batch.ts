import { GRPC_CODE, type RpcStatus } from "../otlp/index.ts";

/** Every reason to refuse a batch, with its HTTP status and gRPC code. Senders retry after a 503. */
const STATUSES = {
  malformed: [400, GRPC_CODE.invalidArgument],
  unauthenticated: [401, GRPC_CODE.unauthenticated],
  not_found: [404, GRPC_CODE.unimplemented],
  wrong_method: [405, GRPC_CODE.unimplemented],
  too_slow: [503, GRPC_CODE.unavailable],
  too_large: [413, GRPC_CODE.resourceExhausted],
  unsupported: [415, GRPC_CODE.unimplemented],
  loop: [508, GRPC_CODE.failedPrecondition],
  busy: [503, GRPC_CODE.unavailable],
  spool_full: [503, GRPC_CODE.unavailable],
  storage_failed: [503, GRPC_CODE.unavailable],
  stopping: [503, GRPC_CODE.unavailable],
} as const;

export type RefusalReason = keyof typeof STATUSES;

export const REFUSAL_REASONS = Object.keys(STATUSES) as RefusalReason[];

/** Short, because the JavaScript SDK gives a batch ten seconds in all. */
const RETRY_AFTER_MS = 1000;

/** A batch that was not taken. Nothing of it is kept. */
export class RefusedBatch extends Error {
  readonly reason: RefusalReason;

  constructor(reason: RefusalReason, message: string) {
    super(message);
    this.reason = reason;
  }

  get httpStatus(): number {
    return STATUSES[this.reason][0];
  }

  get status(): RpcStatus {
    const retryMs = this.httpStatus === 503 ? RETRY_AFTER_MS : undefined;
    return { code: STATUSES[this.reason][1], message: this.message, retryMs };
  }
}
