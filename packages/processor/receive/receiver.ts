import type { IncomingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";
import { log } from "../log.ts";
import { type ExportReply, type Payload, VIA_HEADER } from "../otlp/index.ts";
import { Bodies } from "./bodies.ts";
import { REFUSAL_REASONS, RefusedBatch } from "./refused-batch.ts";
import { tokenCheck } from "./token.ts";

export interface ReceiverOptions {
  /** This processor's name in the `via` of what it forwards. */
  id: string;
  token: string | undefined;
  maxBatchBytes: number;
  /** Resolves once the batch is safe, or fails with a `RefusedBatch`. */
  accept(payload: Payload): Promise<ExportReply>;
}

/** What a protocol makes of a request's headers. */
export interface Framing {
  encoding: Payload["encoding"];
  unwrap(bytes: Buffer): { message: Buffer; compressed: boolean };
}

/** A chain longer than any real one is cut, which keeps the header small. */
const VIA = /^[0-9a-f]{16}(?:,[0-9a-f]{16}){0,15}/;

/** What HTTP and gRPC share: the token, the limits, and one way to refuse. */
export class Receiver {
  readonly refused = new Map(REFUSAL_REASONS.map((reason) => [reason, 0]));
  readonly #options: ReceiverOptions;
  readonly #bodies: Bodies;
  readonly #hasToken: ReturnType<typeof tokenCheck>;

  constructor(options: ReceiverOptions) {
    this.#options = options;
    this.#bodies = new Bodies(options.maxBatchBytes);
    this.#hasToken = tokenCheck(options.token);
  }

  /** `frame` checks the protocol's own headers, and may throw a `RefusedBatch`. */
  async receive(
    stream: Readable,
    headers: IncomingHttpHeaders,
    frame: () => Framing,
  ): Promise<ExportReply | RefusedBatch> {
    const claim = { bytes: 0 };
    try {
      const via = VIA.exec(`${headers[VIA_HEADER] ?? ""}`)?.[0] ?? "";
      if (via.includes(this.#options.id)) {
        throw new RefusedBatch(
          "loop",
          "This processor forwarded this batch itself. Point --forward at a backend.",
        );
      }
      if (!this.#hasToken(headers.authorization)) {
        throw new RefusedBatch(
          "unauthenticated",
          "Send the processor's RUNLEDGER_TOKEN as Authorization: Bearer.",
        );
      }
      const { encoding, unwrap } = frame();
      const bytes = await this.#bodies.read(stream, claim, Number(headers["content-length"] ?? 0));
      const { message, compressed } = unwrap(bytes);
      const body = compressed && message.length > 0 ? this.#bodies.inflate(message, claim) : message;
      return await this.#options.accept({ body, encoding, via });
    } catch (error) {
      const refusal =
        error instanceof RefusedBatch
          ? error
          : new RefusedBatch("storage_failed", `The batch was not kept: ${error}`);
      this.refused.set(refusal.reason, (this.refused.get(refusal.reason) ?? 0) + 1);
      log.warn(`batch refused: ${refusal.reason}`, { error: refusal, sender: headers["user-agent"] });
      stream.resume();
      return refusal;
    } finally {
      this.#bodies.release(claim);
    }
  }
}

/** Whether a `Content-Encoding` or `grpc-encoding` header means gzip. */
export function isGzip(header: string | string[] | undefined): boolean {
  const name = `${header ?? ""}`.toLowerCase();
  if (name === "gzip" || name === "x-gzip") return true;
  if (name === "" || name === "identity" || name === "none") return false;
  throw new RefusedBatch("unsupported", `The compression "${name}" is not supported. Use gzip or none.`);
}
