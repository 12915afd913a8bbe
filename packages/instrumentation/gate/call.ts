import type { Edits, ModelRequest, Reply, ReplyContent, Rewritten, ToolCall } from "../formats/index.ts";
import type { BudgetExceededError } from "../run/budget-error.ts";
import type { RunLabels } from "../run/identity.ts";
import type { Run } from "../run/run.ts";
import type { Body } from "./body.ts";

/** One POST, as an adapter hands it to the gate. */
export interface HttpCall {
  url: string;
  /** By their names in lower case. */
  headers: Readonly<Record<string, string | undefined>>;
  body: string;
  signal?: AbortSignal | undefined;
  /** A test's mock will answer, and may know the request only by its exact body. */
  mocked?: boolean | undefined;
  /** Is told which run the call is a step of. */
  onRun?: ((run: Run) => void) | undefined;
  /** For the conversation that it opens, if it is inside no boundary. It joins none of another tenant or user. */
  labels?: Partial<RunLabels> | undefined;
}

/** A provider's reply, as far as the gate reads it. An adapter adds what it needs to hand it on. */
export interface HttpReply {
  status: number;
  header(name: string): string | undefined;
  /** Takes the body over. Undefined if there is none. */
  openBody(): Body | undefined;
}

/** Sends the call to this address with these changes, under this signal in place of the caller's. */
export type Send<R extends HttpReply> = (
  changes: Rewritten & { url: string },
  signal: AbortSignal | undefined,
) => Promise<R>;

/** What the caller is to be given. */
export type Outcome<R extends HttpReply> =
  | {
      type: "reply";
      reply: R;
      /** Takes the place of the reply's own, if the gate has opened that. */
      body: Body | undefined;
      /** None of the body comes until all of it is checked, so its first read fails if the check does. */
      withheld: boolean;
      /** The body may be shorter than its `content-length`, since an event that only we asked for is taken out. */
      resized: boolean;
    }
  /** Nothing was sent. This stands in for a successful reply. */
  | { type: "answer"; contentType: string; body: string | Uint8Array };

/** A POST that has been read as a model call. */
export interface ReadCall extends HttpCall {
  request: ModelRequest;
  /** A signature covers the body, so it goes as written or not at all. */
  signed: boolean;
  /** It may not be moved to another model. */
  keepModel: boolean;
  /** If it may call no more tools, its tool choice must forbid them. Asking the model in words is not enough. */
  insists?: boolean | undefined;
  /** Has the provider count its input. Gives undefined if that cannot be done. */
  countInput?: (() => Promise<number | undefined>) | undefined;
}

/** How an attempt ended, in terms that can be told to another process. */
export type CallEnding =
  /** The provider answered with an error. `ofCap` is set if it rejected an output cap that the hold relies on. */
  | { type: "status"; status: number; ofCap?: boolean }
  /** The request or its reply failed, or the caller left. `neverSent` is the code of an error that shows this. */
  | { type: "failed"; error: string; neverSent?: string | undefined; reply?: Reply | undefined }
  /** The reply came to its end. It is undefined if it could not be read. The caller never sees a `discarded` one. */
  | { type: "ended"; reply: Reply | undefined; discarded?: boolean };

/** How an admitted call is to be sent. */
export interface CallPlan {
  edits: Edits;
  /** The cap in `edits` is what keeps the call within its hold. */
  needsCap: boolean;
  /** A ceiling may refuse the tool calls that the reply asks for. */
  checksTools: boolean;
  /** A reply with more tool calls is discarded, and the call is made again as one that `insists`. */
  mostToolCalls?: number | undefined;
  /** A stream that falls into repetition is cut off. */
  cutsRepetition?: boolean | undefined;
}

/** A model call whose worst case is held, from sending until it has settled. */
export interface AdmittedCall extends CallPlan {
  type: "admitted";
  /** Aborts with the caller's signal, or with a refusal when the budget cuts the call off. */
  signal: AbortSignal | undefined;
  /** Holds the tool calls that a stream has begun. Gives the error that must fail it if one cannot fit. */
  holdTools(calls: readonly ToolCall[]): Promise<BudgetExceededError | undefined>;
  /** Nobody is reading the reply, so other steps should not wait for it to settle. */
  stalled(): void;
  /** The caller has gone on with this much of the reply, which is still being read for its usage. */
  left?(reply: ReplyContent | undefined): void;
  /**
   * Books the call. Gives the error that must fail its reply, if any. Only the first call counts, but for those
   * whose reply is still `pending`.
   */
  settle(ending: CallEnding): Promise<BudgetExceededError | undefined>;
}

/** @throws BudgetExceededError if the call is refused. */
export type Admit = (call: ReadCall) => Promise<AdmittedCall | { type: "answer"; text: string }>;

/** How the layers above take part in admission. */
export type Interceptor = (next: Admit) => Admit;
