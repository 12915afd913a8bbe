import { type Exposure, type ModelTraits, traitsOf } from "../../../core/index.ts";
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
import { isUnseen } from "./attachment-tokens.ts";
import { type Counting, countRequest } from "./count-request.ts";
import { History, type Speaker } from "./history.ts";
import { type Allowance, counterFor, STORED_HISTORY_TOKENS, stretchTokens } from "./input-estimate.ts";
import { Mark } from "./mark.ts";
import { type Survey, surveyOf } from "./survey.ts";
import { FINAL_WORDS_TOKENS } from "./tool-edits.ts";
import { JsonTranscript } from "./transcript.ts";
import { nameOf, type TurnName } from "./turn-name.ts";

/** A chat template's marks around new turns. */
const TURN_TOKENS = 32;

function mediaOf(attachments: Survey["attachments"]): Exposure["inputMedia"] {
  const media = new Set<"audio" | "image" | "video">();
  for (const { kind } of attachments) {
    if (kind === "video") media.add("audio");
    if (kind !== "sealed" && kind !== "stored" && kind !== "opaque")
      media.add(kind === "document" ? "image" : kind);
  }
  return media.size > 0 ? [...media] : undefined;
}

/** What all formats share in reading a request: its identity and its input. A subclass spells the rest. */
export abstract class JsonRequest {
  readonly provider: string;
  readonly model: string;
  operation = "chat";
  stream = false;
  background = false;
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
  #mark: Mark | undefined;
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
      inputMedia: attachments.length > 0 ? mediaOf(attachments) : undefined,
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
    return new JsonTranscript(this.body, this.history, {
      storedHistory: this.storedHistory,
      storedAs: (replyId) => (this.stored ? this.storedAs(replyId).filter(Boolean) : []),
    });
  }

  get key(): TurnName {
    return this.history.ownKey;
  }

  continues(): TurnName[] {
    const { history, storedHistory } = this;
    const ids = this.toolResults()
      .map(({ id }) => id)
      .filter(Boolean);
    const names = history.continues(ids, () => this.resultsIn(history.turns.at(-1) as Json).length > 0);
    return storedHistory ? [nameOf(storedHistory), ...names] : names;
  }

  /** The ids by which a later request can ask the provider for this turn. */
  protected storedAs(replyId: string): string[] {
    return [replyId];
  }

  links(replyId: string, callIds: readonly string[]): TurnName[] {
    // Turns that follow a stored history do not say which conversation they are in.
    const links = this.storedHistory ? callIds.map((id) => nameOf(id)) : this.history.links(callIds);
    if (!this.stored) return links;
    this.mark.stored = this.transcript.storedAs(replyId).map((id) => nameOf(id));
    return [...this.mark.stored, ...links];
  }

  get mark(): Mark {
    this.#mark ??= new Mark(this.model, this.body, this.history);
    return this.#mark;
  }

  estimateInput(previous?: MeasuredTurn): number {
    const { tokens, stored, hosted, readings } = this.allowance;
    const words = this.tools.length > 0 ? FINAL_WORDS_TOKENS : 0;
    return Math.ceil(this.context(previous).tokens * readings + tokens + stored + hosted + words);
  }

  unseenInput(previous?: MeasuredTurn) {
    const { from, guessed } = this.context(previous);
    const fetched = this.survey.attachments.some(
      (each) => each.node.start >= from && isUnseen(each, this.traits),
    );
    const stored = guessed || fetched || (from === 0 && this.allowance.stored > 0);
    const hosted = this.allowance.hosted > 0;
    return stored || hosted ? { stored, hosted } : undefined;
  }

  countRequest(): CountRequest | undefined {
    // A signature covers the address and the body, so it does for no other request.
    const counting = this.call.header("authorization")?.startsWith("AWS4-") ? undefined : this.counting();
    return counting && countRequest(counting, this.allowance);
  }

  /** Its tokens, the place in the body up to which they were measured, and whether a stored history is guessed. */
  private context(previous: MeasuredTurn | undefined): { tokens: number; from: number; guessed?: boolean } {
    const mark = previous?.mark instanceof Mark ? previous.mark : undefined;
    if (this.storedHistory) {
      const measured = previous && mark?.stored?.includes(nameOf(this.storedHistory));
      if (!measured)
        return {
          tokens: this.bodyTokens() + (this.resumedTokens ?? STORED_HISTORY_TOKENS),
          from: 0,
          guessed: true,
        };
      const added = this.resumedTokens ? TURN_TOKENS : this.bodyTokens();
      return { tokens: previous.inputTokens + previous.outputTokens + added, from: 0 };
    }
    if (!previous || !mark || mark.turnsKey !== this.history.turnsKey(mark.turns))
      return { tokens: this.bodyTokens(), from: 0 };
    const grown = previous.inputTokens + this.tokensAfter(mark.turns, previous.outputTokens) + TURN_TOKENS;
    const tokens = mark.countsLike(this.mark) ? grown : Math.max(grown, this.bodyTokens());
    // The model's last reply was measured too, though the request may only name its items.
    const firstNew = Math.max(mark.turns, this.history.lastReply().to);
    return { tokens, from: this.history.turns[firstNew]?.start ?? this.body.end };
  }

  private bodyTokens(): number {
    const prompt = this.traits.promptTokens[this.tools.length > 0 ? 1 : 0];
    return stretchTokens(this.body, this.survey.attachments, this.traits) + prompt;
  }

  private tokensAfter(count: number, replyTokens: number): number {
    const { turns } = this.history;
    const start = turns[count]?.start;
    if (start === undefined) return 0;
    const stretch = { source: this.body.source, start, end: (turns.at(-1) as Json).end };
    // The reply's reasoning may be counted again as input, though the request shows little or none of it.
    return stretchTokens(stretch, this.survey.attachments, this.traits) + (this.reasons ? replyTokens : 0);
  }

  readReply(reply: ReplyHead): ReplyReader {
    return new EventReader(this.replyEvents(), reply, {
      streamType: this.stream ? this.streamType : undefined,
      countTokens: counterFor(this.traits),
    });
  }
}
