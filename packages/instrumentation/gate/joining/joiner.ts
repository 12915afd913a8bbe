import type { Context } from "@opentelemetry/api";
import type { ModelRequest, ReplyContent, TurnName } from "../../formats/index.ts";
import type { Conversation } from "../../run/conversation.ts";
import type { Opening } from "../../run/describe-run.ts";
import type { Run } from "../../run/run.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { ReadCall } from "../call.ts";
import type { Said } from "./authors.ts";
import { Carried } from "./carried.ts";
import { circleOf } from "./circle.ts";
import { OneCallRuns } from "./one-call-runs.ts";
import { OwnAnswer } from "./own-answer.ts";
import { plain } from "./plain-text.ts";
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

interface Found {
  conversation: Conversation;
  /** It `repeats` a call that got no answer, `carries` a reply in its history, or `quotes` one. */
  how: "opens" | "repeats" | "carries" | "quotes";
}

/** Finds the run of a call that is inside no boundary. It goes by what models wrote, which it keeps as hashes. */
export class Joiner {
  readonly #runtime: Runtime;
  readonly #unanswered = new Unanswered();
  readonly #carried = new Carried();
  readonly #quotes = new Quotes();
  readonly #oneCallRuns = new OneCallRuns();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  join(call: ReadCall, context: Context): JoinedCall {
    const { request } = call;
    const facts = { model: request.model };
    const opening: Opening = { ...call.labels, boundary: "conversation", facts, context };
    const circle = circleOf(call, this.#runtime.labelsFor(opening));
    const found = this.#find(circle, request, opening);
    const { conversation, how } = found;
    const run = conversation.run as Run;
    if (how === "opens") this.#oneCallRuns.opened(run, this.#runtime.isAgent);
    else this.#oneCallRuns.continued(conversation.root);

    const ownThread = how === "carries" || (how === "repeats" && conversation.replies > 0);
    const answer = new OwnAnswer(run, request.transcript, ownThread);
    let heard = false;
    let replied = false;
    return {
      run,
      partial: () => answer.text,
      callStarted: () => conversation.callStarted(),
      hear: (reply) =>
        run.services.warnings.guarded("noting a reply", () => {
          answer.hear(reply);
          if (!heard) this.#note(circle, found, request, reply);
          // A background reply is first heard of with nothing but its id.
          heard ||= reply.text() !== "" || reply.toolCalls.length > 0;
          replied = true;
        }),
      callEnded: (failed, mayRepeat) => {
        const continued = how !== "opens" && conversation.root.replies > 0;
        if (mayRepeat || (continued && !replied))
          this.#unanswered.add(circle, this.#said(conversation, false), request, continued);
        conversation.callEnded(failed);
      },
    };
  }

  #find(circle: TurnName, request: ModelRequest, opening: Opening): Found {
    const { conversations, clock } = this.#runtime;
    const { transcript } = request;
    const repeated = this.#unanswered.find(circle, request);
    const continued =
      repeated ?? (transcript && this.#carried.find(circle, transcript, request.toolResults().length > 0));
    if (continued) {
      continued.continued = true;
      return {
        conversation: continued.conversation.open as Conversation,
        how: repeated ? "repeats" : "carries",
      };
    }

    const quoted = transcript && this.#quotes.find(circle, transcript, clock.now());
    const conversation = quoted?.conversation.open;
    if (!quoted || !conversation) return { conversation: conversations.start(opening), how: "opens" };
    const isSubAgent = quoted.asksTools && !quoted.continued && conversation.awaitsTools;
    return {
      conversation: isSubAgent ? conversations.start(opening, conversation) : conversation,
      how: "quotes",
    };
  }

  #note(circle: TurnName, { conversation, how }: Found, request: ModelRequest, reply: ReplyContent): void {
    const { transcript } = request;
    const said = this.#said(conversation, reply.toolCalls.length > 0);
    if (how === "opens" && (!said.asksTools || request.forcesTool)) this.#oneCallRuns.answered(conversation);
    if (transcript) {
      let given: string | undefined;
      const requestText = () => {
        given ??= plain(transcript.allText().join(" "));
        return given;
      };
      this.#carried.add(circle, said, transcript, reply, requestText);
      this.#quotes.add(circle, said, reply, requestText);
    }
    conversation.replies++;
  }

  #said(conversation: Conversation, asksTools: boolean): Said {
    return { conversation, at: this.#runtime.clock.now(), asksTools, continued: false };
  }
}
