import type { ExportReply, Payload } from "../otlp/index.ts";
import { readBatch, type SpanBatch, TooManySpansError } from "../read/index.ts";
import { RejectedBatch } from "../receive/index.ts";
import { diskRoom, type Spool, type Spooled } from "../spool/index.ts";

/** After a refusal for want of room, the processor calls itself not ready for this long. */
const UNREADY_MS = 3000;
/** How often the disk is asked how much room it has. */
const DISK_CHECK_MS = 250;
/** The longest that a batch waits for those of other busy senders, to share a sync with them. */
const GATHER_MS = 10;

export interface IntakeOptions {
  spool: Spool;
  dataDir: string;
  maxSpoolBytes: number;
  /** Called after each commit, with its batches. */
  onSpooled(batches: { spooled: Spooled; spans: SpanBatch }[]): void;
}

interface Waiting {
  payload: Payload;
  spans: SpanBatch;
  settle(refusal?: RejectedBatch): void;
}

/** Reads each batch, and acknowledges it once it is on the disk. Batches that come together share a sync. */
export class Intake {
  readonly counts = { batches: 0, spans: 0, bytes: 0 };
  readonly #options: IntakeOptions;
  #waiting: Waiting[] = [];
  #waitingBytes = 0;
  #syncing = false;
  /** How many batches were under way when the last sync ended. A lone sender waits for nobody. */
  #senders = 1;
  #gathering: NodeJS.Timeout | undefined;
  #disk = { room: 0, at: Number.NEGATIVE_INFINITY };
  #obstacle: { refusal: RejectedBatch; until: number } | undefined;
  #stopping: RejectedBatch | undefined;

  constructor(options: IntakeOptions) {
    this.#options = options;
  }

  /** Why a batch sent now would probably be refused. */
  get obstacle(): RejectedBatch | undefined {
    if (this.#obstacle && performance.now() > this.#obstacle.until) this.#obstacle = undefined;
    return this.#stopping ?? this.#obstacle?.refusal;
  }

  async accept(payload: Payload): Promise<ExportReply> {
    if (this.#stopping) throw this.#stopping;
    const { body, encoding } = payload;
    let spans: SpanBatch;
    try {
      spans = readBatch(body, encoding);
    } catch (error) {
      throw new RejectedBatch(
        error instanceof TooManySpansError ? "too_large" : "malformed",
        (error as Error).message,
      );
    }
    if (spans.spanCount > spans.rejected) {
      this.#claimRoom(body.length);
      await new Promise<void>((resolve, reject) => {
        const settle = (refusal?: RejectedBatch) => (refusal ? reject(refusal) : resolve());
        this.#waiting.push({ payload, spans, settle });
        this.#gather();
      });
    }
    this.counts.batches++;
    this.counts.spans += spans.spanCount;
    this.counts.bytes += body.length;
    return {
      rejectedSpans: spans.rejected,
      errorMessage: "A span needs a trace id of 16 bytes and a span id of 8.",
    };
  }

  /** Refuses the batches that wait for a commit, and whatever comes later. */
  close(): void {
    this.#stopping = new RejectedBatch("stopping", "The processor is shutting down. Try again shortly.");
    clearTimeout(this.#gathering);
    for (const { settle } of this.#waiting.splice(0)) settle(this.#stopping);
  }

  #claimRoom(bytes: number): void {
    const { spool, dataDir, maxSpoolBytes } = this.#options;
    const held = spool.bytes + this.#waitingBytes;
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
    this.#waitingBytes += bytes;
  }

  #gather(): void {
    if (this.#syncing || this.#waiting.length === 0) return;
    if (this.#waiting.length >= this.#senders) void this.#commit();
    else this.#gathering ??= setTimeout(() => void this.#commit(), GATHER_MS);
  }

  async #commit(): Promise<void> {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
    const group = this.#waiting;
    this.#waiting = [];
    this.#waitingBytes = 0;
    const { spool, onSpooled } = this.#options;
    let spooled: Spooled[];
    try {
      spooled = spool.append(group.map(({ payload }) => ({ ...payload, own: false })));
    } catch (error) {
      this.#refuse(group, error);
      return;
    }
    this.#obstacle = undefined;
    this.#syncing = true;
    const synced = spool.sync().then(
      () => {
        for (const { settle } of group) settle();
      },
      (error) => this.#refuse(group, error),
    );
    // The batches go on their way while the disk works.
    onSpooled(group.map(({ spans }, index) => ({ spooled: spooled[index] as Spooled, spans })));
    await synced;
    this.#syncing = false;
    this.#senders = group.length + this.#waiting.length;
    this.#gather();
  }

  #refuse(group: Waiting[], error: unknown): void {
    const message = `The spool cannot be written; is the disk full? (${(error as Error).message})`;
    const refusal = this.#obstruct("storage_failed", message);
    for (const { settle } of group) settle(refusal);
  }

  #obstruct(reason: "spool_full" | "storage_failed", message: string): RejectedBatch {
    const refusal = new RejectedBatch(reason, message);
    this.#obstacle = { refusal, until: performance.now() + UNREADY_MS };
    return refusal;
  }
}
