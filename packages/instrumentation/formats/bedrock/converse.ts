import { MAX_TOKEN_COUNT, type ModelTraits, traitsOf } from "../../../core/index.ts";
import { claudeMove } from "../anthropic/claude-move.ts";
import { claudeThinking, takesSampling, thinkingUnder } from "../anthropic/claude-thinking.ts";
import type { ToolResult, WireCall } from "../contract/wire-format.ts";
import { modelInUrl } from "../facts/hosts.ts";
import { exactly, type Patch, patched } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { AWS_EVENT_STREAM, awsEventStream } from "../reply/aws-event-stream.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { allowForHostedTool, SCHEMA_PROMPT_TOKENS, STORED_PROMPT_TOKENS } from "../request/allowance.ts";
import { EditableRequest, type Moved } from "../request/editable-request.ts";
import { countOf, jsonFormat } from "../request/json-format.ts";
import { FINAL_WORDS } from "../request/tool-edits.ts";
import { ConverseReply } from "./converse-reply.ts";

export const BEDROCK_MODEL = /(?<=\/model\/)[^?]+(?=\/(converse|invoke))/;

const EXTRA = "additionalModelRequestFields";

const specName = (tool: Json) => tool.get("toolSpec")?.text("name");

/** A block of the history, as the blocks that say the same without tools. */
function withoutTools(block: Json): (Json | Patch)[] {
  const use = block.get("toolUse");
  const result = block.get("toolResult");
  if (use)
    return [
      { text: `[Call ${use.text("toolUseId")} to ${use.text("name")}: ${use.get("input")?.raw ?? "{}"}]` },
    ];
  // Reasoning is signed together with the tools that it saw.
  if (!result) return block.get("reasoningContent") ? [] : [block];
  const outcome = result.text("status") === "error" ? "failed" : "returned";
  const parts = result.list("content").flatMap((part): (Json | Patch)[] => {
    if (part.get("text")) return part.text("text")?.trim() ? [part] : [];
    return part.get("json") ? [{ text: part.get("json")?.raw }] : [part];
  });
  return [{ text: `[Call ${result.text("toolUseId")} ${outcome}:]` }, ...parts];
}

class ConverseRequest extends EditableRequest {
  private readonly extra: Json | undefined;
  /** It names a stored prompt in place of a model. That has its own settings, and the request may have none. */
  private readonly managed: boolean;

  constructor(call: WireCall, body: Json, model: string) {
    super(call, body, model, "aws.bedrock");
    this.stream = call.url.includes("/converse-stream");
    this.streamType = AWS_EVENT_STREAM;
    this.extra = body.get(EXTRA);
    this.maxOutputTokens = countOf(body.get("inferenceConfig")?.get("maxTokens"));
    Object.assign(this, claudeThinking(this.extra));
    if (this.extra?.get("reasoningConfig")?.text("type") === "enabled") this.reasons = true;
    this.serviceTier = body.get("serviceTier")?.text("type");
    this.maxOutputTokens ??= this.highEffortOutput?.uncapped;
    this.managed = model.includes(":prompt/");
    if (this.managed) {
      this.allowance.stored += STORED_PROMPT_TOKENS;
      this.leastCap = MAX_TOKEN_COUNT;
    }

    if (body.get("outputConfig")) this.allowance.tokens += SCHEMA_PROMPT_TOKENS;

    const config = body.get("toolConfig");
    for (const tool of config?.list("tools") ?? []) {
      const name = specName(tool);
      const hosted = tool.get("systemTool")?.text("name");
      if (name) this.tools.push(name);
      if (hosted) allowForHostedTool(this.allowance, hosted);
    }
    this.forcesTool = config?.get("toolChoice")?.get("tool") !== undefined;
  }

  private get highEffortOutput() {
    const config = this.extra?.get("reasoningConfig");
    const high = config?.text("type") === "enabled" && config.text("maxReasoningEffort") === "high";
    return high ? this.traits.highEffortOutput : undefined;
  }

  override get cachesSettings(): boolean {
    return true;
  }

  protected conversation() {
    const { body } = this;
    return { items: body.list("messages"), preamble: [body.get("system"), body.get("promptVariables")] };
  }

  protected resultsIn(turn: Json): ToolResult[] {
    return turn.list("content").flatMap((block) => {
      const result = block.get("toolResult");
      if (!result) return [];
      const failed = result.text("status") === "error";
      return { id: result.text("toolUseId") ?? "", name: "", result: result.get("content")?.value, failed };
    });
  }

  protected moveTo(model: string): Moved | undefined {
    const target = traitsOf(model);
    const forced = this.forcesTool || this.body.get("toolConfig")?.get("toolChoice")?.get("any");
    // The extra fields are one maker's own.
    const own = target.claude && this.traits.claude ? this.extra : undefined;
    const extra = claudeMove(target, own, this.body.list("messages"), this.reasons);
    if (!extra || this.managed || (forced && target.noForcedTool)) return undefined;
    const url = this.call.url.replace(BEDROCK_MODEL, encodeURIComponent(model));
    const both = target.claude && this.body.get("inferenceConfig")?.get("temperature");
    const inferenceConfig = takesSampling(target)
      ? { topP: both ? null : undefined }
      : { temperature: null, topP: null };
    const fields = own ? extra.patch : target.claude ? exactly(extra.patch) : null;
    return { url, reasons: extra.reasons, patch: { [EXTRA]: fields, inferenceConfig } };
  }

  protected capAt(tokens: number, model: ModelTraits): Patch | undefined {
    if (this.managed) return undefined;
    const high = model === this.traits ? this.highEffortOutput : undefined;
    if (high) {
      const inferenceConfig = { maxTokens: Math.min(tokens, high.capped) };
      return { inferenceConfig, [EXTRA]: { reasoningConfig: { maxReasoningEffort: "medium" } } };
    }
    const sameMaker = model === this.traits || model.claude > 0;
    const thinking = sameMaker ? thinkingUnder(tokens, this.extra, model, this.maxOutputTokens) : undefined;
    return {
      inferenceConfig: { maxTokens: tokens },
      [EXTRA]: thinking === undefined ? undefined : { thinking },
    };
  }

  /** Turns must alternate, so the words end the user's last one. */
  private messagesWithWords(restate: (block: Json) => (Json | Patch)[]) {
    return this.body.list("messages").map((message, at, all) => {
      const content = message.list("content").flatMap(restate);
      if (at === all.length - 1 && message.text("role") === "user") content.push({ text: FINAL_WORDS });
      return content.length > 0 ? patched(message, { content }) : message;
    });
  }

  protected finalWords(): Patch | undefined {
    // Other makers' models reject text in a turn of tool results.
    if (!this.traits.claude && !this.model.includes("nova")) return undefined;
    return { messages: this.messagesWithWords((block) => [block]) };
  }

  /** Converse has no choice of "none", and rejects tool blocks when no tools are given. So they become text. */
  protected toolsOff(): Patch {
    return { toolConfig: null, messages: this.messagesWithWords(withoutTools) };
  }

  protected keepTools(names: readonly string[], keepCache: boolean): Patch | undefined {
    if (keepCache || this.hasSealedReasoning) return undefined;
    const declared = this.body.get("toolConfig")?.list("tools") ?? [];
    const kept = declared.filter((tool) => !tool.get("toolSpec") || names.includes(specName(tool) ?? ""));
    // A cache point must follow a tool.
    const tools = kept.filter(
      (tool, at) => !tool.get("cachePoint") || (at > 0 && !kept[at - 1]?.get("cachePoint")),
    );
    const point = kept.find((tool) => tool.get("cachePoint"));
    if (point && !tools.some((tool) => tool.get("cachePoint"))) tools.push(point);
    return { toolConfig: { tools } };
  }

  protected replyEvents() {
    return new ConverseReply(this.survey.cacheWrite === "1h");
  }

  answer(text: string) {
    const stop = { stopReason: "end_turn" };
    const metadata = {
      usage: { inputTokens: 0, outputTokens: 0, totalTokens: 0 },
      metrics: { latencyMs: 0 },
    };
    const message = { role: "assistant", content: [{ text }] };
    if (!this.stream) return jsonReply({ output: { message }, ...stop, ...metadata });
    return awsEventStream([
      ["messageStart", { role: "assistant" }],
      ["contentBlockDelta", { contentBlockIndex: 0, delta: { text } }],
      ["contentBlockStop", { contentBlockIndex: 0 }],
      ["messageStop", stop],
      ["metadata", metadata],
    ]);
  }
}

export const bedrockConverse = jsonFormat(/\/model\/.+\/converse(-stream)?$/, (call, body) => {
  const model = modelInUrl(call.url, BEDROCK_MODEL);
  return model ? new ConverseRequest(call, body, model) : undefined;
});
