import type { Nanos, Usage } from "../../../core/index.ts";
import type { SideCall, ToolCall } from "../contract/wire-format.ts";

/** By an error's type, in any provider's words. */
const ERROR_STATUSES: readonly (readonly [RegExp, number])[] = [
  [/overloaded/i, 529],
  [/unavailable/i, 503],
  [/^(gateway_)?timeout|deadline/i, 504],
  [/rate_?limit|throttl|exhausted|quota/i, 429],
  [/invalid|validation|policy|image|context_length/i, 400],
];

const statusOf = (type: string): number => ERROR_STATUSES.find(([pattern]) => pattern.test(type))?.[1] ?? 500;

/** Gathers one reply from its events. A reply that is not streamed is a single event. */
export abstract class ReplyEvents<Event> {
  id = "";
  model = "";
  usage: Usage | undefined;
  sideCalls: SideCall[] | undefined;
  reportedCost: Nanos | undefined;
  cut = false;
  error: string | undefined;
  errorStatus: number | undefined;
  /** The stream's last event has come. */
  complete = false;
  /** The model has written all that it will. */
  finished = false;
  /** A block of the reply has ended, and no other has started. */
  betweenBlocks = false;
  /** The model has started on its output, though it may show none of it. */
  started = false;
  /** What the model wrote besides the answer's text and tool calls: reasoning, and other choices. */
  otherText = "";
  /** The latest running count, where a stream has one before its final usage. */
  usageSoFar: Usage | undefined;
  /** Set while the provider works on in the background: makes the reader of a later fetch. */
  nextFetch: (() => ReplyEvents<Event>) | undefined;
  /** Set by a format whose last event repeats the answer, which some gateways send only there. */
  wholeText = "";
  readonly toolCalls: ToolCall[] = [];
  readonly itemIds = new Set<string>();

  /** Set when we asked for the usage event and the caller did not: tells that event from the others. */
  hiddenEvent: { is(event: Event): boolean; ruledOutBy: RegExp } | undefined;

  /** The reply is mostly arrays of numbers that need not be read. */
  hasVectors = false;

  abstract read(event: Event): void;
  /** The part of the answer's text that an event carries. */
  abstract text(event: Event): string | null | undefined;

  /** `code` is the HTTP status that some providers put in an error. */
  protected fail(type: string | number | null | undefined, code?: unknown): void {
    this.error = String(type ?? "error");
    const stated = Number(code);
    this.errorStatus = stated >= 400 && stated < 600 ? stated : statusOf(this.error);
  }

  /** The stream has said that it is over. */
  done(): void {
    this.complete = true;
  }

  logprobs(_event: Event): number[][] | undefined {
    return undefined;
  }
}
