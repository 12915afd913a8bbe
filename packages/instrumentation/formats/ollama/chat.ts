import type { WireCall } from "../contract/wire-format.ts";
import { hostOf } from "../facts/hosts.ts";
import type { Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { chatFinalWords, chatToolName, chatToolResults } from "../openai/chat-turns.ts";
import { candidatesOf, TOP_LOGPROBS, type TokenLogprob } from "../reply/logprobs.ts";
import { ReplyEvents } from "../reply/reply-events.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { type Count, disjointUsage } from "../reply/usage.ts";
import { EditableRequest, type Moved } from "../request/editable-request.ts";
import { countOf, jsonFormat } from "../request/json-format.ts";

interface OllamaEvent {
  model?: string;
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: unknown } }[];
  };
  response?: string;
  thinking?: string;
  logprobs?: TokenLogprob[];
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: Count;
  eval_count?: Count;
  error?: string;
}

class OllamaReply extends ReplyEvents<OllamaEvent> {
  read(event: OllamaEvent): void {
    this.model ||= event.model ?? "";
    if (event.error) this.fail("error");
    this.otherText += event.message?.thinking ?? event.thinking ?? "";
    for (const { id = "", function: called } of event.message?.tool_calls ?? []) {
      this.toolCalls.push({ id, name: called.name, args: called.arguments });
    }
    if (!event.done) return;
    this.complete = true;
    this.finished = true;
    this.cut = event.done_reason === "length";
    // Counts of zero are left out.
    this.usage = disjointUsage({ input: event.prompt_eval_count ?? 0, output: event.eval_count ?? 0 });
  }

  text(event: OllamaEvent) {
    return event.message?.content ?? event.response;
  }

  override logprobs(event: OllamaEvent) {
    return event.logprobs?.map(candidatesOf);
  }
}

/** Ollama's own chat and generate endpoints. */
class OllamaRequest extends EditableRequest {
  constructor(call: WireCall, body: Json, model: string) {
    super(call, body, model, "ollama");
    if (body.get("prompt")) this.operation = "text_completion";
    this.stream = body.get("stream")?.isTrue ?? true;
    this.streamType = "application/x-ndjson";
    this.maxOutputTokens = countOf(body.get("options")?.get("num_predict"));
    if (body.get("think")) this.reasons = body.get("think")?.value !== false;
    for (const tool of body.list("tools")) this.tools.push(chatToolName(tool) ?? "");
  }

  protected conversation() {
    const prompt = this.body.get("prompt");
    return { items: prompt ? [prompt] : this.body.list("messages"), preamble: [this.body.get("system")] };
  }

  protected resultsIn = chatToolResults;

  protected moveTo(model: string): Moved {
    // Every model takes `think: false`, and only some take more.
    const off = this.body.get("think")?.value === false;
    return off ? { patch: { model }, reasons: false } : { patch: { model, think: null } };
  }

  protected capAt(tokens: number): Patch {
    return { options: { num_predict: tokens } };
  }

  protected finalWords(): Patch | undefined {
    return chatFinalWords(this.body.list("messages"), this.traits);
  }

  protected toolsOff(): Patch {
    return { tools: null };
  }

  protected keepTools(names: readonly string[]): Patch {
    return { tools: this.body.list("tools").filter((tool) => names.includes(chatToolName(tool) ?? "")) };
  }

  protected override logprobs(): Patch {
    return { logprobs: true, top_logprobs: TOP_LOGPROBS };
  }

  protected replyEvents() {
    return new OllamaReply();
  }

  answer(text: string) {
    const said =
      this.operation === "chat" ? { message: { role: "assistant", content: text } } : { response: text };
    const end = { done: true, done_reason: "stop", prompt_eval_count: 0, eval_count: 0 };
    const reply = jsonReply({ model: this.model, created_at: new Date().toISOString(), ...said, ...end });
    return this.stream ? { contentType: this.streamType, body: `${reply.body}\n` } : reply;
  }
}

/** Members that only Ollama's clients send. */
const OWN_MEMBERS = ["options", "keep_alive", "think"];

export const ollama = jsonFormat(/\/api\/(chat|generate)$/, (call, body) => {
  // Many apps have a route of this name that takes a model and messages, so those alone prove nothing.
  const isOllama =
    hostOf(call.url).provider === "ollama" ||
    /ollama/i.test(call.url + call.header("user-agent")) ||
    OWN_MEMBERS.some((key) => body.get(key));
  const model = body.text("model");
  // With nothing to answer, the request only loads or unloads the model.
  const asks = body.list("messages").length > 0 || body.get("prompt");
  return isOllama && model && asks ? new OllamaRequest(call, body, model) : undefined;
});
