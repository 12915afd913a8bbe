import type { Hash, ReplyContent } from "../../formats/index.ts";
import type { Exchange } from "./authors.ts";
import { PASSAGES_KEPT, Passages } from "./passages.ts";
import { PhraseFilter } from "./phrase-filter.ts";
import { plain, type RequestText } from "./plain-text.ts";
import { Sentences } from "./sentences.ts";

/** Text that is still quoted after this long has become a document, which any number of people may be shown. */
const QUOTABLE_MS = 15 * 60_000;

/** Every string in a call's arguments, which are JSON text, other text or a value. */
function stringsIn(args: unknown): string[] {
  const strings: string[] = [];
  try {
    JSON.parse(typeof args === "string" ? args : JSON.stringify(args), (_, value) => {
      if (typeof value === "string") strings.push(value);
    });
  } catch {
    if (typeof args === "string") strings.push(args);
  }
  return strings;
}

/** Finds the run whose words a call quotes: a passage of a reply, or a whole argument of a pending tool call. */
export class Quotes {
  /** One for both kinds of quote, so that a request is searched once. */
  readonly #filter = new PhraseFilter(PASSAGES_KEPT);
  readonly #passages = new Passages(this.#filter);
  readonly #sentences = new Sentences(this.#filter);

  add(exchange: Exchange, { text, toolCalls }: ReplyContent, request: RequestText): void {
    const args = toolCalls.flatMap((call) => stringsIn(call.args)).map(plain);
    this.#passages.add(exchange, [plain(text()), ...args].join(" ").trim(), request);
    this.#sentences.add(exchange, args, request);
  }

  /** Of several, the latest. */
  find(caller: Hash, { dialogue }: RequestText, now: number): Exchange | undefined {
    const places = this.#filter.placesIn(dialogue);
    const quoted = [this.#passages, this.#sentences].flatMap((kind) =>
      kind.quotedIn(caller, dialogue, places),
    );
    let latest: Exchange | undefined;
    for (const exchange of quoted) if (exchange.at >= (latest?.at ?? now - QUOTABLE_MS)) latest = exchange;
    return latest;
  }
}
