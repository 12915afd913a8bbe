export { type Destination, resolveDestinations } from "./destination.ts";
export { Forwarder } from "./forwarder.ts";
export { jsonToProtobuf } from "./json-to-protobuf.ts";
export { refuseSelfForwarding } from "./self-forwarding.ts";
export { summaryBatches } from "./summary-spans.ts";
