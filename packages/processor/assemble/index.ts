export { TraceFileError } from "../read/index.ts";
export { Assembler } from "./assembler.ts";
export { priceStep } from "./price-step.ts";
export { readTraceFiles } from "./read-trace-files.ts";
