import type { ModelRequest, Reply, ReplyContent, ReplyReader, ToolCall } from "../formats/index.ts";
import type { Warnings } from "../run/warnings.ts";
import type { HttpReply } from "./call.ts";

const DOING = "reading a reply";

/** A format's reader whose faults never reach the caller: after one, bytes pass through unread. */
export class GuardedReader {
  readonly #warnings: Warnings;
  #reader: ReplyReader | undefined;

  constructor(request: Pick<ModelRequest, "readReply">, reply: HttpReply, warnings: Warnings) {
    const header = (name: string) => reply.header(name);
    this.#warnings = warnings;
    this.#reader = warnings.guarded(DOING, () =>
      request.readReply({ contentType: header("content-type") ?? "", header }),
    );
  }

  /** The reply's last event has been pushed. */
  get complete(): boolean {
    return this.#reader?.complete ?? false;
  }

  /** The model has stopped writing, and only its usage is still to come. */
  get usageDue(): boolean {
    return this.#reader?.usageDue ?? false;
  }

  get repeats(): boolean {
    return this.#reader?.repeats ?? false;
  }

  get toolCalls(): readonly ToolCall[] {
    return this.#reader?.toolCalls ?? [];
  }

  soFar(): ReplyContent | undefined {
    return this.#reader?.soFar();
  }

  /** Gives the bytes for the caller. */
  push(chunk: Uint8Array): Uint8Array {
    const passed = this.#warnings.guarded(DOING, () => this.#reader?.push(chunk));
    if (!passed) this.#reader = undefined;
    return passed ?? chunk;
  }

  /** What was read. Undefined after a fault, and after the first call. */
  end(): Reply | undefined {
    const reader = this.#reader;
    this.#reader = undefined;
    return this.#warnings.guarded(DOING, () => reader?.end());
  }
}
