export const GRPC_PATH = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";

export const GRPC_CODE = {
  ok: 0,
  cancelled: 1,
  invalidArgument: 3,
  deadlineExceeded: 4,
  alreadyExists: 6,
  resourceExhausted: 8,
  failedPrecondition: 9,
  aborted: 10,
  outOfRange: 11,
  unimplemented: 12,
  unavailable: 14,
  unauthenticated: 16,
} as const;

/** A gRPC message is preceded by one byte that says whether it is compressed, and four of length. */
export const GRPC_PREFIX_BYTES = 5;

export function grpcPrefix(length: number, compressed: boolean): Buffer {
  const prefix = Buffer.allocUnsafe(GRPC_PREFIX_BYTES);
  prefix[0] = compressed ? 1 : 0;
  prefix.writeUInt32BE(length, 1);
  return prefix;
}

/** The message of a unary call, or `undefined` unless the bytes are exactly one message. */
export function grpcMessage(bytes: Buffer): { message: Buffer; compressed: boolean } | undefined {
  const length = bytes.length - GRPC_PREFIX_BYTES;
  if (length < 0 || bytes.readUInt8(0) > 1 || bytes.readUInt32BE(1) !== length) return undefined;
  return { message: bytes.subarray(GRPC_PREFIX_BYTES), compressed: bytes[0] === 1 };
}
