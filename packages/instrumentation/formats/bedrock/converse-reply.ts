import type { ToolCall } from "../contract/wire-format.ts";
import { ReplyEvents } from "../reply/reply-events.ts";
import { type Count, disjointUsage } from "../reply/usage.ts";

interface ToolUse {
  toolUseId?: string;
  name?: string;
  input?: unknown;
  type?: string;
}

interface Metadata {
  usage?: {
    inputTokens?: Count;
    outputTokens?: Count;
    cacheReadInputTokens?: Count;
    cacheWriteInputTokens?: Count;
    cacheDetails?: { ttl?: string; inputTokens?: Count }[];
  };
  serviceTier?: { type?: string };
  trace?: { promptRouter?: { invokedModelId?: string } };
}

interface ConverseEvent extends Metadata {
  output?: { message?: { content?: { text?: string; toolUse?: ToolUse }[] } };
  stopReason?: string;
  contentBlockStart?: { contentBlockIndex?: number; start?: { toolUse?: ToolUse } };
  contentBlockDelta?: {
    contentBlockIndex?: number;
    delta?: { text?: string; toolUse?: { input?: string }; reasoningContent?: { text?: string } };
  };
  contentBlockStop?: object;
  messageStop?: { stopReason?: string };
  metadata?: Metadata;
  error?: { type?: string };
}

export class ConverseReply extends ReplyEvents<ConverseEvent> {
  private readonly callsByIndex = new Map<number | undefined, ToolCall | undefined>();
  private readonly asksForAnHour: boolean;

  constructor(asksForAnHour: boolean) {
    super();
    this.asksForAnHour = asksForAnHour;
  }

  read(event: ConverseEvent): void {
    const { contentBlockStart: opened, contentBlockDelta: added } = event;
    for (const block of event.output?.message?.content ?? []) this.readCall(block.toolUse);
    if (opened) this.callsByIndex.set(opened.contentBlockIndex, this.readCall(opened.start?.toolUse));
    const call = added && this.callsByIndex.get(added.contentBlockIndex);
    if (call) call.args += added.delta?.toolUse?.input ?? "";
    if ((event.messageStop ?? event).stopReason === "max_tokens") this.cut = true;
    if ((event.messageStop ?? event).stopReason) this.finished = true;
    if (opened || added || event.contentBlockStop) this.betweenBlocks = !opened && !added;
    this.otherText += added?.delta?.reasoningContent?.text ?? "";
    if (event.error) this.fail(event.error.type);
    if (event.error || event.metadata) this.complete = true;
    this.readUsage(event.metadata ?? event);
  }

  private readCall(use: ToolUse | undefined): ToolCall | undefined {
    if (!use?.name || use.type === "server_tool_use") return undefined;
    const call = { id: use.toolUseId ?? "", name: use.name, args: use.input ?? "" };
    this.toolCalls.push(call);
    return call;
  }

  private readUsage({ usage, serviceTier, trace }: Metadata): void {
    if (!usage) return;
    this.model = trace?.promptRouter?.invokedModelId ?? "";
    const { cacheWriteInputTokens: cacheWrite, cacheDetails } = usage;
    const assumed = this.asksForAnHour ? cacheWrite : 0;
    const forAnHour = cacheDetails ? cacheDetails.find(({ ttl }) => ttl === "1h")?.inputTokens : assumed;
    this.usage = disjointUsage(
      {
        input: usage.inputTokens,
        cacheRead: usage.cacheReadInputTokens,
        cacheWrite,
        output: usage.outputTokens,
      },
      { cache_write_1h_tokens: forAnHour },
      serviceTier?.type,
    );
  }

  text(event: ConverseEvent) {
    const blocks = event.output?.message?.content;
    return blocks?.map((block) => block.text ?? "").join("") ?? event.contentBlockDelta?.delta?.text;
  }
}
