import type { ExportReply, Payload } from "../otlp/index.ts";
import { readBatch, type SpanBatch, TooManySpansError } from "../read/index.ts";
import { RefusedBatch } from "../receive/index.ts";
import { diskRoom, type Spool, type Spooled } from "../spool/index.ts";
import { SharedSync } from "./shared-sync.ts";

/** After a refusal for want of room, the processor calls itself not ready for this long. */
const UNREADY_MS = 3000;
/** How often the disk is asked how much room it has. */
const DISK_CHECK_MS = 250;

export interface IntakeOptions {
  spool: Spool;
  dataDir: string;
  maxSpoolBytes: number;
  /** Called once a batch is written, which may be before it is on the disk. */
  onSpooled(spooled: Spooled, spans: SpanBatch): void;
}

/** Reads each batch, writes it to the spool, and acknowledges it once it is on the disk. */
export class Intake {
  readonly counts = { batches: 0, spans: 0, bytes: 0 };
  readonly #options: IntakeOptions;
  readonly #sync: SharedSync;
  #disk = { room: 0, at: Number.NEGATIVE_INFINITY };
  #obstacle: { refusal: RefusedBatch; until: number } | undefined;
  #stopping: RefusedBatch | undefined;

  constructor(options: IntakeOptions) {
    this.#options = options;
    this.#sync = new SharedSync(() => options.spool.sync());
  }

  /** Why a batch sent now would probably be refused. */
  get obstacle(): RefusedBatch | undefined {
    if (this.#obstacle && performance.now() > this.#obstacle.until) this.#obstacle = undefined;
    return this.#stopping ?? this.#obstacle?.refusal;
  }

  async accept(payload: Payload): Promise<ExportReply> {
    if (this.#stopping) throw this.#stopping;
    const { spanCount, rejected, synced } = this.#take(payload);
    await synced?.catch((error) => {
      throw this.#cannotWrite(error);
    });
    this.counts.batches++;
    this.counts.spans += spanCount;
    this.counts.bytes += payload.body.length;
    return {
      rejectedSpans: rejected,
      errorMessage: "A span needs a trace id of 16 bytes and a span id of 8.",
    };
  }

  /** Refuses whatever comes later. Resolves when the batches that were taken have had their sync. */
  close(): Promise<void> {
    this.#stopping = new RefusedBatch("stopping", "The processor is shutting down. Try again shortly.");
    return this.#sync.idle();
  }

  /** The spans are passed on at once. Kept until the sync, they would be copied by the garbage collector. */
  #take(payload: Payload): { spanCount: number; rejected: number; synced?: Promise<void> } {
    const spans = readOrRefuse(payload);
    const { spanCount, rejected } = spans;
    if (spanCount === rejected) return { spanCount, rejected };
    this.#claimRoom(payload.body.length);
    const spooled = this.#write(payload);
    const synced = this.#sync.next();
    this.#options.onSpooled(spooled, spans);
    return { spanCount, rejected, synced };
  }

  #claimRoom(bytes: number): void {
    const { spool, dataDir, maxSpoolBytes } = this.#options;
    const held = spool.bytes;
    // An empty spool takes any batch: one larger than the whole spool would else be retried for ever.
    if (held > 0 && held + bytes > maxSpoolBytes) {
      throw this.#obstruct(
        "spool_full",
        `The spool is full: it holds ${held} of ${maxSpoolBytes} bytes (processor.maxSpoolSize). ` +
          "It empties as the destinations catch up.",
      );
    }
    const now = performance.now();
    if (now - this.#disk.at > DISK_CHECK_MS) this.#disk = { room: diskRoom(dataDir), at: now };
    if (bytes > this.#disk.room)
      throw this.#obstruct("storage_failed", "The processor's disk is nearly full.");
    this.#disk.room -= bytes;
  }

  #write({ body, encoding, via }: Payload): Spooled {
    try {
      const spooled = this.#options.spool.append({ body, encoding, via, own: false });
      this.#obstacle = undefined;
      return spooled;
    } catch (error) {
      throw this.#cannotWrite(error);
    }
  }

  #cannotWrite(error: unknown): RefusedBatch {
    const message = `The spool cannot be written; is the disk full? (${(error as Error).message})`;
    return this.#obstruct("storage_failed", message);
  }

  #obstruct(reason: "spool_full" | "storage_failed", message: string): RefusedBatch {
    const refusal = new RefusedBatch(reason, message);
    this.#obstacle = { refusal, until: performance.now() + UNREADY_MS };
    return refusal;
  }
}

function readOrRefuse({ body, encoding }: Payload): SpanBatch {
  try {
    return readBatch(body, encoding);
  } catch (error) {
    const reason = error instanceof TooManySpansError ? "too_large" : "malformed";
    throw new RefusedBatch(reason, (error as Error).message);
  }
}
