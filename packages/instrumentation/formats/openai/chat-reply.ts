import type { Exposure } from "../../../core/index.ts";
import type { ToolCall } from "../contract/wire-format.ts";
import { gatewayCost } from "../reply/gateway-usage.ts";
import { candidatesOf, type TokenLogprob } from "../reply/logprobs.ts";
import { type MixedUsage, mixedUsage } from "../reply/mixed-usage.ts";
import { ReplyEvents } from "../reply/reply-events.ts";

interface Called {
  name?: string | null;
  arguments?: unknown;
  input?: string;
}

interface Message {
  content?: string | { text?: string }[] | null;
  tool_calls?: { index?: number; id?: string | null; function?: Called; custom?: Called }[] | null;
  function_call?: Called | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
  refusal?: string | null;
}

interface Choice {
  index?: number;
  message?: Message;
  delta?: Message;
  text?: string;
  finish_reason?: string | null;
  logprobs?: { content?: TokenLogprob[] | null } | null;
  usage?: MixedUsage | null;
}

interface ChatEvent {
  id?: string;
  model?: string;
  service_tier?: string | null;
  choices?: Choice[] | null;
  usage?: MixedUsage | null;
  x_groq?: { usage?: MixedUsage };
  error?: { type?: string; code?: string | number } | null;
}

const USAGE_EVENT = {
  is: (event: ChatEvent) => Boolean(event.usage) && !event.choices?.length && !event.error,
  ruledOutBy: /"choices"\s*:\s*\[\s*\{/,
};

const firstChoice = (event: ChatEvent) => event.choices?.find((choice) => !choice.index);

interface Asked {
  model: string;
  stream: boolean;
  choices: number;
  exposure: Exposure;
}

/** A reply of Chat Completions or of the legacy Completions, from OpenAI or a host that imitates it. */
export class ChatReply extends ReplyEvents<ChatEvent> {
  private readonly callsByIndex = new Map<string, ToolCall>();
  /** OpenAI's search models charge for one search a call and do not report it. */
  private readonly searches: number;
  private readonly asksForAnHour: boolean;
  private readonly stream: boolean;
  /** As it was asked for, until the reply says. */
  private serviceTier: string | undefined;
  private counts: MixedUsage | undefined;
  /** The choices that have yet to finish. */
  private open: number;

  constructor({ model, stream, choices, exposure }: Asked, weAskedForUsage: boolean) {
    super();
    this.stream = stream;
    this.serviceTier = exposure.serviceTier;
    this.asksForAnHour = exposure.cacheWrite === "1h";
    this.open = choices;
    if (weAskedForUsage) this.hiddenEvent = USAGE_EVENT;
    this.searches = model.includes("-search-") ? 1 : 0;
  }

  read(event: ChatEvent): void {
    this.id ||= event.id ?? "";
    this.model ||= event.model ?? "";
    this.serviceTier = event.service_tier || this.serviceTier;
    if (event.error) this.fail(event.error.type ?? event.error.code, event.error.code);
    for (const choice of event.choices ?? []) {
      const message = this.messageOf(choice);
      const isWhole = Boolean(message) && message === choice.message;
      for (const [at, { index, id, function: named, custom }] of message?.tool_calls?.entries() ?? []) {
        this.readCall(`${choice.index}/${isWhole ? at : index}`, id, named ?? custom);
      }
      if (message?.function_call) this.readCall(`${choice.index}`, "", message.function_call);
      this.otherText += message?.reasoning_content ?? message?.reasoning ?? "";
      this.otherText += (choice.index ? this.contentOf(choice) : message?.refusal) ?? "";
      if (choice.finish_reason ? --this.open <= 0 : isWhole) this.finished = true;
      if (choice.finish_reason === "length") this.cut = true;
    }
    this.counts = event.usage ?? event.x_groq?.usage ?? event.choices?.[0]?.usage ?? this.counts;
    // Some hosts put a running count on every chunk.
    if (!this.counts) return;
    if (this.finished || event.choices?.every((choice) => !choice.delta) !== false)
      this.readUsage(this.counts);
    else this.usageSoFar = this.usageOf(this.counts);
  }

  override done(): void {
    super.done();
    if (this.counts && !this.finished) this.readUsage(this.counts);
    this.finished = true;
  }

  /** Perplexity sends both: in a stream `message` is all the text so far, and in a plain reply `delta` is empty. */
  private messageOf({ message, delta }: Choice): Message | undefined {
    return this.stream ? (delta ?? message) : (message ?? delta);
  }

  private contentOf(choice: Choice) {
    const content = this.messageOf(choice)?.content ?? choice.text;
    return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : content;
  }

  private readCall(position: string, id: string | null | undefined, called: Called | undefined): void {
    const args = called?.arguments ?? called?.input ?? "";
    const open = this.callsByIndex.get(position);
    // Hosts that give no index, or 0 for all, start each call with its name and a new id or none.
    if (open && (!called?.name || (id && id === open.id))) {
      open.args = `${open.args}${args}`;
    } else if (called?.name) {
      const call = { id: id ?? "", name: called.name, args };
      this.callsByIndex.set(position, call);
      this.toolCalls.push(call);
    }
  }

  private readUsage(usage: MixedUsage): void {
    // Some gateways send zeros when they have no count.
    if (usage.prompt_tokens === 0 && !usage.completion_tokens && gatewayCost(usage) === undefined) return;
    this.usage = this.usageOf(usage);
    this.reportedCost = gatewayCost(usage) ?? this.reportedCost;
  }

  private usageOf(usage: MixedUsage) {
    const { serviceTier, asksForAnHour, searches } = this;
    return mixedUsage(usage, { serviceTier, asksForAnHour, uses: { web_searches: searches } });
  }

  text(event: ChatEvent) {
    const choice = firstChoice(event);
    return choice && this.contentOf(choice);
  }

  override logprobs(event: ChatEvent) {
    return firstChoice(event)?.logprobs?.content?.map(candidatesOf);
  }
}
