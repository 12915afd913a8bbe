import { type ModelTraits, traitsOf } from "../../../core/index.ts";
import type { ToolResult, WireCall } from "../contract/wire-format.ts";
import { exactly, type Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { fallbackModels } from "../openai/model.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { eventStream } from "../reply/server-sent-events.ts";
import { allowForHostedTool } from "../request/allowance.ts";
import { EditableRequest, type Moved } from "../request/editable-request.ts";
import { countOf, jsonFormat } from "../request/json-format.ts";
import { budgetUnder, effortOn, reasonsAt } from "../request/thinking.ts";
import { FINAL_WORDS, keptTools } from "../request/tool-edits.ts";
import { GatewayReply } from "./gateway-reply.ts";

const MODEL_HEADER = "ai-language-model-id";

function markerOf(tool: Json): Patch | undefined {
  const cacheControl = tool.get("providerOptions")?.get("anthropic")?.get("cacheControl");
  return cacheControl && { providerOptions: { anthropic: { cacheControl } } };
}

/** The AI SDK's own call options, as its gateway takes them. */
class GatewayRequest extends EditableRequest {
  constructor(call: WireCall, body: Json, model: string) {
    super(call, body, model, "vercel");
    this.stream = call.header("ai-language-model-streaming") === "true";
    const options = body.get("providerOptions");
    const thinking = this.traits.claude ? options?.get("anthropic")?.get("thinking") : undefined;
    this.thinkingBudget = countOf(thinking?.get("budgetTokens"));
    const cap = countOf(body.get("maxOutputTokens"));
    // The SDK's provider for Claude adds the budget to the cap, where Anthropic's API counts it inside.
    this.maxOutputTokens = cap && cap + (this.thinkingBudget ?? 0);
    const effort = body.text("reasoning") ?? "provider-default";
    if (effort !== "provider-default") this.reasons = reasonsAt(effort);
    if (thinking) this.reasons = thinking.text("type") !== "disabled";
    this.serviceTier = options?.children.map((own) => own.text("serviceTier")).find(Boolean);

    for (const tool of body.list("tools")) {
      if (tool.text("type") === "function") this.tools.push(tool.text("name") ?? "");
      else
        allowForHostedTool(this.allowance, tool.text("id") ?? "", countOf(tool.get("args")?.get("maxUses")));
    }
    this.forcesTool = body.get("toolChoice")?.text("type") === "tool";
  }

  extraWork() {
    return fallbackModels(this.body.get("providerOptions")?.get("gateway")?.get("models"));
  }

  protected conversation() {
    return { items: this.body.list("prompt") };
  }

  protected resultsIn(turn: Json): ToolResult[] {
    return turn
      .list("content")
      .filter((part) => part.text("type") === "tool-result")
      .map((part) => ({
        id: part.text("toolCallId") ?? "",
        name: part.text("toolName") ?? "",
        result: part.get("output")?.get("value")?.value,
        failed: part.get("output")?.text("type")?.startsWith("error") ?? false,
      }));
  }

  /** The gateway leaves out the settings that a model does not take. */
  protected moveTo(model: string): Moved {
    const target = traitsOf(model);
    const headers = { [MODEL_HEADER]: model };
    if (this.reasons || !target.reasons) return { headers };
    const effort = effortOn(target, undefined, false);
    return { headers, patch: { reasoning: effort }, reasons: !effort || reasonsAt(effort) };
  }

  protected capAt(tokens: number, model: ModelTraits): Patch {
    if (!this.thinkingBudget || !model.claude) return { maxOutputTokens: tokens };
    const budgetTokens =
      budgetUnder(tokens, this.thinkingBudget, this.maxOutputTokens) ?? this.thinkingBudget;
    const thinking = budgetTokens < tokens ? { budgetTokens } : null;
    return {
      maxOutputTokens: thinking ? tokens - budgetTokens : tokens,
      providerOptions: { anthropic: { thinking } },
    };
  }

  protected finalWords(): Patch | undefined {
    const prompt = this.body.list("prompt");
    const role = prompt.at(-1)?.text("role");
    if (role === "assistant" || (role === "tool" && this.traits.mistral)) return undefined;
    return { prompt: [...prompt, { role: "user", content: [{ type: "text", text: FINAL_WORDS }] }] };
  }

  protected toolsOff(): Patch {
    return { toolChoice: exactly({ type: "none" }) };
  }

  protected keepTools(names: readonly string[], keepCache: boolean): Patch | undefined {
    if (keepCache || this.hasSealedReasoning) return undefined;
    const kept = (tool: Json) => tool.text("type") !== "function" || names.includes(tool.text("name") ?? "");
    return { tools: keptTools(this.body.list("tools"), kept, markerOf) };
  }

  protected override oneTool(model: ModelTraits): Patch | undefined {
    if (model.claude) return { providerOptions: { anthropic: { disableParallelToolUse: true } } };
    return model.openAi ? { providerOptions: { openai: { parallelToolCalls: false } } } : undefined;
  }

  protected replyEvents() {
    return new GatewayReply();
  }

  answer(text: string) {
    const end =
      this.call.header("ai-language-model-specification-version") === "2"
        ? { finishReason: "stop", usage: { inputTokens: 0, outputTokens: 0, totalTokens: 0 } }
        : {
            finishReason: { unified: "stop" },
            usage: { inputTokens: { total: 0 }, outputTokens: { total: 0 } },
          };
    if (!this.stream) return jsonReply({ content: [{ type: "text", text }], ...end, warnings: [] });
    return eventStream([
      { type: "stream-start", warnings: [] },
      { type: "text-start", id: "0" },
      { type: "text-delta", id: "0", delta: text },
      { type: "text-end", id: "0" },
      { type: "finish", ...end },
    ]);
  }
}

export const vercelGateway = jsonFormat(/\/language-model$/, (call, body) => {
  const model = call.header(MODEL_HEADER);
  return model ? new GatewayRequest(call, body, model) : undefined;
});
