import { traitsOf } from "../../../core/index.ts";
import type { ToolResult, WireCall } from "../contract/wire-format.ts";
import { hostOf } from "../facts/hosts.ts";
import { exactly, type Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { eventStream } from "../reply/server-sent-events.ts";
import { allowForHostedTool, DEFINED_TOOL_TOKENS, STORED_HISTORY_TOKENS } from "../request/allowance.ts";
import { EditableRequest, type Moved } from "../request/editable-request.ts";
import type { Speaker } from "../request/history.ts";
import { answerId, countOf, jsonFormat } from "../request/json-format.ts";
import { FINAL_WORDS } from "../request/tool-edits.ts";
import { googleProvider, partOfCap, SCHEMA_TOKENS_PER_CHAR } from "./gemini-shared.ts";
import { budgetAsked } from "./gemini-thinking.ts";
import { InteractionReply } from "./interactions-reply.ts";

/** Gemini's Interactions API. A hosted agent stands where a model would, and takes no settings. */
class InteractionRequest extends EditableRequest {
  private reply: InteractionReply | undefined;
  private readonly allowed: Json | undefined;

  constructor(call: WireCall, body: Json, model: string) {
    super(call, body, model, googleProvider(call.url));
    const config = body.get("generation_config");
    this.operation = "generate_content";
    this.stream = body.get("stream")?.isTrue ?? false;
    this.serviceTier = body.text("service_tier");
    this.stored = true;
    this.storedHistory = body.text("previous_interaction_id");
    this.maxOutputTokens = countOf(config?.get("max_output_tokens"));
    this.background = body.get("background")?.isTrue ?? false;
    // In the background the provider continues a long reply by itself.
    if (!this.background)
      Object.assign(this, partOfCap(this.maxOutputTokens, body.text("continuation_token")));
    if (model.includes("-tts")) this.outputMedia = ["audio"];
    if (body.get("cached_content")) this.allowance.stored += STORED_HISTORY_TOKENS;

    for (const tool of body.list("tools")) {
      const type = tool.text("type") ?? "";
      if (type === "function") {
        this.tools.push(tool.text("name") ?? "");
        this.allowance.tokens += tool.length * SCHEMA_TOKENS_PER_CHAR;
      } else if (type === "computer_use") this.allowance.tokens += DEFINED_TOOL_TOKENS;
      else allowForHostedTool(this.allowance, type);
    }
    if (body.get("agent")) allowForHostedTool(this.allowance, "agent");
    this.allowed = config?.get("tool_choice")?.get("allowed_tools");
    this.forcesTool = this.allowed?.text("mode") === "any" && this.allowed.list("tools").length === 1;
  }

  protected conversation() {
    const { body } = this;
    const input = body.get("input");
    return {
      items: input?.isArray ? input.children : input ? [input] : [],
      preamble: ["system_instruction", "cached_content", "previous_interaction_id"].map((key) =>
        body.get(key),
      ),
    };
  }

  protected override speaker(item: Json): Speaker {
    const type = item.text("type") ?? "";
    if (type === "system_input") return "system";
    return /^(model_output|thought)$|_call$|(?<!function)_result$/.test(type) ? "model" : "caller";
  }

  protected resultsIn(turn: Json): ToolResult[] {
    if (turn.text("type") !== "function_result") return [];
    const failed = turn.get("is_error")?.isTrue ?? false;
    return [
      {
        id: turn.text("call_id") ?? "",
        name: turn.text("name") ?? "",
        result: turn.get("result")?.value,
        failed,
      },
    ];
  }

  protected override storedAs(replyId: string): string[] {
    return [replyId, this.reply?.continuation ?? ""];
  }

  private configure(settings: Patch): Patch | undefined {
    return this.body.get("agent") ? undefined : { generation_config: settings };
  }

  protected moveTo(model: string): Moved | undefined {
    const written = this.body.get("generation_config")?.text("thinking_level");
    const little = traitsOf(model).reasons && budgetAsked(undefined, written, this.reasons) !== undefined;
    const patch = this.configure({ thinking_level: little ? "low" : null });
    // A cache or a continuation belongs to the model that it was made for.
    if (!patch || this.resumedTokens || this.body.get("cached_content")) return undefined;
    return { patch: { ...patch, model } };
  }

  protected capAt(tokens: number): Patch | undefined {
    return this.configure({ max_output_tokens: tokens });
  }

  /** The input is a list of steps, or the parts of one turn. */
  protected finalWords(): Patch | undefined {
    const text = this.body.text("input");
    const words = { type: "text", text: FINAL_WORDS };
    if (text !== undefined) return { input: [{ type: "text", text }, words] };
    const { items } = this.conversation();
    const last = items.at(-1);
    if (!last || this.speaker(last) === "model") return undefined;
    const isStep = /^(user_input|function_result)$/.test(last.text("type") ?? "");
    if (last.get("role")) return { input: [...items, { role: "user", content: [words] }] };
    return { input: [...items, isStep ? { type: "user_input", content: [words] } : words] };
  }

  protected toolsOff(): Patch | undefined {
    return this.configure({ tool_choice: "none" });
  }

  protected keepTools(names: readonly string[]): Patch | undefined {
    const written = this.allowed?.list("tools").map((name) => name.string) ?? [];
    const tools = written.length > 0 ? names.filter((name) => written.includes(name)) : names;
    const mode = this.allowed?.text("mode") ?? this.body.get("generation_config")?.text("tool_choice");
    if (tools.length === 0 || mode === "none") return this.toolsOff();
    // Only these two modes take a list.
    const allowed_tools = { mode: mode === "any" ? mode : "validated", tools };
    return this.configure({ tool_choice: exactly({ allowed_tools }) });
  }

  protected replyEvents() {
    this.reply = new InteractionReply(this.background);
    return this.reply;
  }

  answer(text: string) {
    const usage = { total_input_tokens: 0, total_output_tokens: 0, total_tokens: 0 };
    const interaction = { id: answerId(""), object: "interaction", model: this.model, status: "completed" };
    const said = { type: "text", text };
    if (!this.stream)
      return jsonReply({ ...interaction, steps: [{ type: "model_output", content: [said] }], usage });
    return eventStream([
      { event_type: "interaction.created", interaction: { ...interaction, status: "in_progress" } },
      { event_type: "step.start", index: 0, step: { type: "model_output" } },
      { event_type: "step.delta", index: 0, delta: said },
      { event_type: "step.stop", index: 0 },
      { event_type: "interaction.completed", interaction: { ...interaction, usage } },
    ]);
  }
}

export const geminiInteractions = jsonFormat(/\/v1\w*\/(.+\/)?interactions$/, (call, body) => {
  const model = body.text("model") ?? body.text("agent");
  const asks = body.get("input") ?? body.get("continuation_token");
  // Other APIs have this path too.
  const toGoogle =
    call.header("x-goog-api-key") ?? call.header("x-goog-api-client") ?? hostOf(call.url).provider;
  return model && asks && toGoogle ? new InteractionRequest(call, body, model) : undefined;
});
