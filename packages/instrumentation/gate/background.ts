import { type PendingReply, replyFetchedBy } from "../formats/index.ts";
import { Recent } from "../run/recent.ts";
import type { AdmittedCall, CallEnding } from "./call.ts";
import { replyIn } from "./failure.ts";
import type { Relayed } from "./relay.ts";

/** Past this many, the oldest keep their estimates even if they are fetched. */
const MAX_AWAITED = 1000;

/** What reads the answer to a request for a background reply, and books it. */
type Fetching = Pick<Relayed, "request" | "admitted">;

/** The replies that providers are working on in the background, until a fetch finds each finished. */
export class BackgroundReplies {
  readonly #awaited = new Recent<string, { pending: PendingReply; admitted: AdmittedCall }>(MAX_AWAITED);

  expect(pending: PendingReply, admitted: AdmittedCall): void {
    this.#awaited.set(pending.id, { pending, admitted });
  }

  /** Undefined unless the request fetches or cancels one of them. */
  fetchedBy(method: string, url: string, signal: AbortSignal | undefined): Fetching | undefined {
    if (this.#awaited.size === 0) return undefined;
    const id = replyFetchedBy(method, URL.parse(url)?.pathname ?? "") ?? "";
    const awaited = this.#awaited.get(id);
    if (!awaited) return undefined;
    const { pending, admitted } = awaited;
    const settle = async (ending: CallEnding) => {
      const reply = replyIn(ending);
      // A fetch that broke off, or that got something else, says nothing of the reply.
      if (!reply || (!reply.usage && (ending.type === "failed" || reply.id !== id))) return undefined;
      if (!reply.pending && !this.#awaited.delete(id)) return undefined;
      return admitted.settle(ending);
    };
    return {
      request: { stream: false, readReply: (head) => pending.readReply(head) },
      admitted: { signal, checksTools: false, holdTools: async () => undefined, stalled() {}, settle },
    };
  }
}
