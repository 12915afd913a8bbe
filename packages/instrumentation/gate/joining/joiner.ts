import type { Context } from "@opentelemetry/api";
import type { Hash, ModelRequest, ReplyContent } from "../../formats/index.ts";
import type { Conversation } from "../../run/conversation.ts";
import type { Opening } from "../../run/describe-run.ts";
import type { Run } from "../../run/run.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { ReadCall } from "../call.ts";
import type { Exchange } from "./authors.ts";
import { callerOf } from "./caller.ts";
import { CarriedReplies } from "./carried.ts";
import { OneCallRuns } from "./one-call-runs.ts";
import { OwnAnswer } from "./own-answer.ts";
import { RequestText } from "./plain-text.ts";
import { Quotes } from "./quotes.ts";
import { Unanswered } from "./unanswered.ts";

/** One model call in its conversation. */
export interface JoinedCall {
  readonly run: Run;
  /** What a refusal of the call may show as `partial`. */
  partial(): string | undefined;
  callStarted(): void;
  /** Lets later calls be joined by this reply, or by as much of it as came. */
  hear(reply: ReplyContent): void;
  /**
   * @param failed False for a call that was refused.
   * @param mayRepeat The caller got no whole reply, and the same request may get one.
   */
  callEnded(failed: boolean, mayRepeat?: boolean): void;
}

interface Asked {
  caller: Hash;
  request: ModelRequest;
  /** Undefined for work that has no turns. */
  text: RequestText | undefined;
}

interface Found {
  conversation: Conversation;
  /** It `repeats` a call that got no answer, `carries` a reply in its history, or `quotes` one. */
  how: "opens" | "repeats" | "carries" | "quotes";
}

/** Finds the run of a call that is inside no boundary. It goes by what models wrote, which it keeps as hashes. */
export class Joiner {
  readonly #runtime: Runtime;
  readonly #unanswered = new Unanswered();
  readonly #carried = new CarriedReplies();
  readonly #quotes = new Quotes();
  readonly #oneCallRuns = new OneCallRuns();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  join(call: ReadCall, context: Context): JoinedCall {
    const { request } = call;
    const facts = { model: request.model };
    const opening: Opening = { ...call.labels, boundary: "conversation", facts, context };
    const caller = callerOf(call, this.#runtime.labelsFor(opening));
    const { transcript } = request;
    const asked = { caller, request, text: transcript && new RequestText(transcript) };
    const found = this.#find(asked, opening);
    const { conversation, how } = found;
    const run = conversation.run as Run;
    if (how === "opens") this.#oneCallRuns.opened(run, this.#runtime.isAgent);
    else this.#oneCallRuns.continued(conversation.root);

    const ownThread = how === "carries" || (how === "repeats" && conversation.replies > 0);
    const answer = new OwnAnswer(run, transcript, ownThread);
    let heard = false;
    let replied = false;
    return {
      run,
      partial: () => answer.text,
      callStarted: () => conversation.callStarted(),
      hear: (reply) =>
        run.services.warnings.guarded("noting a reply", () => {
          answer.hear(reply);
          if (!heard) this.#note(asked, found, reply);
          // A background reply is first heard of with nothing but its id.
          heard ||= reply.text() !== "" || reply.toolCalls.length > 0;
          replied = true;
        }),
      callEnded: (failed, mayRepeat) => {
        const continued = how !== "opens" && conversation.root.replies > 0;
        if (mayRepeat || (continued && !replied))
          this.#unanswered.add(this.#exchange(caller, conversation, false), request, continued);
        conversation.callEnded(failed);
      },
    };
  }

  #find({ caller, request, text }: Asked, opening: Opening): Found {
    const { conversations, clock } = this.#runtime;
    const { transcript } = request;
    const repeated = this.#unanswered.find(caller, request);
    const continued =
      repeated ?? (transcript && this.#carried.find(caller, transcript, request.toolResults().length > 0));
    if (continued) {
      continued.continued = true;
      return {
        conversation: continued.conversation.open as Conversation,
        how: repeated ? "repeats" : "carries",
      };
    }

    const quoted = text && this.#quotes.find(caller, text, clock.now());
    const conversation = quoted?.conversation.open;
    if (!quoted || !conversation) return { conversation: conversations.start(opening), how: "opens" };
    const isSubAgent = quoted.asksTools && !quoted.continued && conversation.awaitsTools;
    return {
      conversation: isSubAgent ? conversations.start(opening, conversation) : conversation,
      how: "quotes",
    };
  }

  #note({ caller, request, text }: Asked, { conversation, how }: Found, reply: ReplyContent): void {
    const { transcript } = request;
    const exchange = this.#exchange(caller, conversation, reply.toolCalls.length > 0);
    if (how === "opens" && (!exchange.asksTools || request.forcesTool))
      this.#oneCallRuns.answered(conversation);
    if (transcript && text) {
      this.#carried.add(exchange, transcript, reply, text);
      this.#quotes.add(exchange, reply, text);
    }
    conversation.replies++;
  }

  #exchange(caller: Hash, conversation: Conversation, asksTools: boolean): Exchange {
    return { caller, conversation, at: this.#runtime.clock.now(), asksTools, continued: false };
  }
}
