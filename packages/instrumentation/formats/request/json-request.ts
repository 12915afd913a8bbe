import { type Exposure, type ModelTraits, traitsOf } from "../../../core/index.ts";
import type { Hash } from "../contract/transcript.ts";
import type {
  CountRequest,
  MeasuredTurn,
  ModelRequest,
  ReplyHead,
  ReplyReader,
  ToolResult,
  WireCall,
} from "../contract/wire-format.ts";
import { type Host, hostOf } from "../facts/hosts.ts";
import type { Json } from "../json/scan.ts";
import type { ReplyEvents } from "../reply/reply-events.ts";
import { EventReader } from "../reply/reply-reader.ts";
import type { Allowance } from "./allowance.ts";
import { type Counting, countRequest } from "./count-request.ts";
import { hashOf } from "./hash.ts";
import { History, type Speaker } from "./history.ts";
import { estimateInput, type Input, unseenInput } from "./input-estimate.ts";
import { RequestShape } from "./request-shape.ts";
import { counterFor } from "./stretch-tokens.ts";
import { mediaOf, type Survey, surveyOf } from "./survey.ts";
import { JsonTranscript } from "./transcript.ts";

/** What all formats share in reading a request: its identity and its input. A subclass reads the rest. */
export abstract class JsonRequest {
  readonly provider: string;
  readonly model: string;
  operation = "chat";
  stream = false;
  maxOutputTokens: number | undefined;
  choices = 1;
  reasons: boolean;
  readonly tools: string[] = [];
  forcesTool = false;

  protected readonly call: WireCall;
  protected readonly body: Json;
  protected readonly host: Host;
  protected readonly traits: ModelTraits;
  /** How a stream is framed when its content type does not say. */
  protected streamType = "text/event-stream";
  protected serviceTier: string | undefined;
  /** The provider works on after the caller has gone, and the reply is fetched later. */
  protected background = false;
  protected outputMedia: Exposure["outputMedia"];
  /** What the provider adds to the request: hosted tools, stored prompts, its own instructions. */
  protected readonly allowance: Allowance = { tokens: 0, stored: 0, hosted: 0, readings: 1, uses: undefined };
  /** Whether the provider may store this turn, for a later request to name. */
  protected stored = false;
  /** The reply or conversation that the provider prepends from its store. */
  protected storedHistory: string | undefined;
  /** Set if it only asks for more of the stored reply: the most that this may have come to. */
  protected resumedTokens: number | undefined;

  #survey: Survey | undefined;
  #history: History | undefined;
  #shape: RequestShape | undefined;
  #transcript: JsonTranscript | undefined;
  #results: ToolResult[] | undefined;

  constructor(call: WireCall, body: Json, model: string, ownProvider: string) {
    this.call = call;
    this.body = body;
    this.host = hostOf(call.url);
    this.provider = this.host.provider ?? ownProvider;
    this.model = model;
    this.traits = traitsOf(model);
    this.reasons = this.traits.reasons;
  }

  /** The conversation's items, and the members that stand before them. */
  protected abstract conversation(): { items: Json[]; preamble?: (Json | undefined)[] };
  protected abstract resultsIn(turn: Json): ToolResult[];
  protected abstract replyEvents(): ReplyEvents<never>;
  abstract answer(text: string): ReturnType<ModelRequest["answer"]>;

  protected counting(): Counting | undefined {
    return undefined;
  }

  protected speaker(item: Json): Speaker {
    const role = item.text("role");
    if (role === "assistant" || role === "model") return "model";
    return role === "system" || role === "developer" ? "system" : "caller";
  }

  protected get survey(): Survey {
    this.#survey ??= surveyOf(this.body);
    return this.#survey;
  }

  /** Claude's signed thinking is bound to the tools that it saw, so they must stay as they are. */
  protected get hasSealedReasoning(): boolean {
    return this.survey.attachments.some(({ kind }) => kind === "sealed");
  }

  private get history(): History {
    if (!this.#history) {
      const { items, preamble = [] } = this.conversation();
      this.#history = new History(items, this.speaker, preamble);
    }
    return this.#history;
  }

  get regional(): boolean | undefined {
    return this.host.regional;
  }

  get exposure(): Exposure {
    const { attachments, cacheWrite } = this.survey;
    return {
      serviceTier: this.serviceTier,
      regional: this.regional,
      cacheWrite,
      inputMedia: mediaOf(attachments),
      outputMedia: this.outputMedia,
      hostedUses: this.allowance.uses,
    };
  }

  toolResults(): ToolResult[] {
    if (!this.#results) {
      const { history } = this;
      this.#results = [];
      for (const turn of history.turns.slice(history.lastReply().to))
        this.#results.push(...this.resultsIn(turn));
    }
    return this.#results;
  }

  get transcript(): JsonTranscript {
    this.#transcript ??= new JsonTranscript(this.body, this.history, {
      storedHistory: this.storedHistory,
      storedAs: (replyId) => (this.stored ? this.storedAs(replyId).filter(Boolean) : []),
    });
    return this.#transcript;
  }

  get key(): Hash {
    return this.history.ownKey;
  }

  continues(): Hash[] {
    const { history, storedHistory } = this;
    const ids = this.toolResults()
      .map(({ id }) => id)
      .filter(Boolean);
    const hashes = history.continues(ids, () => this.resultsIn(history.turns.at(-1) as Json).length > 0);
    return storedHistory ? [hashOf(storedHistory), ...hashes] : hashes;
  }

  /** The ids by which a later request can ask the provider for this turn. */
  protected storedAs(replyId: string): string[] {
    return [replyId];
  }

  links(replyId: string, callIds: readonly string[]): Hash[] {
    // Turns that follow a stored history do not say which conversation they are in.
    const links = this.storedHistory ? callIds.map((id) => hashOf(id)) : this.history.links(callIds);
    if (!this.stored) return links;
    this.shape.stored = this.transcript.storedAs(replyId).map((id) => hashOf(id));
    return [...this.shape.stored, ...links];
  }

  get shape(): RequestShape {
    this.#shape ??= new RequestShape(this.model, this.body, this.history);
    return this.#shape;
  }

  estimateInput(previous?: MeasuredTurn): number {
    return estimateInput(this.input, previous);
  }

  unseenInput(previous?: MeasuredTurn) {
    return unseenInput(this.input, previous);
  }

  private get input(): Input {
    const { body, history, shape, allowance, traits, reasons, storedHistory, resumedTokens } = this;
    const { attachments } = this.survey;
    const hasTools = this.tools.length > 0;
    return {
      body,
      history,
      shape,
      attachments,
      allowance,
      traits,
      hasTools,
      reasons,
      storedHistory,
      resumedTokens,
    };
  }

  countRequest(): CountRequest | undefined {
    // A signature covers the address and the body, so it does for no other request.
    const counting = this.call.header("authorization")?.startsWith("AWS4-") ? undefined : this.counting();
    return counting && countRequest(counting, this.allowance);
  }

  readReply(reply: ReplyHead): ReplyReader {
    return new EventReader(this.replyEvents(), reply, {
      streamType: this.stream ? this.streamType : undefined,
      countTokens: counterFor(this.traits),
    });
  }
}
