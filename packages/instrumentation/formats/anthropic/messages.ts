import { CLAUDE_SINCE, type Exposure, type ModelTraits, traitsOf } from "../../../core/index.ts";
import type { ExtraWork, ToolResult, WireCall } from "../contract/wire-format.ts";
import { modelInUrl } from "../facts/hosts.ts";
import { exactly, type Patch, patched, picked } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { AWS_EVENT_STREAM, awsEventStream } from "../reply/aws-event-stream.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { eventStream } from "../reply/server-sent-events.ts";
import { allowForHostedTool, DEFINED_TOOL_TOKENS, SCHEMA_PROMPT_TOKENS } from "../request/allowance.ts";
import { isFile } from "../request/attachment-tokens.ts";
import { EditableRequest, type Moved } from "../request/editable-request.ts";
import { answerId, countOf, jsonFormat } from "../request/json-format.ts";
import { FINAL_WORDS, keptTools } from "../request/tool-edits.ts";
import { claudeMove, compacts } from "./claude-move.ts";
import { claudeThinking, thinkingUnder } from "./claude-thinking.ts";
import { AnthropicReply } from "./messages-reply.ts";

/** Vertex and Bedrock take the same body, with the model in the path. */
const PATH =
  /\/messages\/?$|\/anthropic\/models\/(?!count-tokens)[^/]+:(stream)?rawPredict$|\/invoke(-with-response-stream)?$/i;
const MODEL_IN_PATH = /(?<=\/anthropic\/models\/)[^/:]+|(?<=\/model\/).+(?=\/invoke)/;

/** Tools that Anthropic defines and the caller runs. */
const DEFINED_TOOL = /^(bash|text_editor|computer|browser|memory)_/;

/** The members that the count of input tokens takes. */
const COUNTED =
  /^(model|messages|system|tools|tool_choice|thinking|output_config|output_format|context_management|compaction|resumption)$/;

/** The cap is for each turn of the model, and it takes one more after a hosted tool or to compact the history. */
const FURTHER_TURN_TOKENS = 2048;

/** The dearest model that Anthropic's own routing may fall back on. Haiku has none. */
function defaultFallback(model: string): string[] {
  if (model.includes("haiku") || traitsOf(model).claude < 5) return [];
  return [`claude-${/opus|sonnet/.exec(model)?.[0] ?? "fable"}-5`];
}

class AnthropicRequest extends EditableRequest {
  constructor(call: WireCall, body: Json, model: string) {
    super(call, body, model, call.url.includes("/invoke") ? "aws.bedrock" : "anthropic");
    const framed = call.url.includes("/invoke-with-response-stream");
    if (framed) this.streamType = AWS_EVENT_STREAM;
    this.stream = framed || (body.get("stream")?.isTrue ?? false);
    // A cap of 0 only warms the cache.
    const cap = body.get("max_tokens");
    this.maxOutputTokens = cap?.number === 0 ? 0 : countOf(cap);
    const fallbacks = body.list("fallbacks");
    for (const fallback of fallbacks)
      this.maxOutputTokens &&= Math.max(this.maxOutputTokens, countOf(fallback.get("max_tokens")) ?? 0);
    Object.assign(this, claudeThinking(body));
    if (body.text("speed") === "fast" || fallbacks.some((fallback) => fallback.text("speed") === "fast"))
      this.serviceTier = "fast";
    this.stored = body.get("thread") !== undefined;
    this.storedHistory = body.get("thread")?.text("previous_message_id");

    for (const tool of body.list("tools")) {
      const type = tool.text("type") ?? "custom";
      const defined = DEFINED_TOOL.test(type);
      if (defined) this.allowance.tokens += DEFINED_TOOL_TOKENS;
      if (defined || type === "custom") this.tools.push(tool.text("name") ?? type);
      else allowForHostedTool(this.allowance, type, countOf(tool.get("max_uses")));
    }
    if (body.list("mcp_servers").length > 0) allowForHostedTool(this.allowance, "mcp");
    if (body.get("output_format") || body.get("output_config")) this.allowance.tokens += SCHEMA_PROMPT_TOKENS;
    this.forcesTool = body.get("tool_choice")?.text("type") === "tool";
  }

  override get exposure(): Exposure {
    const exposure = super.exposure;
    // A workspace may keep calls in the US without their asking.
    exposure.regional ||=
      this.provider === "anthropic" &&
      this.traits.claude >= CLAUDE_SINCE.inferenceGeo &&
      this.body.text("inference_geo") !== "global";
    return exposure;
  }

  extraWork(model: string): ExtraWork | undefined {
    const { body } = this;
    const turnsAgain = this.allowance.readings > 1 || compacts(body);
    const fallbacks = model === this.model ? body.get("fallbacks") : undefined;
    if (!turnsAgain && !fallbacks) return undefined;
    // An advisor is a tool that names a model.
    const others = [...(fallbacks?.children ?? []), ...body.list("tools")].flatMap(
      (each) => each.text("model") ?? [],
    );
    return {
      outputTokens: turnsAgain ? FURTHER_TURN_TOKENS : 0,
      models: fallbacks?.isString ? [...defaultFallback(model), ...others] : others,
    };
  }

  protected override counting() {
    const { body, call } = this;
    // The count rejects hosted tools and files that are not in the request, and takes no thread.
    const fetched = this.survey.attachments.some((each) => isFile(each) && !each.data);
    if (this.provider !== "anthropic" || this.allowance.hosted > 0 || fetched || this.stored)
      return undefined;
    const url = call.url.replace(/\/messages\/?(?=\?|$)/, "/messages/count_tokens");
    return url === call.url ? undefined : { url, body: picked(body, COUNTED), member: "input_tokens" };
  }

  protected conversation() {
    const { body } = this;
    return { items: body.list("messages"), preamble: [body.get("system"), body.get("thread")] };
  }

  protected resultsIn(turn: Json): ToolResult[] {
    return turn
      .list("content")
      .filter((block) => block.text("type") === "tool_result")
      .map((block) => ({
        id: block.text("tool_use_id") ?? "",
        name: "",
        result: block.get("content")?.value,
        failed: block.get("is_error")?.isTrue ?? false,
      }));
  }

  protected moveTo(model: string): Moved | undefined {
    const target = traitsOf(model);
    const forced = this.forcesTool || this.body.get("tool_choice")?.text("type") === "any";
    const moved = claudeMove(target, this.body, this.body.list("messages"), this.reasons);
    if (!moved || (forced && target.noForcedTool)) return undefined;
    if (this.body.get("model")) return { ...moved, patch: { ...moved.patch, model } };
    const name = encodeURIComponent(model).replace("%40", "@");
    return { ...moved, url: this.call.url.replace(MODEL_IN_PATH, name) };
  }

  protected capAt(tokens: number, model: ModelTraits): Patch {
    const written = countOf(this.body.get("max_tokens")) ?? tokens;
    const cap = (fields: Json, traits: ModelTraits) => {
      const own = countOf(fields.get("max_tokens")) ?? written;
      const most = Math.min(tokens, own);
      return { max_tokens: most, thinking: thinkingUnder(most, fields, traits, own) };
    };
    // A fallback may have a cap and a thinking budget of its own.
    const fallbacks = (model === this.traits ? this.body.list("fallbacks") : []).map((fallback) =>
      patched(fallback, cap(fallback, traitsOf(fallback.text("model") ?? ""))),
    );
    return { ...cap(this.body, model), ...(fallbacks.length > 0 && { fallbacks }) };
  }

  protected finalWords(): Patch | undefined {
    const { body } = this;
    const messages = body.list("messages");
    // Nothing may follow a reply that is to be continued, a system turn, or the results that running code waits for.
    const calls = messages.at(-2)?.list("content") ?? [];
    const fromCode = calls.some((block) => block.get("caller")?.text("type")?.startsWith("code_execution"));
    if (messages.at(-1)?.text("role") !== "user" || fromCode || body.get("resumption")?.get("token"))
      return undefined;
    return { messages: [...messages, { role: "user", content: FINAL_WORDS }] };
  }

  /** The tools stay, since the history's tool blocks and thinking signatures depend on them. */
  protected toolsOff(): Patch {
    return { tool_choice: exactly({ type: "none" }) };
  }

  protected keepTools(names: readonly string[], keepCache: boolean): Patch | undefined {
    const tools = this.body.list("tools");
    const dropped = (tool: Json) => {
      const name = tool.text("name") ?? "";
      return this.tools.includes(name) && !names.includes(name);
    };
    // The history may refer to a deferred tool.
    const deferred = tools.some((tool) => tool.get("defer_loading")?.isTrue);
    if (keepCache || deferred || this.hasSealedReasoning) return undefined;
    return { tools: keptTools(tools, (tool) => !dropped(tool)) };
  }

  protected override oneTool(): Patch {
    const type = this.body.get("tool_choice")?.text("type") ?? "auto";
    return type === "none" ? {} : { tool_choice: { type, disable_parallel_tool_use: true } };
  }

  protected replyEvents() {
    return new AnthropicReply(this.survey.cacheWrite === "1h");
  }

  answer(text: string) {
    const usage = { input_tokens: 0, output_tokens: 0 };
    const stop = { stop_reason: "end_turn", stop_sequence: null };
    const message = {
      id: answerId("msg_"),
      type: "message",
      role: "assistant",
      model: this.model,
      ...stop,
      usage,
    };
    if (!this.stream) return jsonReply({ ...message, content: [{ type: "text", text }] });
    const events = [
      { type: "message_start", message: { ...message, content: [], stop_reason: null } },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: stop, usage },
      { type: "message_stop" },
    ];
    if (this.streamType !== AWS_EVENT_STREAM) return eventStream(events, true);
    const encoded = events.map((event) => Buffer.from(JSON.stringify(event)).toString("base64"));
    return awsEventStream(encoded.map((bytes) => ["chunk", { bytes }]));
  }
}

export const anthropicMessages = jsonFormat(PATH, (call, body) => {
  // Many APIs that have nothing to do with models have a path that ends in /messages.
  const model = body.get("anthropic_version") ? modelInUrl(call.url, MODEL_IN_PATH) : undefined;
  const name = model ?? body.text("model");
  const turns = body.get("messages");
  const isConversation = turns?.isArray && (turns.children[0]?.isObject ?? true);
  return name && isConversation ? new AnthropicRequest(call, body, name) : undefined;
});
