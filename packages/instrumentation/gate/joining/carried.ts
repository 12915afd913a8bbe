import { canonicalText } from "../../../core/index.ts";
import {
  type CarriedReply,
  type Hash,
  hashOf,
  isUniqueId,
  type ReplyContent,
  type ToolCall,
  type Transcript,
} from "../../formats/index.ts";
import { Authors, COMMON, type Exchange, isOpen } from "./authors.ts";
import { LongReplies, MOST_IN_A_ROW } from "./long-replies.ts";
import { type RequestText, squeezed } from "./plain-text.ts";

/** In place of the history before a tool call, for one that counts after any. */
const ANYWHERE = "";

const hashOfCall = ({ id, name, args }: ToolCall): Hash => hashOf(id, name, canonicalText(args || {}));

/** With and without its id: where a provider gives a call none, the app may have made one up. */
const hashesOfCalls = ({ toolCalls }: CarriedReply): Hash[] =>
  toolCalls.flatMap((call) => [hashOfCall(call), hashOfCall({ ...call, id: "" })]);

function latestReplies(transcript: Transcript, count: number): CarriedReply[] {
  const replies: CarriedReply[] = [];
  for (const reply of transcript.replies()) if (replies.push(reply) === count) break;
  return replies;
}

/**
 * Finds the run whose reply a request carries in its history. A unique id or a long reply counts wherever it
 * stands. A short reply or a tool call counts only once, and only after what it followed.
 */
export class CarriedReplies {
  readonly #authors = new Authors();
  readonly #longReplies = new LongReplies(this.#authors);

  add(exchange: Exchange, transcript: Transcript, reply: ReplyContent, request: RequestText): void {
    this.#addIds(exchange, transcript, reply);

    const text = reply.text();
    const earlier = latestReplies(transcript, MOST_IN_A_ROW);
    // The caller may have written the start of the reply. The next request has the whole in its place.
    const prefill = earlier[0]?.to === transcript.length ? earlier.shift() : undefined;
    const whole = (prefill?.text ?? "") + text;
    const own = earlier.slice(0, exchange.conversation.replies).map((each) => each.text);
    this.#longReplies.add(exchange, whole, own, request);

    const turns = prefill?.from ?? transcript.length;
    const history = transcript.historyHash(turns);
    const addAfter = (before: Hash, written: string) =>
      this.#authors.addUntilContinued(hashOf(exchange.caller, before, written), exchange);
    if (reply.toolCalls.length === 0)
      for (const each of new Set([whole, text])) addAfter(history, squeezed(each));
    for (const call of reply.toolCalls) {
      // An id such as `call_0` says nothing, but with the call's name and arguments it may.
      const places = isUniqueId(call.id) ? [history] : [history, transcript.lastTurnHash(turns), ANYWHERE];
      const hash = hashOfCall(call);
      for (const before of places) addAfter(before, hash);
    }
  }

  /** The exchange that the request continues, by the surest sign first. */
  find(caller: Hash, transcript: Transcript, hasToolResults: boolean): Exchange | undefined {
    const [last, lastButOne] = latestReplies(transcript, 2);
    const afterItsHistory = (reply: CarriedReply | undefined, withText: boolean) => {
      if (!reply) return [];
      const history = transcript.historyHash(reply.from);
      const parts = [...hashesOfCalls(reply), ...(withText ? [squeezed(reply.text)] : [])];
      return parts.map((part) => hashOf(caller, history, part));
    };
    const afterTrimmedHistory = (reply: CarriedReply) => {
      const calls = hashesOfCalls(reply);
      const places = [transcript.lastTurnHash(reply.from), ANYWHERE];
      return places.flatMap((before) => calls.map((call) => hashOf(caller, before, call)));
    };

    // The app may have written the model's last turn: the start of a reply, or a filler after tool results.
    const inPlace = this.#uncontinued([
      ...afterItsHistory(last, true),
      ...afterItsHistory(lastButOne, last?.to === transcript.length),
    ]);
    const sure =
      this.#byId(caller, transcript) ??
      inPlace ??
      this.#longReplies.find(
        caller,
        Array.from(transcript.replies(), ({ text }) => text),
      );
    const latest =
      inPlace ?? (last && hasToolResults ? this.#uncontinued(afterTrimmedHistory(last)) : undefined);
    return !sure || latest?.conversation === sure.conversation ? latest : sure;
  }

  #addIds(exchange: Exchange, transcript: Transcript, reply: ReplyContent): void {
    const { caller } = exchange;
    for (const id of transcript.storedAs(reply.id)) {
      // A stored conversation keeps its id, and belongs to the run that used it last.
      if (id === transcript.storedHistory) this.#authors.set(hashOf(caller, id), exchange);
      else this.#authors.add(hashOf(caller, id), exchange);
    }
    const written = new Set([...reply.itemIds, ...reply.toolCalls.map((call) => call.id)].filter(isUniqueId));
    if (written.size > 0) for (const copied of transcript.ids()) written.delete(copied);
    for (const id of written) this.#authors.add(hashOf(caller, id), exchange);
  }

  #byId(caller: Hash, transcript: Transcript): Exchange | undefined {
    const { storedHistory } = transcript;
    const stored = storedHistory ? this.#authors.get(hashOf(caller, storedHistory)) : undefined;
    if (isOpen(stored)) return stored;
    for (const id of transcript.ids()) {
      const author = isUniqueId(id) ? this.#authors.get(hashOf(caller, id)) : undefined;
      if (isOpen(author)) return author;
    }
    return undefined;
  }

  #uncontinued(hashes: readonly Hash[]): Exchange | undefined {
    for (const hash of hashes) {
      const author = this.#authors.get(hash);
      if (!isOpen(author)) continue;
      if (!author.continued) return author;
      // A second caller has it, so there may be more.
      this.#authors.set(hash, COMMON);
    }
    return undefined;
  }
}
