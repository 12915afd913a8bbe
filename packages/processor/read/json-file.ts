import { MalformedBatchError, SpanBatch } from "./batch.ts";
import { readJaegerTrace } from "./jaeger-json.ts";
import { JsonCursor, JsonError } from "./json-cursor.ts";
import { JsonPieces } from "./json-pieces.ts";
import { asObjects, isObject, type JsonObject } from "./json-shape.ts";
import { readResourceSpans } from "./otlp-json.ts";
import type { JsonPiece } from "./pieces.ts";

/** Reads a file of OTLP JSON, JSON lines, a Jaeger download or a Tempo download, a chunk at a time. */
export class JsonFile {
  readonly #pieces = new JsonPieces();
  #faultLine: number | undefined;

  get place(): string {
    return `, line ${this.#faultLine ?? this.#pieces.line}`;
  }

  read(chunk: Buffer): SpanBatch {
    const batch = new SpanBatch();
    for (const piece of this.#pieces.push(chunk)) {
      try {
        readPiece(piece, batch);
        batch.refuseRejected();
      } catch (error) {
        this.#faultLine = lineOf(error, piece);
        throw error instanceof JsonError
          ? new MalformedBatchError(`Not valid trace JSON: ${error.reason}.`)
          : error;
      }
    }
    return batch;
  }

  end(): void {
    this.#pieces.end();
  }
}

function lineOf(error: unknown, { bytes, line }: JsonPiece): number {
  const before = bytes.subarray(0, error instanceof JsonError ? error.position : 0);
  return before.reduce((lines, byte) => (byte === 0x0a ? lines + 1 : lines), line);
}

function readPiece({ bytes, list }: JsonPiece, batch: SpanBatch): void {
  const json = new JsonCursor(bytes);
  if (list && list !== "data") readResourceSpans(json, batch);
  else {
    const value = json.value();
    for (const item of asObjects(Array.isArray(value) ? value : [value], "traces")) readAny(item, batch);
  }
}

const has = (value: JsonObject, ...keys: string[]): boolean => keys.some((key) => key in value);

const readParsed = (resourceSpans: JsonObject, batch: SpanBatch): void =>
  readResourceSpans(new JsonCursor(Buffer.from(JSON.stringify(resourceSpans))), batch);

function readAny(given: JsonObject, batch: SpanBatch): void {
  // Tempo's second API wraps the trace, and so does Jaeger's third.
  const value = [given.trace, given.result].find(isObject) ?? given;
  if (has(value, "resourceSpans", "resource_spans", "batches")) {
    const list = value.resourceSpans ?? value.resource_spans ?? value.batches;
    for (const resourceSpans of asObjects(list, "resourceSpans")) readParsed(resourceSpans, batch);
  } else if (has(value, "data")) {
    for (const trace of asObjects(value.data, "data")) readJaegerTrace(trace, batch);
  } else if (has(value, "spans")) readJaegerTrace(value, batch);
  else if (has(value, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")) readParsed(value, batch);
  // The Collector's file exporter may write its other signals to the same file.
  else if (Object.keys(value).some((key) => !/^(resource(Metrics|Logs|Profiles)?|schemaUrl)$/.test(key))) {
    throw new MalformedBatchError(
      'This JSON is not a trace. Expected OTLP ("resourceSpans"), a Tempo download ("batches") or a Jaeger download ("data").',
    );
  }
}
