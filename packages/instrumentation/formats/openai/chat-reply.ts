import type { ToolCall } from "../contract/wire-format.ts";
import {
  type GatewayUsage,
  gatewayCost,
  gatewaySearches,
  type InputDetails,
} from "../reply/gateway-usage.ts";
import { candidatesOf, type TokenLogprob } from "../reply/logprobs.ts";
import { type Count, inclusiveUsage, ReplyEvents } from "../reply/reply-events.ts";

interface ChatUsage extends GatewayUsage {
  prompt_tokens?: Count;
  completion_tokens?: Count;
  total_tokens?: Count;
  prompt_tokens_details?: InputDetails | null;
  completion_tokens_details?: Record<string, Count> | null;
  // Cache counts as DeepSeek, Mistral, Moonshot and LiteLLM spell them.
  prompt_cache_hit_tokens?: Count;
  num_cached_tokens?: Count;
  cached_tokens?: Count;
  cache_read_input_tokens?: Count;
  cache_creation_input_tokens?: Count;
}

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
  usage?: ChatUsage | null;
}

interface ChatEvent {
  id?: string;
  model?: string;
  service_tier?: string | null;
  choices?: Choice[] | null;
  usage?: ChatUsage | null;
  x_groq?: { usage?: ChatUsage };
  error?: { type?: string; code?: string | number } | null;
}

const USAGE_EVENT = {
  is: (event: ChatEvent) => Boolean(event.usage) && !event.choices?.length && !event.error,
  ruledOutBy: /"choices"\s*:\s*\[\s*\{/,
};

const firstChoice = (event: ChatEvent) => event.choices?.find((choice) => !choice.index);

function contentOf(choice: Choice | undefined) {
  const content = (choice?.message ?? choice?.delta)?.content ?? choice?.text;
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : content;
}

/** A reply of Chat Completions or of the legacy Completions, from OpenAI or a host that imitates it. */
export class ChatReply extends ReplyEvents<ChatEvent> {
  private readonly callsByIndex = new Map<string, ToolCall>();
  /** OpenAI's search models charge for one search a call and do not report it. */
  private readonly searches: number;
  private serviceTier: string | undefined;
  private counts: ChatUsage | undefined;
  /** The choices that have yet to finish. */
  private open: number;

  constructor(weAskedForUsage: boolean, model: string, choices: number) {
    super();
    this.open = choices;
    if (weAskedForUsage) this.unasked = USAGE_EVENT;
    this.searches = model.includes("-search-") ? 1 : 0;
  }

  read(event: ChatEvent): void {
    this.id ||= event.id ?? "";
    this.model ||= event.model ?? "";
    this.serviceTier = event.service_tier || this.serviceTier;
    if (event.error) this.fail(event.error.type ?? event.error.code, event.error.code);
    for (const choice of event.choices ?? []) {
      const message = choice.message ?? choice.delta;
      for (const { index, id, function: named, custom } of message?.tool_calls ?? []) {
        this.readCall(`${choice.index}/${index}`, id, named ?? custom);
      }
      if (message?.function_call) this.readCall(`${choice.index}`, "", message.function_call);
      this.aside += message?.reasoning_content ?? message?.reasoning ?? "";
      this.aside += (choice.index ? contentOf(choice) : message?.refusal) ?? "";
      if (choice.finish_reason ? --this.open <= 0 : choice.message) this.finished = true;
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

  private readUsage(usage: ChatUsage): void {
    // Some gateways send zeros when they have no count.
    if (usage.prompt_tokens === 0 && !usage.completion_tokens && gatewayCost(usage) === undefined) return;
    this.usage = this.usageOf(usage);
    this.reportedCost = gatewayCost(usage) ?? this.reportedCost;
  }

  private usageOf(usage: ChatUsage) {
    const input = usage.prompt_tokens_details;
    const output = usage.completion_tokens_details;
    const completion = usage.completion_tokens;
    // Gemini and xAI leave reasoning out of the completion, but not out of the total.
    const unlisted = Math.max(0, (usage.total_tokens ?? 0) - (usage.prompt_tokens ?? 0) - (completion ?? 0));
    // OpenRouter reports a Gemini cache that one call both made and used as written and as read.
    const twice =
      input?.cache_write_tokens === input?.cached_tokens &&
      2 * (input?.cached_tokens ?? 0) > (usage.prompt_tokens ?? 0);
    const counts = {
      input: usage.prompt_tokens,
      cacheRead:
        input?.cached_tokens ||
        (usage.prompt_cache_hit_tokens ??
          usage.num_cached_tokens ??
          usage.cached_tokens ??
          usage.cache_read_input_tokens),
      cacheWrite: (!twice && input?.cache_write_tokens) || usage.cache_creation_input_tokens,
      output: typeof completion === "number" && completion >= 0 ? completion + unlisted : completion,
      reasoning: output?.reasoning_tokens || unlisted,
    };
    const details = {
      cache_write_12h_tokens: input?.cache_write_tokens_details?.ttl_12h_tokens,
      input_audio_tokens: input?.audio_tokens,
      output_audio_tokens: output?.audio_tokens,
      output_image_tokens: output?.image_tokens,
      web_searches: gatewaySearches(usage) ?? this.searches,
    };
    return inclusiveUsage(counts, details, this.serviceTier);
  }

  text(event: ChatEvent) {
    return contentOf(firstChoice(event));
  }

  override logprobs(event: ChatEvent) {
    return firstChoice(event)?.logprobs?.content?.map(candidatesOf);
  }
}
