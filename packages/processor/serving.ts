// What any server of ours needs. The gateway takes it from here, without loading the rest of the processor.
export { log } from "./log.ts";
export { family, METRICS_CONTENT_TYPE } from "./metrics/exposition.ts";
export { type Address, formatAddress, isLoopback, parseAddress } from "./receive/address.ts";
export { listen } from "./receive/listen.ts";
export { tuneHeap } from "./tune-heap.ts";
