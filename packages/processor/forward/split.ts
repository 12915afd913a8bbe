import { PbfReader, PbfWriter } from "pbf";
import { asBuffer, type Payload } from "../otlp/index.ts";
import { jsonToProtobuf } from "./json-to-protobuf.ts";

/** The repeated field that leads to the spans in a request, a `ResourceSpans` and a `ScopeSpans`. */
const CHILD_FIELDS = [1, 2, 2];

function halve(message: Uint8Array, depth: number): Uint8Array[] {
  const childField = CHILD_FIELDS[depth];
  if (childField === undefined) return [message];
  const shared: Uint8Array[] = [];
  let children: Uint8Array[] = [];
  const reader = new PbfReader(message);
  while (reader.pos < message.length) {
    const start = reader.pos;
    const tag = reader.readVarint();
    if (tag === ((childField << 3) | 2)) children.push(reader.readBytes());
    else {
      reader.skip(tag);
      shared.push(message.subarray(start, reader.pos));
    }
  }
  if (children.length === 1) children = halve(children[0] as Uint8Array, depth + 1);
  if (children.length < 2) return [message];
  const middle = children.length >> 1;
  return [children.slice(0, middle), children.slice(middle)].map((half) => {
    const writer = new PbfWriter();
    for (const child of half) writer.writeBytesField(childField, child);
    return Buffer.concat([...shared, writer.finish()]);
  });
}

/** Two protobuf requests with the spans of one, each under its resource and scope. A single span stays whole. */
export const splitBatch = (request: Buffer): Buffer[] => halve(request, 0).map(asBuffer);

export const asProtobuf = (payload: Payload): Payload =>
  payload.encoding === "json"
    ? { ...payload, encoding: "protobuf", body: jsonToProtobuf(payload.body) }
    : payload;
