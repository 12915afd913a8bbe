import { promisify } from "node:util";
import zlib from "node:zlib";
import { log } from "../log.ts";
import type { Payload } from "../otlp/index.ts";
import type { Destination } from "./destination.ts";
import { grpcSender } from "./grpc-sender.ts";
import { httpSender } from "./http-sender.ts";
import type { Outcome, Sender } from "./sender.ts";
import { asProtobuf } from "./split.ts";

const gzip = promisify(zlib.gzip);

/** Makes single attempts at one destination, in its encoding, and counts how they went. */
export class Client {
  readonly counts = { delivered: 0, rejected: 0, retried: 0 };
  /** Spans that the destination turned down in a partial success. */
  rejectedSpans = 0;
  readonly #destination: Destination;
  readonly #sender: Sender;
  #closed = false;

  constructor(destination: Destination) {
    this.#destination = destination;
    this.#sender = (destination.protocol === "grpc" ? grpcSender : httpSender)(destination);
  }

  /** Never fails: a failure is an outcome. */
  async send(batch: Payload): Promise<Outcome> {
    let payload: Payload;
    try {
      payload = this.#destination.protocol === "http" ? batch : asProtobuf(batch);
      if (this.#destination.gzip) payload = { ...payload, body: await gzip(payload.body, { level: 1 }) };
    } catch (error) {
      return { kind: "rejected", cause: `it cannot be encoded as protobuf: ${error}` };
    }
    if (this.#closed) return { kind: "retryable", cause: "the processor is stopping" };
    const outcome = await this.#sender.send(payload);
    if (outcome.kind === "delivered") this.#countDelivery(outcome.rejectedSpans, outcome.errorMessage);
    else if (outcome.kind === "retryable" || outcome.kind === "unavailable") this.counts.retried++;
    return outcome;
  }

  /** Records that a batch will never be delivered. */
  giveUp({ body }: Payload, error: string): void {
    this.counts.rejected++;
    log.error("a destination rejected a batch", {
      destination: this.#destination.name,
      bytes: body.length,
      error,
    });
  }

  close(): void {
    this.#closed = true;
    this.#sender.close();
  }

  #countDelivery(rejectedSpans: number, error: string): void {
    this.counts.delivered++;
    if (rejectedSpans <= 0 && !error) return;
    this.rejectedSpans += Math.max(0, rejectedSpans);
    log.warn("a destination took part of a batch", {
      destination: this.#destination.name,
      rejectedSpans,
      error,
    });
  }
}
