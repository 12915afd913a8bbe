import type { ReplyContent, Transcript } from "../../formats/index.ts";
import type { Run } from "../../run/run.ts";

/** A run's latest answer that the provider has stored, and the ids that fetch it from there. */
class StoredAnswer {
  ids: readonly string[] = [];
  text: string | undefined;
}

/**
 * The partial answer of one call in a conversation. The call may have been joined to a stranger's run, so it
 * gets only text that its caller has anyway: the reply to this call, or one that the request repeats or names.
 */
export class OwnAnswer {
  readonly #stored: StoredAnswer;
  readonly #transcript: Transcript | undefined;
  readonly #continues: boolean;
  #known: { text: string | undefined } | undefined;

  /** @param continues Whether the replies in the request are the run's, and not examples or another run's. */
  constructor(run: Run, transcript: Transcript | undefined, continues: boolean) {
    this.#stored = run.feature(StoredAnswer);
    this.#transcript = transcript;
    this.#continues = continues;
    const named = transcript?.storedHistory;
    if (named && this.#stored.ids.includes(named)) this.#known = { text: this.#stored.text };
  }

  get text(): string | undefined {
    if (this.#known) return this.#known.text;
    if (!this.#continues || !this.#transcript) return undefined;
    // A model's turn at the very end is the start of a reply, which the caller wrote.
    for (const { text, to } of this.#transcript.replies())
      if (text && to < this.#transcript.length) return text;
    return undefined;
  }

  /** A reply that only calls tools leaves the answer as it was. */
  hear(reply: ReplyContent): void {
    const text = reply.text();
    if (text || reply.toolCalls.length === 0) this.#known = { text: text || undefined };
    const ids = this.#transcript?.storedAs(reply.id) ?? [];
    if (ids.length > 0) Object.assign(this.#stored, { ids, text: this.#known?.text });
  }
}
