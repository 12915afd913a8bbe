/** One `ExportTraceServiceRequest`, uncompressed, as its sender encoded it. Its headers are not passed on. */
export interface Payload {
  body: Buffer;
  encoding: "protobuf" | "json";
  /** The ids of the processors that it has passed through, separated by commas. */
  via: string;
}

export const CONTENT_TYPES = { protobuf: "application/x-protobuf", json: "application/json" } as const;

export const HTTP_PATH = "/v1/traces";

/**
 * Carries `Payload.via`, so that a processor knows a batch that has come round again. A Collector drops the header,
 * so a loop through one is not detected.
 */
export const VIA_HEADER = "runledger-via";

/** The same memory as a `Buffer`. */
export const asBuffer = (bytes: Uint8Array): Buffer =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
