import { allOutput, RepetitionWatch } from "../../../core/index.ts";
import type {
  Reply,
  ReplyContent,
  ReplyHead,
  ReplyReader,
  SeenUsage,
  ToolCall,
} from "../contract/wire-format.ts";
import { AWS_EVENT_STREAM, AwsEventStream } from "./aws-event-stream.ts";
import { DONE, type Framing, type Listener } from "./framing.ts";
import { JsonSequence } from "./json-sequence.ts";
import type { ReplyEvents } from "./reply-events.ts";
import { ServerSentEvents } from "./server-sent-events.ts";
import { costOf } from "./usage.ts";
import { WholeBody } from "./whole-body.ts";

/** What a reader needs to know of the request. */
interface Asked {
  /** How the stream is framed if its content type does not say. Undefined for a plain reply. */
  streamType?: string | undefined;
  /** Estimates a text's tokens for the request's model. A reply keeps it, so it must not hold the request. */
  countTokens(text: string): number;
}

const isObject = (value: unknown): boolean => typeof value === "object" && value !== null;

/** Joins a format's events to the framing that the reply came in. */
export class EventReader<Event> implements ReplyReader, Listener {
  readonly neverHidden: RegExp | undefined;
  repeats = false;
  private readonly repetition = { text: new RepetitionWatch(), otherText: new RepetitionWatch() };
  private readonly events: ReplyEvents<Event>;
  private readonly framing: Framing;
  private readonly countTokens: Asked["countTokens"];
  private readonly logprobs: number[][] = [];
  private text = "";

  constructor(events: ReplyEvents<Event>, head: ReplyHead, { streamType, countTokens }: Asked) {
    this.events = events;
    this.neverHidden = events.hiddenEvent?.ruledOutBy;
    this.countTokens = countTokens;
    const stated = head.contentType.toLowerCase();
    const type = /json|event-?stream/.test(stated) ? stated : (streamType ?? "");
    if (stated.startsWith("audio/")) this.framing = { push: (chunk) => chunk, end() {} };
    else if (type.includes(AWS_EVENT_STREAM)) this.framing = new AwsEventStream(this);
    else if (type.includes("event-stream")) this.framing = new ServerSentEvents(this);
    else if (streamType) this.framing = new JsonSequence(this);
    else this.framing = new WholeBody(this, events.hasVectors);
    // LiteLLM sends its header ahead of a stream too, before it knows the cost, and 0 for a model it cannot price.
    if (!streamType) events.reportedCost = costOf(head.header("x-litellm-response-cost")) || undefined;
  }

  get complete(): boolean {
    return this.events.complete;
  }

  get usageDue(): boolean {
    const { finished, betweenBlocks, complete, usage, error } = this.events;
    return (finished || betweenBlocks) && !complete && !usage && !error;
  }

  get toolCalls(): readonly ToolCall[] {
    return this.events.toolCalls;
  }

  push(chunk: Uint8Array): Uint8Array {
    return this.framing.push(chunk);
  }

  event(value: unknown): boolean {
    const { events } = this;
    if (value === DONE) events.done();
    if (!isObject(value)) return false;
    try {
      events.read(value as Event);
      this.text += events.text(value as Event) ?? "";
      // Repetition inside a tool call's arguments is not looked for.
      this.repeats ||=
        this.repetition.text.finds(this.text) || this.repetition.otherText.finds(events.otherText);
      for (const candidates of events.logprobs(value as Event) ?? []) this.logprobs.push(candidates);
      return events.hiddenEvent?.is(value as Event) ?? false;
    } catch {
      // An event in a shape that no provider documents. The caller still gets it, and we read on.
      return false;
    }
  }

  soFar(): ReplyContent {
    const { id, itemIds, toolCalls, wholeText } = this.events;
    const text = wholeText || this.text;
    return { id, itemIds: [...itemIds], toolCalls, text: () => text };
  }

  end(): Reply {
    const { events, framing, logprobs, countTokens } = this;
    const rest = framing.end();
    const { id, usage, error, toolCalls, nextFetch } = events;
    const text = events.wholeText || this.text;
    const wrote = events.started || text || events.otherText || toolCalls.length > 0;
    const readLater = nextFetch && ((head: ReplyHead) => new EventReader(nextFetch(), head, { countTokens }));
    return {
      rest,
      id,
      model: events.model,
      usage,
      sideCalls: events.sideCalls,
      reportedCost: events.reportedCost,
      cut: events.cut,
      error,
      earlyErrorStatus: wrote || usage ? undefined : events.errorStatus,
      finished: events.finished && !error,
      repeats: this.repeats,
      seen: () => this.seen(text),
      pending: readLater && id ? { id, readReply: readLater } : undefined,
      toolCalls,
      itemIds: [...events.itemIds],
      text: () => text,
      logprobs: () => (logprobs.length > 0 ? logprobs : undefined),
    };
  }

  private seen(text: string): SeenUsage {
    const { otherText, toolCalls, usageSoFar: counted } = this.events;
    const calls = toolCalls.map(
      ({ name, args }) => name + (typeof args === "string" ? args : JSON.stringify(args ?? {})),
    );
    const written = this.countTokens(text + otherText + calls.join(""));
    return {
      input: counted && { ...counted, tokens: { ...counted.tokens, output: 0, reasoning: 0 } },
      outputTokens: Math.max(written, counted ? allOutput(counted.tokens) : 0),
    };
  }
}

export const jsonReply = (value: unknown) => ({
  contentType: "application/json",
  body: JSON.stringify(value),
});
