import type { ToolResult, WireCall } from "../contract/wire-format.ts";
import type { ModelTraits } from "../facts/models.ts";
import { exactly, type Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { standIns } from "../openai/model.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { eventStream } from "../reply/server-sent-events.ts";
import { allowFor } from "../request/input-estimate.ts";
import { countOf, JsonRequest, jsonFormat, type Moved } from "../request/json-request.ts";
import { LEAST_THINKING_BUDGET } from "../request/thinking.ts";
import { GatewayReply } from "./gateway-reply.ts";

const MODEL_HEADER = "ai-language-model-id";

/** The AI SDK's own call options, as its gateway takes them. */
class GatewayRequest extends JsonRequest {
  /** The SDK's provider for Claude adds this to the cap, where Anthropic's API counts it inside. */
  private readonly thinkingBudget: number;

  constructor(call: WireCall, body: Json, model: string) {
    super(call, body, model, "vercel");
    this.stream = call.header("ai-language-model-streaming") === "true";
    const options = body.get("providerOptions");
    const thinking = this.traits.claude ? options?.get("anthropic")?.get("thinking") : undefined;
    this.thinkingBudget = countOf(thinking?.get("budgetTokens")) ?? 0;
    const cap = countOf(body.get("maxOutputTokens"));
    this.maxOutputTokens = cap && cap + this.thinkingBudget;
    if (this.thinkingBudget) this.leastOutputTokens = LEAST_THINKING_BUDGET + 1;
    const effort = body.text("reasoning") ?? "provider-default";
    if (effort !== "provider-default") this.reasons = effort !== "none";
    if (thinking) this.reasons = thinking.text("type") !== "disabled";
    this.serviceTier = options?.children.map((own) => own.text("serviceTier")).find(Boolean);

    for (const tool of body.list("tools")) {
      if (tool.text("type") === "function") this.tools.push(tool.text("name") ?? "");
      else allowFor(this.allowance, tool.text("id") ?? "", countOf(tool.get("args")?.get("maxUses")));
    }
    this.forcesTool = body.get("toolChoice")?.text("type") === "tool";
  }

  extraWork() {
    return standIns(this.body.get("providerOptions")?.get("gateway")?.get("models"));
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
    return { headers: { [MODEL_HEADER]: model } };
  }

  protected capAt(tokens: number, model: ModelTraits): Patch {
    if (!this.thinkingBudget || !model.claude) return { maxOutputTokens: tokens };
    const fits = this.thinkingBudget <= tokens * 0.75;
    const budgetTokens = fits ? this.thinkingBudget : Math.max(LEAST_THINKING_BUDGET, Math.floor(tokens / 2));
    const thinking = budgetTokens < tokens ? { budgetTokens } : null;
    return {
      maxOutputTokens: thinking ? tokens - budgetTokens : tokens,
      providerOptions: { anthropic: { thinking } },
    };
  }

  protected toolsOff(): Patch {
    return { toolChoice: exactly({ type: "none" }) };
  }

  protected keepTools(names: readonly string[], keepCache: boolean): Patch | undefined {
    if (keepCache || this.hasSealedReasoning) return undefined;
    const kept = (tool: Json) => tool.text("type") !== "function" || names.includes(tool.text("name") ?? "");
    return { tools: this.body.list("tools").filter(kept) };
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

export const vercelGateway = jsonFormat("vercel-gateway", /\/language-model$/, (call, body) => {
  const model = call.header(MODEL_HEADER);
  return model ? new GatewayRequest(call, body, model) : undefined;
});
