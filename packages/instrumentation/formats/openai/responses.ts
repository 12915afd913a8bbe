import type { ModelTraits } from "../../../core/index.ts";
import type { ToolResult, WireCall } from "../contract/wire-format.ts";
import { exactly, type Patch, picked } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { TOP_LOGPROBS } from "../reply/logprobs.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { eventStream } from "../reply/server-sent-events.ts";
import { allowForHostedTool, DEFINED_TOOL_TOKENS, STORED_PROMPT_TOKENS } from "../request/allowance.ts";
import { EditableRequest, type Moved } from "../request/editable-request.ts";
import type { Speaker } from "../request/history.ts";
import { answerId, countOf, jsonFormat } from "../request/json-format.ts";
import { reasonsAt } from "../request/thinking.ts";
import { FINAL_WORDS, keptTools } from "../request/tool-edits.ts";
import { fallbackModels, openAiModel, serviceTierOf } from "./model.ts";
import { effortOf, includedBut, LOGPROBS, responsesMove } from "./responses-move.ts";
import { drawnTokens, ResponsesReply } from "./responses-reply.ts";

const LEAST_CAP = 16;
/** What this API may write around tools, beyond what Chat Completions does. */
const TOOL_PROMPT_TOKENS = 200;
/** The allowance for the summary that a compaction writes. */
const SUMMARY_TOKENS = 4096;

/** The members that the count of input tokens takes. */
const COUNTED =
  /^(model|input|instructions|conversation|previous_response_id|tools|tool_choice|parallel_tool_calls|reasoning|text|truncation|personality|access_programs)$/;

/** Tools that OpenAI defines and the caller runs. They go by the name in their calls' type. */
const DEFINED_TOOL = /^(computer|local_shell|shell|apply_patch)/;

function toolName(tool: Json): string | undefined {
  const type = tool.text("type") ?? "";
  if (type === "function" || type === "custom") return tool.text("name");
  return tool.get("environment")?.text("type")?.startsWith("container")
    ? undefined
    : DEFINED_TOOL.exec(type)?.[0];
}

class ResponsesRequest extends EditableRequest {
  private imageModel = "gpt-image-1";

  constructor(call: WireCall, body: Json) {
    super(call, body, openAiModel(call.url, body), "openai");
    this.stream = body.get("stream")?.isTrue ?? false;
    this.maxOutputTokens = countOf(body.get("max_output_tokens"));
    this.leastCap = LEAST_CAP;
    this.serviceTier = serviceTierOf(call, body);
    const effort = effortOf(body);
    if (effort) this.reasons = reasonsAt(effort);
    this.background = body.get("background")?.isTrue ?? false;
    this.stored = true;
    this.storedHistory = body.text("previous_response_id") ?? this.conversationId;
    if (body.get("prompt")) this.allowance.stored += STORED_PROMPT_TOKENS;

    for (const tool of body
      .list("tools")
      .flatMap((tool) => (tool.get("tools") ? tool.list("tools") : tool))) {
      const name = toolName(tool);
      const type = tool.text("type") ?? "";
      if (name) this.tools.push(name);
      else allowForHostedTool(this.allowance, type, countOf(body.get("max_tool_calls")));
      if (DEFINED_TOOL.test(type)) this.allowance.tokens += DEFINED_TOOL_TOKENS;
      if (type === "image_generation") {
        this.imageModel = tool.text("model") ?? this.imageModel;
        const drawn = drawnTokens({ quality: tool.text("quality"), size: tool.text("size") });
        this.allowance.uses = { ...this.allowance.uses, drawn_tokens: drawn };
      }
    }
    if (this.tools.length > 0) this.allowance.tokens += TOOL_PROMPT_TOKENS;
    this.forcesTool = /^(function|custom)$/.test(body.get("tool_choice")?.text("type") ?? "");
  }

  private get conversationId(): string | undefined {
    const conversation = this.body.get("conversation");
    return conversation?.string ?? conversation?.text("id");
  }

  /** A compaction is billed like any call, but takes no cap. */
  private get compacts(): boolean {
    return this.call.url.includes("/responses/compact");
  }

  extraWork() {
    const summarises = this.compacts || this.body.get("context_management");
    return summarises ? { outputTokens: SUMMARY_TOKENS } : fallbackModels(this.body.get("models"));
  }

  protected override counting() {
    const { body, call } = this;
    if (this.provider !== "openai" || body.get("prompt") || this.compacts) return undefined;
    const url = call.url.replace(/\/responses\/?(?=\?|$)/, "/responses/input_tokens");
    return { url, body: picked(body, COUNTED), member: "input_tokens" };
  }

  protected conversation() {
    const { body } = this;
    const input = body.get("input");
    return {
      items: input?.isString ? [input] : body.list("input"),
      preamble: ["instructions", "prompt", "previous_response_id", "conversation"].map((key) =>
        body.get(key),
      ),
    };
  }

  protected override speaker(item: Json): Speaker {
    if (item.isString || item.get("role")) return super.speaker(item);
    return /_output$|_response$|^additional_tools$/.test(item.text("type") ?? "") ? "caller" : "model";
  }

  protected resultsIn(turn: Json): ToolResult[] {
    if (!turn.text("type")?.endsWith("_call_output")) return [];
    const id = turn.text("call_id") ?? turn.text("id") ?? "";
    return [{ id, name: "", result: turn.get("output")?.value, failed: turn.text("status") === "failed" }];
  }

  protected override storedAs(replyId: string): string[] {
    return [replyId, this.conversationId ?? ""];
  }

  protected moveTo(model: string): Moved | undefined {
    return responsesMove(this.call, this.body, model, this.reasons);
  }

  protected finalWords(): Patch | undefined {
    const { body } = this;
    const text = body.text("input");
    const items = text === undefined ? body.list("input") : [{ role: "user", content: text }];
    // An item that asks for a compaction has to be the last.
    const compacts = this.compacts || body.list("input").at(-1)?.text("type") === "compaction_trigger";
    return compacts ? undefined : { input: [...items, { role: "user", content: FINAL_WORDS }] };
  }

  protected capAt(tokens: number): Patch | undefined {
    return this.compacts ? undefined : { max_output_tokens: Math.max(tokens, LEAST_CAP) };
  }

  protected toolsOff(): Patch {
    return this.host.noToolChoice ? { tools: null, tool_choice: null } : { tool_choice: "none" };
  }

  protected keepTools(names: readonly string[], keepCache: boolean): Patch | undefined {
    const { body } = this;
    const kept = (tool: Json) => {
      const name = toolName(tool);
      return name === undefined || names.includes(name);
    };
    const choice = body.get("tool_choice");
    if (choice?.get("tools")) {
      const tools = choice.list("tools").filter(kept);
      return tools.length > 0 ? { tool_choice: { tools } } : this.toolsOff();
    }
    const tools = body.list("tools").filter(kept);
    // A namespace is one tool that holds others, and a search may have put a deferred tool in the history.
    if (
      choice?.isObject ||
      body.list("tools").some((tool) => tool.get("tools") || tool.get("defer_loading"))
    ) {
      return undefined;
    }
    if (!keepCache) return { tools: keptTools(body.list("tools"), kept) };
    const mode = choice?.string ?? "auto";
    if (mode === "none") return {};
    if (!this.host.allowedTools) return undefined;
    const named = tools.map((tool) => ({
      type: tool.get("type"),
      name: tool.get("name"),
      server_label: tool.get("server_label"),
    }));
    return { tool_choice: exactly({ type: "allowed_tools", mode, tools: named }) };
  }

  protected override oneTool(): Patch | undefined {
    return this.host.noParallelSwitch ? undefined : { parallel_tool_calls: false };
  }

  protected override logprobs(model: ModelTraits): Patch | undefined {
    if (this.host.noLogprobs || model.reasons) return undefined;
    const top = Math.max(this.body.get("top_logprobs")?.number ?? 0, TOP_LOGPROBS);
    return { include: [...includedBut(this.body, LOGPROBS), LOGPROBS], top_logprobs: top };
  }

  protected replyEvents() {
    return new ResponsesReply(this.imageModel, this.exposure, this.background);
  }

  answer(text: string) {
    const part = { type: "output_text", text, annotations: [], logprobs: [] };
    const item = {
      id: answerId("msg_"),
      type: "message",
      role: "assistant",
      status: "completed",
      content: [part],
    };
    const response = {
      id: answerId("resp_"),
      object: "response",
      created_at: Math.floor(Date.now() / 1000),
      status: "completed",
      error: null,
      incomplete_details: null,
      model: this.model,
      output: [item],
      usage: {
        input_tokens: 0,
        input_tokens_details: { cached_tokens: 0 },
        output_tokens: 0,
        output_tokens_details: { reasoning_tokens: 0 },
        total_tokens: 0,
      },
    };
    if (!this.stream) return jsonReply(response);
    const place = { item_id: item.id, output_index: 0, content_index: 0 };
    const events = [
      { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
      {
        type: "response.output_item.added",
        output_index: 0,
        item: { ...item, status: "in_progress", content: [] },
      },
      { type: "response.content_part.added", ...place, part: { ...part, text: "" } },
      { type: "response.output_text.delta", ...place, delta: text, logprobs: [] },
      { type: "response.output_text.done", ...place, text, logprobs: [] },
      { type: "response.content_part.done", ...place, part },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response },
    ];
    return eventStream(
      events.map((event, index) => ({ ...event, sequence_number: index })),
      true,
    );
  }
}

export const openAiResponses = jsonFormat(/\/responses(\/compact)?\/?$/, (call, body) => {
  const named =
    body.text("model") || body.get("prompt")?.get("id") || call.url.includes("/openai/deployments/");
  return named ? new ResponsesRequest(call, body) : undefined;
});
