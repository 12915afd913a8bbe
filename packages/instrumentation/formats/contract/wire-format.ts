import type { Exposure, Nanos, Usage } from "../../../core/index.ts";
import type { Hash, Transcript } from "./transcript.ts";

/** One HTTP attempt, as far as a format needs it. */
export interface WireCall {
  url: string;
  header(name: string): string | undefined;
  body: string;
}

/** One provider API. */
export interface WireFormat {
  /** Matches the paths (no query) that take a POST in this format. */
  readonly path: RegExp;
  /** Undefined when the body shows that it is not a model call after all. */
  read(call: WireCall): ModelRequest | undefined;
}

/** What the gate wants changed. A format leaves out whatever its provider would reject. */
export interface Edits {
  /** Per choice, reasoning included. A thinking budget is lowered to leave room for an answer under it. */
  maxOutputTokens?: number | undefined;
  model?: string | undefined;
  /** Tell the model in words to answer with what it has. The words are appended, so the prompt cache is kept. */
  final?: boolean | undefined;
  /** Say those words, and forbid tools by the tool choice too. */
  toolsOff?: boolean | undefined;
  /** At most one tool call in the reply. */
  oneTool?: boolean | undefined;
  /** Tools that the model should not call. */
  dropTools?: readonly string[] | undefined;
  /** A warm prompt cache is worth more than dropping tools: do that only in a way that keeps the cache. */
  keepCache?: boolean | undefined;
  /** Ask for the log probabilities of the top candidates. */
  logprobs?: boolean | undefined;
  /** Do not add `stream_options` to ask for a stream's usage: this host rejects them. */
  noUsage?: boolean | undefined;
  /** Write the cap as `max_tokens` where it would be `max_completion_tokens`, and the reverse. */
  otherCapName?: boolean | undefined;
}

/** The attempt to send. Members are absent when they stay as written. */
export interface Rewritten {
  url?: string;
  headers?: Record<string, string>;
  body?: string;
}

/** An earlier turn of the same conversation, with what it really used. */
export interface MeasuredTurn {
  /** That request's `shape`. */
  shape: unknown;
  inputTokens: number;
  outputTokens: number;
}

/** What a request lets the provider bill beyond one capped reply from its model. */
export interface ExtraWork {
  /** An allowance for output that the cap does not bound. */
  outputTokens?: number;
  /** Other models that may work on it, such as fallbacks. */
  models?: readonly string[];
  /** They stand in for a model that fails, and only the one that answers is billed. */
  instead?: boolean;
}

/** Asks the provider to count a request's input, which is free. POST it with that request's own headers. */
export interface CountRequest {
  url: string;
  body: string;
  /**
   * From the text of a successful reply, the figure to use in place of `estimateInput`: the count, a small
   * margin and the allowance for hosted tools. Undefined if the reply holds no count.
   */
  read(reply: string): number | undefined;
}

export interface ModelRequest {
  /** A `gen_ai.provider.name`: by host where the host is known, else the format's own provider. */
  readonly provider: string;
  /** A `gen_ai.operation.name`. */
  readonly operation: string;
  readonly model: string;
  /**
   * Pictures, speech, transcripts and rankings are often billed by the piece. Such a request is a model call only
   * if its model has a price by the token and no tool pays for it. Otherwise it is work that cannot be priced.
   */
  readonly onlyIfPriced?: boolean | undefined;
  readonly stream: boolean;
  /** The cap as written, per choice; 0 for embeddings. */
  readonly maxOutputTokens: number | undefined;
  readonly choices: number;
  /** Whether reasoning may use up the output cap. */
  readonly reasons: boolean;
  /** The lowest cap that this request can be given. Above any model's limit if it can be given none. */
  readonly leastOutputTokens: number;
  /** A cap below this changes its thinking budget, to a figure that depends on the cap alone. */
  readonly thinkingCap?: number | undefined;
  /** A change of its tool choice or thinking budget empties its prompt cache. */
  readonly cachesSettings?: boolean;
  readonly exposure: Exposure;
  /** Its address keeps it in one region. */
  readonly regional?: boolean | undefined;
  /** When it is sent to this model: its own, or one that it is moved to. */
  extraWork?(model: string): ExtraWork | undefined;
  /** The tools, run by the caller, that the model may call. */
  readonly tools: readonly string[];
  /** The request forces one named tool, as structured output does. That call is the answer, not a step. */
  readonly forcesTool: boolean;
  /** The tool results after the last assistant turn. */
  toolResults(): ToolResult[];

  /** Undefined for work that has no turns. */
  readonly transcript: Transcript | undefined;
  /** Identifies this history. Equal for a retry. */
  readonly key: Hash;
  /** The `links` and `key`s of turns whose measured usage may help its estimate, likeliest first. */
  continues(): Hash[];
  /** The hashes by which a later turn may find this one, given its reply's id and those of its tool calls. */
  links(replyId: string, callIds: readonly string[]): Hash[];
  /** Small, with no prompt text: what `estimateInput` needs to know of this request on the next turn. */
  readonly shape: unknown;
  /** A conservative count of all input tokens, with an allowance for what the provider adds unseen. */
  estimateInput(previous?: MeasuredTurn): number;
  /**
   * What the estimate can only guess at, if anything. `stored` is a history, prompt, cache or file that the
   * provider keeps or fetches and that `previous` does not account for; a count settles it. `hosted` is
   * what the provider's own tools will find, which no count covers.
   */
  unseenInput(previous?: MeasuredTurn): { stored: boolean; hosted: boolean } | undefined;
  /** Undefined where the API counts nothing, or not such a request. A gateway may still answer 404. */
  countRequest(): CountRequest | undefined;

  /** The request as it would be on another model. Undefined where `rewrite` would leave out that edit. */
  on(model: string): { reasons: boolean } | undefined;
  /** Also asks for usage where a stream would carry none. Each call starts afresh, and `readReply` follows the latest. */
  rewrite(edits: Edits): Rewritten;
  readReply(reply: ReplyHead): ReplyReader;
  /** A whole, valid reply in this format, streamed if the request was, that says `text` and used nothing. */
  answer(text: string): { contentType: string; body: string | Uint8Array };
}

export interface ReplyHead {
  contentType: string;
  header(name: string): string | undefined;
}

export interface ToolCall {
  /** "" where the provider gives none. */
  id: string;
  name: string;
  /** JSON text or a value. For fingerprints only. */
  args: unknown;
}

export interface ToolResult {
  id: string;
  /** Where the format repeats it; else "". */
  name: string;
  result: unknown;
  failed: boolean;
}

/** Reads a successful reply, plain or streamed, from chunks cut anywhere. */
export interface ReplyReader {
  /** Returns the bytes for the caller: the chunk itself, less a usage event that only we asked for. */
  push(chunk: Uint8Array): Uint8Array;
  /** The reply's last event has been pushed. Clients stop reading there, before the body ends. */
  readonly complete: boolean;
  /**
   * The model has stopped writing and the usage has not come yet, so it is worth reading on for a moment.
   * Some APIs mark only the end of each block: this turns false again if another block starts.
   */
  readonly usageDue: boolean;
  /** Its text or its reasoning has fallen into saying the same things over and over. */
  readonly repeats: boolean;
  /** The tool calls seen so far. Each is here once the event that names it is whole; a plain reply's, after `end`. */
  readonly toolCalls: readonly ToolCall[];
  /** What the model has written by now. */
  soFar(): ReplyContent;
  /** What was read, even of half a reply. Call it once. */
  end(): Reply;
}

/** Work that the provider did for a call and bills on top of its usage: a compaction, or an advisor's turn. */
export interface SideCall {
  /** "" for the call's own model. */
  model: string;
  usage: Usage;
}

/** What a reply shows of its cost before its final usage. */
export interface SeenUsage {
  /** The provider's count of the input, where a stream starts with one. Its output is 0. */
  input: Usage | undefined;
  /** An estimate of all that was written: text, visible reasoning and tool calls, of every choice. */
  outputTokens: number;
}

/** A reply that the provider is still working on. It holds no prompt text. */
export interface PendingReply {
  /** What `replyFetchedBy` gives for a later request that asks for it. */
  id: string;
  /** Reads the answer to such a request, plain or streamed. It may be `pending` again. */
  readReply(reply: ReplyHead): ReplyReader;
}

/** The parts of a reply that a later request may carry. */
export type ReplyContent = Pick<Reply, "id" | "itemIds" | "text" | "toolCalls">;

export interface Reply {
  /** Bytes that `push` had not yet returned. */
  rest: Uint8Array | undefined;
  id: string;
  model: string;
  /** Undefined unless the reply's final usage was read. */
  usage: Usage | undefined;
  sideCalls: readonly SideCall[] | undefined;
  /** What the provider or gateway says that it charged. */
  reportedCost: Nanos | undefined;
  /** The output cap ended it. */
  cut: boolean;
  /** The provider's error type, when a stream carried an error in place of its end. */
  error: string | undefined;
  /** Set if that error came before any output or usage: the HTTP status that the same error has outside a 200. */
  earlyErrorStatus: number | undefined;
  /** The model wrote to its end, so `seen` lacks only reasoning that the provider hides. */
  finished: boolean;
  /** As `ReplyReader.repeats`. */
  repeats: boolean;
  /** Stands for the gist of its text, where the text has stayed in another process. */
  gist?: string | undefined;
  /** For a reply with no `usage`. */
  seen(): SeenUsage;
  /** Set while a background reply is queued or running, also when its stream was left. It has no usage yet. */
  pending: PendingReply | undefined;
  toolCalls: readonly ToolCall[];
  /** The ids of its parts and the signatures of its reasoning, which a later request may carry. */
  itemIds: readonly string[];
  /** The answer's text. */
  text(): string;
  /** Per output token, the log probabilities of the top candidates, best first; undefined if not sent. */
  logprobs(): number[][] | undefined;
}
