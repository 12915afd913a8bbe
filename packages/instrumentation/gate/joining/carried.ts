import { canonicalText } from "../../../core/index.ts";
import {
  type CarriedReply,
  isUniqueId,
  nameOf,
  type ReplyContent,
  type ToolCall,
  type Transcript,
  type TurnName,
} from "../../formats/index.ts";
import { Authors, COMMON, isOpen, type Said } from "./authors.ts";
import { plain } from "./plain-text.ts";

/** Anything shorter, such as a greeting, may well have been written for somebody else too. */
export const LONG_REPLY = 200;
/** This many short replies in a row may add up to a long one. */
const MOST_IN_A_ROW = 4;

/** Apps trim a reply, split it into blocks, or write its JSON anew with other spaces and quotes. */
const squeezed = (text: string): string => text.replace(/[\s\p{P}`]+/gu, "");

const spelt = ({ id, name, args }: ToolCall): string => nameOf(id, name, canonicalText(args || {}));

/** Where a provider gives a call no id, the app may have made one up. */
const spellings = ({ toolCalls }: CarriedReply): string[] =>
  toolCalls.flatMap((call) => [spelt(call), spelt({ ...call, id: "" })]);

/** Names as few of these replies, from the first on, as make a long one. */
function nameIfLong(circle: TurnName, texts: readonly string[]): TurnName | undefined {
  let length = 0;
  for (const [index, text] of texts.slice(0, MOST_IN_A_ROW).entries()) {
    length += text.length;
    if (length >= LONG_REPLY) return nameOf(circle, "long", ...texts.slice(0, index + 1).map(squeezed));
  }
  return undefined;
}

function latestReplies(transcript: Transcript, count: number): CarriedReply[] {
  const replies: CarriedReply[] = [];
  for (const reply of transcript.replies()) if (replies.push(reply) === count) break;
  return replies;
}

/** Finds the run whose reply, tool call or id a request carries in its history. */
export class Carried {
  readonly #authors = new Authors();

  /** @param request Gives all the text that the model was given, as `plain` makes it. */
  add(
    circle: TurnName,
    said: Said,
    transcript: Transcript,
    reply: ReplyContent,
    request: () => string,
  ): void {
    const text = reply.text();
    const authors = this.#authors;
    for (const id of transcript.storedAs(reply.id)) {
      // A stored conversation keeps its id, and belongs to the run that used it last.
      if (id === transcript.storedHistory) authors.set(nameOf(circle, id), said);
      else authors.add(nameOf(circle, id), said);
    }
    const given = new Set(transcript.ids());
    for (const id of [...reply.itemIds, ...reply.toolCalls.map((call) => call.id)])
      if (isUniqueId(id) && !given.has(id)) authors.add(nameOf(circle, id), said);

    const earlier = latestReplies(transcript, MOST_IN_A_ROW);
    // The caller may have written the start of the reply. The next request has the whole in its place.
    const start = earlier[0]?.to === transcript.length ? earlier.shift() : undefined;
    const whole = (start?.text ?? "") + text;
    const own = earlier.slice(0, said.conversation.replies).map((each) => each.text);
    const long = nameIfLong(circle, [whole, ...own]);
    if (long && !(whole.length >= LONG_REPLY && request().includes(plain(whole)))) authors.add(long, said);

    const { history, lastTurn } = transcript.after(start?.from ?? transcript.length);
    const addOnce = (...parts: string[]) => authors.addUntilContinued(nameOf(circle, ...parts), said);
    if (reply.toolCalls.length === 0)
      for (const each of new Set([whole, text])) addOnce(history, squeezed(each));
    for (const call of reply.toolCalls) {
      // An id such as `call_0` says nothing, but with the call's name and arguments it may.
      for (const place of isUniqueId(call.id) ? [history] : [history, lastTurn, ""])
        addOnce(place, spelt(call));
    }
  }

  /** The reply that the request continues, by the surest sign first. */
  find(circle: TurnName, transcript: Transcript, hasToolResults: boolean): Said | undefined {
    const [last, before] = latestReplies(transcript, 2);
    const inHistory = (reply: CarriedReply | undefined, withText: boolean) => {
      if (!reply) return [];
      const { history } = transcript.after(reply.from);
      const parts = [...spellings(reply), ...(withText ? [squeezed(reply.text)] : [])];
      return parts.map((part) => nameOf(circle, history, part));
    };
    // The app may have written the model's last turn: the start of a reply, or a filler after tool results.
    const exact = [...inHistory(last, true), ...inHistory(before, last?.to === transcript.length)];
    const pending =
      last && hasToolResults
        ? [transcript.after(last.from).lastTurn, ""].flatMap((place) =>
            spellings(last).map((call) => nameOf(circle, place, call)),
          )
        : [];

    const byId = this.#byId(circle, transcript);
    const inPlace = this.#uncontinued(exact);
    const sure = byId ?? inPlace ?? this.#byLongReply(circle, transcript);
    const latest = inPlace ?? this.#uncontinued(pending);
    return !sure || latest?.conversation === sure.conversation ? latest : sure;
  }

  #byId(circle: TurnName, transcript: Transcript): Said | undefined {
    const { storedHistory } = transcript;
    const stored = storedHistory ? this.#authors.of(nameOf(circle, storedHistory)) : undefined;
    if (isOpen(stored)) return stored;
    for (const id of transcript.ids()) {
      const author = isUniqueId(id) ? this.#authors.of(nameOf(circle, id)) : undefined;
      if (isOpen(author)) return author;
    }
    return undefined;
  }

  #byLongReply(circle: TurnName, transcript: Transcript): Said | undefined {
    const texts = Array.from(transcript.replies(), ({ text }) => text);
    for (const index of texts.keys()) {
      const name = nameIfLong(circle, texts.slice(index, index + MOST_IN_A_ROW));
      const author = name === undefined ? undefined : this.#authors.of(name);
      if (isOpen(author)) return author;
    }
    return undefined;
  }

  #uncontinued(names: readonly TurnName[]): Said | undefined {
    for (const name of names) {
      const author = this.#authors.of(name);
      if (!isOpen(author)) continue;
      if (!author.continued) return author;
      // A second caller has it, so there may be more.
      this.#authors.set(name, COMMON);
    }
    return undefined;
  }
}
