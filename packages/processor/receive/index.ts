export { type Address, formatAddress, isLoopback } from "./address.ts";
export { type Listener, listenGrpc, listenHttp } from "./listen.ts";
export { receiveGrpc } from "./otlp-grpc.ts";
export { receiveHttp } from "./otlp-http.ts";
export { Receiver } from "./receiver.ts";
export { RefusedBatch } from "./refused-batch.ts";
export { tokenCheck } from "./token.ts";
export { guardPage, type WebOptions, withStatusRoutes } from "./web.ts";
