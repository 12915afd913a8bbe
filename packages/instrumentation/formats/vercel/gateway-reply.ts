import { ReplyEvents } from "../reply/reply-events.ts";
import { type Count, costOf, inclusiveUsage } from "../reply/usage.ts";

/** Totals are plain numbers in version 2 of the SDK's specification, and objects since. */
interface GatewayUsage {
  inputTokens?: Count | { total?: Count; cacheRead?: Count; cacheWrite?: Count };
  outputTokens?: Count | { total?: Count; reasoning?: Count };
  cachedInputTokens?: Count;
  reasoningTokens?: Count;
}

/** A streamed part, or a whole reply with its parts in `content`. */
interface Part {
  type?: string;
  content?: Part[];
  id?: string;
  modelId?: string;
  response?: { id?: string; modelId?: string };
  text?: string;
  delta?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  providerExecuted?: boolean;
  finishReason?: string | { unified?: string };
  usage?: GatewayUsage;
  providerMetadata?: { gateway?: { cost?: unknown; marketCost?: unknown } };
  error?: { type?: string; statusCode?: number };
}

export class GatewayReply extends ReplyEvents<Part> {
  read(part: Part): void {
    const metadata = part.type === "response-metadata" ? part : part.response;
    this.id ||= metadata?.id ?? "";
    this.model ||= metadata?.modelId ?? "";
    if (part.type === "error") this.fail(part.error?.type, part.error?.statusCode);
    if (part.type === "reasoning-delta") this.otherText += part.delta ?? "";
    if (part.type?.endsWith("-start") && part.type !== "stream-start") this.started = true;
    this.betweenBlocks = part.type === "text-end" || part.type === "tool-call";
    for (const { type, providerExecuted, toolCallId = "", toolName = "", input } of part.content ?? [part]) {
      if (type === "tool-call" && !providerExecuted)
        this.toolCalls.push({ id: toolCallId, name: toolName, args: input });
    }
    if (part.usage) this.finish(part, part.usage);
  }

  private finish({ finishReason, providerMetadata }: Part, usage: GatewayUsage): void {
    const { inputTokens, outputTokens } = usage;
    const input =
      typeof inputTokens === "object"
        ? inputTokens
        : { total: inputTokens, cacheRead: usage.cachedInputTokens };
    const output =
      typeof outputTokens === "object"
        ? outputTokens
        : { total: outputTokens, reasoning: usage.reasoningTokens };
    this.complete = true;
    this.finished = true;
    this.cut = (typeof finishReason === "object" ? finishReason.unified : finishReason) === "length";
    this.usage = inclusiveUsage({
      input: input?.total,
      cacheRead: input?.cacheRead,
      cacheWrite: input?.cacheWrite,
      output: output?.total,
      reasoning: output?.reasoning,
    });
    // With the user's own key the gateway charges nothing, and the provider bills the market price.
    const gateway = providerMetadata?.gateway;
    this.reportedCost = costOf(gateway?.cost) || costOf(gateway?.marketCost);
  }

  text(part: Part) {
    if (part.type === "text-delta") return part.delta;
    return part.content?.reduce((text, inner) => text + (inner.type === "text" ? inner.text : ""), "");
  }
}
