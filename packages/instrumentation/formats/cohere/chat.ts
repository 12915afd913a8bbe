import { traitsOf } from "../../../core/index.ts";
import type { ToolResult, WireCall } from "../contract/wire-format.ts";
import { hostOf } from "../facts/hosts.ts";
import type { Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { chatFinalWords, chatToolName, chatToolResults } from "../openai/chat-turns.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { eventStream } from "../reply/server-sent-events.ts";
import { allowForHostedTool } from "../request/allowance.ts";
import { EditableRequest, type Moved } from "../request/editable-request.ts";
import type { Speaker } from "../request/history.ts";
import { answerId, countOf, jsonFormat } from "../request/json-format.ts";
import { budgetUnder } from "../request/thinking.ts";
import { CohereReply } from "./chat-reply.ts";

const NO_USAGE = { billed_units: { input_tokens: 0, output_tokens: 0 } };

/** Other APIs have Cohere's paths too. */
export const isForCohere = (call: WireCall, body: Json): boolean =>
  hostOf(call.url).provider === "cohere" ||
  /cohere/i.test(call.header("user-agent") ?? "") ||
  /^(command|c4ai|embed)-/.test(body.text("model") ?? "");

/** Version 2 of Cohere's chat, whose messages and tools are those of Chat Completions. */
class CohereRequest extends EditableRequest {
  constructor(call: WireCall, body: Json, model: string) {
    super(call, body, model, "cohere");
    this.stream = body.get("stream")?.isTrue ?? false;
    this.maxOutputTokens = countOf(body.get("max_tokens"));
    const thinking = body.get("thinking")?.text("type");
    if (thinking) this.reasons = thinking !== "disabled";
    for (const name of body.list("tools").map(chatToolName)) if (name) this.tools.push(name);
  }

  protected conversation() {
    return { items: this.body.list("messages"), preamble: [this.body.get("documents")] };
  }

  protected resultsIn(turn: Json): ToolResult[] {
    return chatToolResults(turn);
  }

  protected moveTo(model: string): Moved {
    const reasons = traitsOf(model).reasons && this.body.get("thinking")?.text("type") !== "disabled";
    return { reasons, patch: { model, thinking: traitsOf(model).reasons ? undefined : null } };
  }

  protected capAt(tokens: number): Patch {
    const budget = budgetUnder(
      tokens,
      this.body.get("thinking")?.get("token_budget")?.number,
      this.maxOutputTokens,
      1,
    );
    return { max_tokens: tokens, thinking: budget && { token_budget: budget } };
  }

  protected finalWords(): Patch | undefined {
    return chatFinalWords(this.body.list("messages"), this.traits);
  }

  protected toolsOff(): Patch {
    return { tool_choice: "NONE" };
  }

  protected keepTools(names: readonly string[]): Patch {
    return { tools: this.body.list("tools").filter((tool) => names.includes(chatToolName(tool) ?? "")) };
  }

  protected replyEvents() {
    return new CohereReply();
  }

  answer(text: string) {
    const id = answerId("");
    const end = { finish_reason: "COMPLETE", usage: { ...NO_USAGE, tokens: NO_USAGE.billed_units } };
    if (!this.stream)
      return jsonReply({ id, message: { role: "assistant", content: [{ type: "text", text }] }, ...end });
    const events = [
      { type: "message-start", id, delta: { message: { role: "assistant" } } },
      { type: "content-start", index: 0, delta: { message: { content: { type: "text", text: "" } } } },
      { type: "content-delta", index: 0, delta: { message: { content: { text } } } },
      { type: "content-end", index: 0 },
      { type: "message-end", delta: end },
    ];
    return eventStream(events, true);
  }
}

/** Version 1, with its history apart from its message. It has no tool choice, so its tools are left alone. */
class FirstCohereRequest extends CohereRequest {
  constructor(call: WireCall, body: Json, model: string) {
    super(call, body, model);
    this.streamType = "application/stream+json";
    if (body.list("connectors").length > 0) allowForHostedTool(this.allowance, "connector");
    this.storedHistory = body.text("conversation_id");
  }

  protected override conversation() {
    const { body } = this;
    const latest = [body.get("message"), body.get("tool_results")].filter((turn) => turn !== undefined);
    return {
      items: [...body.list("chat_history"), ...latest],
      preamble: [body.get("preamble"), body.get("documents")],
    };
  }

  protected override speaker(item: Json): Speaker {
    return item.text("role") === "CHATBOT" ? "model" : "caller";
  }

  protected override resultsIn(turn: Json): ToolResult[] {
    return (turn.key === "tool_results" ? turn.children : []).map((result) => ({
      id: "",
      name: result.get("call")?.text("name") ?? "",
      result: result.get("outputs")?.value,
      failed: false,
    }));
  }

  override answer(text: string) {
    const response = { text, generation_id: answerId(""), finish_reason: "COMPLETE", meta: NO_USAGE };
    if (!this.stream) return jsonReply(response);
    const events = [
      { event_type: "text-generation", text },
      { event_type: "stream-end", finish_reason: "COMPLETE", response },
    ];
    return {
      contentType: this.streamType,
      body: events.map((event) => `${JSON.stringify(event)}\n`).join(""),
    };
  }
}

export const cohereChat = jsonFormat(/\/v[12]\/chat$/, (call, body) => {
  const model = body.text("model");
  if (!model || !isForCohere(call, body)) return undefined;
  return body.get("messages")
    ? new CohereRequest(call, body, model)
    : new FirstCohereRequest(call, body, model);
});
