/** Stands for a history, a text or an id. */
export type Hash = string;

/** A reply of the model's, as a later request repeats it. */
export interface CarriedReply {
  /** The turns that it takes up. */
  from: number;
  to: number;
  /** Without reasoning. */
  text: string;
  toolCalls: { id: string; name: string; args: unknown }[];
}

/** What a request shows of the conversation that it is a part of. Each part is read only when asked for. */
export interface Transcript {
  /** How many turns it has, without the system prompt. */
  readonly length: number;
  /** The id of the reply or conversation that the provider prepends from its store. */
  readonly storedHistory: string | undefined;
  /** The ids by which a later request can ask the provider for this turn. */
  storedAs(replyId: string): string[];
  /** Latest first. */
  replies(): Iterable<CarriedReply>;
  /** Of tool calls and of a reply's items, and signatures of reasoning. Latest first. */
  ids(): Iterable<string>;
  /** Stands for the system prompt and this many turns. */
  historyHash(turns: number): Hash;
  /** Stands for the last of this many turns, whatever comes before it. */
  lastTurnHash(turns: number): Hash;
  /** Digests of what a provider puts before the turns. */
  head(): { tools: number; system: number };
  /** The text of its last turn. */
  lastText(): string;
  /** The text of its turns, without any system prompt. */
  dialogue(): string[];
  /** All other text that the model is given, such as system prompts and tools. */
  instructions(): string[];
}
