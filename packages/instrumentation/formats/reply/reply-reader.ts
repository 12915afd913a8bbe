import type { Reply, ReplyHead, ReplyReader, ToolCall, TurnName } from "../contract/wire-format.ts";
import { AWS_EVENT_STREAM, AwsEventStream } from "./aws-event-stream.ts";
import { DONE, type Framing, type Listener, WholeBody } from "./framing.ts";
import { JsonSequence } from "./json-sequence.ts";
import { costOf, type ReplyEvents } from "./reply-events.ts";
import { ServerSentEvents } from "./server-sent-events.ts";

type Linker = (replyId: string, callIds: string[]) => readonly TurnName[];

const isObject = (value: unknown): boolean => typeof value === "object" && value !== null;

/** Joins a format's events to the framing that the reply came in. */
export class EventReader<Event> implements ReplyReader, Listener {
  readonly shown: RegExp | undefined;
  private readonly events: ReplyEvents<Event>;
  private readonly framing: Framing;
  private readonly pieces: string[] = [];
  private readonly logprobs: number[][] = [];
  /** Dropped at the end: it holds the request, and a reply is kept for its text. */
  private link: Linker | undefined;

  constructor(events: ReplyEvents<Event>, streamType: string | undefined, head: ReplyHead, link: Linker) {
    this.events = events;
    this.shown = events.unasked?.ruledOutBy;
    this.link = link;
    const stated = head.contentType.toLowerCase();
    const type = /json|event-?stream/.test(stated) ? stated : (streamType ?? "");
    if (type.includes(AWS_EVENT_STREAM)) this.framing = new AwsEventStream(this);
    else if (type.includes("event-stream")) this.framing = new ServerSentEvents(this);
    else if (streamType) this.framing = new JsonSequence(this);
    else this.framing = new WholeBody(this, events.hasVectors);
    // LiteLLM sends its header ahead of a stream too, before it knows the cost, and 0 for a model it cannot price.
    if (!streamType) events.reportedCost = costOf(head.header("x-litellm-response-cost")) || undefined;
  }

  get complete(): boolean {
    return this.events.complete;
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
      const text = events.text(value as Event);
      if (text) this.pieces.push(text);
      for (const candidates of events.logprobs(value as Event) ?? []) this.logprobs.push(candidates);
      return events.unasked?.is(value as Event) ?? false;
    } catch {
      // An event in a shape that no provider documents. The caller still gets it, and we read on.
      return false;
    }
  }

  end(): Reply {
    const { events, framing, pieces, logprobs } = this;
    const rest = framing.end();
    const callIds = events.toolCalls.map(({ id }) => id).filter(Boolean);
    const links = this.link?.(events.id, callIds) ?? [];
    this.link = undefined;
    return {
      rest,
      id: events.id,
      model: events.model,
      usage: events.usage,
      sideCalls: events.sideCalls,
      reportedCost: events.reportedCost,
      cut: events.cut,
      error: events.error,
      toolCalls: events.toolCalls,
      links,
      takeJson: () => framing.takeJson?.(),
      text: () => events.wholeText || pieces.join(""),
      logprobs: () => (logprobs.length > 0 ? logprobs : undefined),
    };
  }
}

export const jsonReply = (value: unknown) => ({
  contentType: "application/json",
  body: JSON.stringify(value),
});
