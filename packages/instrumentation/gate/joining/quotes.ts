import { crc32 } from "node:zlib";
import { nameOf, type ReplyContent, type Transcript, type TurnName } from "../../formats/index.ts";
import { Authors, inSameRun, isOpen, type Said } from "./authors.ts";
import { LONG_REPLY } from "./carried.ts";
import { Passages, SHORTEST_QUOTE } from "./passages.ts";
import { eachStretch, plain } from "./plain-text.ts";
import { Recent } from "./recent.ts";

/** Shorter arguments are names, paths and search terms, which anyone may type. */
const SENTENCE_CHARACTERS = 32;
const SENTENCE_WORDS = 5;
/** Some scripts put no spaces between words. */
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|\S+/gu;
/** Each is looked for in the whole request. */
const SENTENCES_PER_REPLY = 100;
const OPENINGS_KEPT = 20_000;

/** Text that is still quoted after this long has become a document, which any number of people may be shown. */
const QUOTABLE_MS = 15 * 60_000;

const isSentence = (text: string): boolean =>
  text.length >= SENTENCE_CHARACTERS &&
  text.length < LONG_REPLY &&
  (text.match(WORD)?.length ?? 0) >= SENTENCE_WORDS;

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

const withoutFullStop = (text: string): string => text.replace(/[.?!。]$/, "");

/** Finds the run whose words a call quotes: a passage of a reply, or a whole argument of a pending tool call. */
export class Quotes {
  readonly #passages = new Passages();
  readonly #sentences = new Authors();
  /** The lengths of the sentences that open alike, by the hash of that opening. */
  readonly #lengths = new Recent<number, Set<number>>(OPENINGS_KEPT);

  /** @param request Gives all the text that the model was given, as `plain` makes it. */
  add(circle: TurnName, said: Said, { text, toolCalls }: ReplyContent, request: () => string): void {
    const args = toolCalls.flatMap((call) => stringsIn(call.args)).map(plain);
    const whole = [plain(text()), ...args].join(" ").trim();
    if (whole.length >= SHORTEST_QUOTE) this.#passages.add(circle, said, whole, request());

    for (const sentence of args.map(withoutFullStop).filter(isSentence).slice(0, SENTENCES_PER_REPLY)) {
      const name = nameOf(circle, sentence);
      // A model that asks for the same again has its own earlier call in the request.
      if (!inSameRun(this.#sentences.of(name), said) && request().includes(sentence)) continue;
      this.#sentences.addUntilContinued(name, said);
      eachStretch(sentence.slice(0, SENTENCE_CHARACTERS), SENTENCE_CHARACTERS, (hash) => {
        const opening = hash ^ crc32(circle);
        this.#lengths.set(opening, (this.#lengths.get(opening) ?? new Set<number>()).add(sentence.length));
      });
    }
  }

  /** Of several, the latest. */
  find(circle: TurnName, transcript: Transcript, now: number): Said | undefined {
    const text = plain(transcript.dialogue().join(" "));
    const quoted = this.#passages.quotedIn(circle, text);
    const salt = crc32(circle);
    eachStretch(text, SENTENCE_CHARACTERS, (hash, start) => {
      this.#lengths.get(hash ^ salt)?.forEach((length) => {
        const author = this.#sentences.of(nameOf(circle, text.slice(start, start + length)));
        if (isOpen(author) && !author.continued) quoted.add(author);
      });
    });
    let latest: Said | undefined;
    for (const said of quoted) if (said.at >= (latest?.at ?? now - QUOTABLE_MS)) latest = said;
    return latest;
  }
}
