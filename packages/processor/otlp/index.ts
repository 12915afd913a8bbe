export * from "./enums.ts";
export * from "./grpc.ts";
export * from "./payload.ts";
export * from "./replies.ts";
