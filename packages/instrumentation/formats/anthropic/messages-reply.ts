import type { Usage } from "../../../core/index.ts";
import type { ToolCall } from "../contract/wire-format.ts";
import { type GatewayUsage, gatewayCost } from "../reply/gateway-usage.ts";
import { type MixedUsage, mixedUsage } from "../reply/mixed-usage.ts";
import { ReplyEvents } from "../reply/reply-events.ts";
import { type Count, disjointUsage } from "../reply/usage.ts";

interface MessageUsage extends GatewayUsage {
  input_tokens?: Count;
  output_tokens?: Count;
  cache_read_input_tokens?: Count;
  cache_creation_input_tokens?: Count;
  cache_creation?: { ephemeral_1h_input_tokens?: Count } | null;
  output_tokens_details?: { thinking_tokens?: Count } | null;
  service_tier?: string | null;
  speed?: string | null;
  inference_geo?: string | null;
  iterations?: (MessageUsage & { type: string; model?: string })[] | null;
}

interface Block {
  type: string;
  id?: string;
  name?: string;
  input?: unknown;
  signature?: string;
  text?: string;
  from?: { model?: string };
  trigger?: ModelRefusal;
}

/** Claude's own refusal to answer, as opposed to one by the budget. */
interface ModelRefusal {
  category?: string | null;
}

interface Stop {
  stop_reason?: string | null;
  stop_details?: ModelRefusal | null;
}

interface Message extends Stop {
  id?: string;
  model?: string;
  content?: Block[];
  usage?: MessageUsage;
}

interface MessageEvent extends Message {
  type?: string;
  index?: number;
  message?: Message;
  content_block?: Block;
  delta?: Stop & { text?: string; thinking?: string; signature?: string; partial_json?: string };
  error?: { type?: string };
}

/** The iterations that the reply's own counts leave out. */
const SIDE_CALLS = ["compaction", "advisor_message"];

/** A refusal in these categories is not billed if it comes before any output. */
const FREE_REFUSALS = [null, "cyber", "cryptanalysis", "general_harms"];

const isFree = (refusal: ModelRefusal | null | undefined, { output_tokens: output }: MessageUsage) =>
  output === 0 && FREE_REFUSALS.some((category) => category === refusal?.category);

function namesOtherCache(counts: MessageUsage): boolean {
  const {
    prompt_tokens_details: chat,
    input_tokens_details: responses,
    cached_tokens,
  } = counts as MixedUsage;
  return Boolean(chat?.cached_tokens || responses?.cached_tokens || cached_tokens);
}

export class AnthropicReply extends ReplyEvents<MessageEvent> {
  private readonly callsByIndex = new Map<number | undefined, ToolCall>();
  private readonly refusalsByModel = new Map<string | undefined, ModelRefusal | undefined>();
  private readonly asksForAnHour: boolean;
  private counts: MessageUsage = {};

  constructor(asksForAnHour: boolean) {
    super();
    this.asksForAnHour = asksForAnHour;
  }

  read(event: MessageEvent): void {
    const { type = "message", delta, index } = event;
    if (type === "message" || type === "message_start") {
      const message = event.message ?? event;
      this.id = message.id ?? "";
      this.model = message.model ?? "";
      this.counts = message.usage ?? {};
      for (const block of message.content ?? []) this.readBlock(block);
      if (type === "message") this.finish(message);
      else this.usageSoFar = this.usageOf({ output_tokens: 0, ...this.counts });
    } else if (type === "message_delta") {
      // Its counts are running totals. Those that it leaves out or null stand as they were.
      const given = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
      this.counts = { ...this.counts, ...Object.fromEntries(given) };
      if (delta?.stop_reason) this.finished = true;
      if (event.usage) this.finish(delta ?? {});
    } else if (event.content_block) {
      const call = this.readBlock(event.content_block);
      if (call) this.callsByIndex.set(index, call);
    } else if (delta?.partial_json) {
      const call = this.callsByIndex.get(index);
      if (call) call.args = (typeof call.args === "string" ? call.args : "") + delta.partial_json;
    } else if (delta?.thinking) {
      this.otherText += delta.thinking;
    } else if (delta?.signature) {
      this.itemIds.add(delta.signature);
    } else if (type === "message_stop" || type === "error") {
      this.complete = true;
      if (type === "error") this.fail(event.error?.type);
    }
    if (type.startsWith("content_block")) this.betweenBlocks = type === "content_block_stop";
  }

  private readBlock({
    type,
    id = "",
    name = "",
    input,
    signature,
    from,
    trigger,
  }: Block): ToolCall | undefined {
    this.started = true;
    if (signature) this.itemIds.add(signature);
    if (type === "fallback") this.refusalsByModel.set(from?.model, trigger);
    if (type !== "tool_use") return undefined;
    const call = { id, name, args: input };
    this.toolCalls.push(call);
    return call;
  }

  private finish(stop: Stop): void {
    this.finished = true;
    this.cut = stop.stop_reason === "max_tokens";
    this.usage = this.usageOf(this.counts);
    this.reportedCost = gatewayCost(this.counts) ?? this.reportedCost;
    const { iterations } = this.counts;
    // After a fallback the counts are those of the model that answered, and a stream began under another's name.
    const fallback = iterations?.find(({ type }) => type === "fallback_message")?.model;
    this.model = fallback ?? this.model;
    this.sideCalls = iterations?.flatMap((iteration) => {
      const declined = fallback && iteration.model && iteration.model !== fallback;
      if (declined && isFree(this.refusalsByModel.get(iteration.model), iteration)) return [];
      const usage = (declined || SIDE_CALLS.includes(iteration.type)) && this.usageOf(iteration);
      return usage ? { model: iteration.model ?? "", usage } : [];
    });
    if (isFree(stop.stop_details, this.counts) && !this.sideCalls?.length) this.reportedCost ??= 0;
  }

  private usageOf(counts: MessageUsage): Usage | undefined {
    // A gateway may pass another maker's counts on under that maker's names.
    const foreign =
      counts.input_tokens == null ||
      (!counts.cache_read_input_tokens && !counts.cache_creation_input_tokens && namesOtherCache(counts));
    if (foreign) return mixedUsage(counts as MixedUsage, { asksForAnHour: this.asksForAnHour });
    const { output_tokens: output, cache_creation_input_tokens: cacheWrite } = counts;
    const reasoning = Math.min(counts.output_tokens_details?.thinking_tokens ?? 0, output ?? 0);
    // Some hosts do not say for how long they wrote the cache.
    const assumed = this.asksForAnHour ? cacheWrite : 0;
    const usage = disjointUsage(
      {
        input: counts.input_tokens,
        cacheRead: counts.cache_read_input_tokens,
        cacheWrite,
        output: typeof output === "number" ? output - reasoning : undefined,
        reasoning,
      },
      {
        cache_write_1h_tokens: counts.cache_creation
          ? counts.cache_creation.ephemeral_1h_input_tokens
          : assumed,
        web_searches: counts.server_tool_use?.web_search_requests,
      },
      counts.speed === "fast" ? "fast" : counts.service_tier,
    );
    if (usage && this.counts.inference_geo === "us") usage.regional = true;
    return usage;
  }

  text(event: MessageEvent) {
    return event.content?.map((block) => block.text ?? "").join("") ?? event.delta?.text;
  }
}
