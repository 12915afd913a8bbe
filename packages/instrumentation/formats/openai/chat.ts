import { GPT_SINCE, type ModelTraits, traitsOf } from "../../../core/index.ts";
import type { WireCall } from "../contract/wire-format.ts";
import { AZURE } from "../facts/hosts.ts";
import { exactly, type Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { DONE } from "../reply/framing.ts";
import { TOP_LOGPROBS } from "../reply/logprobs.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { eventStream } from "../reply/server-sent-events.ts";
import { allowForHostedTool } from "../request/allowance.ts";
import { EditableRequest, type Moved } from "../request/editable-request.ts";
import { answerId, countOf, jsonFormat } from "../request/json-format.ts";
import { budgetUnder, effortOn, reasonsAt } from "../request/thinking.ts";
import { keptTools } from "../request/tool-edits.ts";
import { asResponsesInput } from "./chat-count.ts";
import { ChatReply } from "./chat-reply.ts";
import { chatFinalWords, chatToolName, chatToolResults } from "./chat-turns.ts";
import { fallbackModels, openAiModel, openAiMove, serviceTierOf } from "./model.ts";

const UNSEEN_PROMPT_TOKENS = 700;

/** Models that search the web with no tool declared. */
const SEARCHES_UNASKED = /search-(preview|api)|:online|sonar|compound/;

/** What OpenAI's reasoning models reject, as a patch that removes it. */
const NOT_WITH_REASONING = {
  presence_penalty: null,
  frequency_penalty: null,
  logit_bias: null,
  logprobs: null,
  stop: null,
  prediction: null,
};

export class ChatRequest extends EditableRequest {
  private askedForUsage = false;

  constructor(call: WireCall, body: Json) {
    super(call, body, openAiModel(call.url, body), "openai");
    this.stream = body.get("stream")?.isTrue ?? false;
    const modern = this.host.cap === "max_tokens" ? undefined : countOf(body.get("max_completion_tokens"));
    this.maxOutputTokens = modern ?? countOf(body.get("max_tokens"));
    this.choices = countOf(body.get("n")) ?? 1;
    this.serviceTier = serviceTierOf(call, body);

    const effort = body.text("reasoning_effort") ?? body.get("reasoning")?.text("effort");
    if (effort) this.reasons = reasonsAt(effort);
    this.thinkingBudget = countOf(this.budget);
    if (this.thinkingBudget) this.reasons = true;
    const media = body.list("modalities").map((modality) => modality.string);
    if (media.length > 0) this.outputMedia = media.filter((kind) => kind === "audio" || kind === "image");

    for (const tool of body.list("tools")) {
      const name = chatToolName(tool);
      if (name) this.tools.push(name);
      else
        allowForHostedTool(
          this.allowance,
          tool.text("type") ?? "",
          countOf(tool.get("parameters")?.get("max_uses")),
        );
    }
    for (const legacy of body.list("functions")) this.tools.push(legacy.text("name") ?? "");
    if (body.get("web_search_options") || body.get("plugins") || SEARCHES_UNASKED.test(this.model)) {
      allowForHostedTool(this.allowance, "web_search", 2);
    }
    if (body.get("data_sources")) allowForHostedTool(this.allowance, "data_source");
    // A host may turn a schema into a tool, and OpenRouter may fall back on a model with a longer template.
    if ((body.get("response_format") && !this.traits.openAi) || body.get("models"))
      this.allowance.tokens += UNSEEN_PROMPT_TOKENS;
    const choice = body.get("tool_choice");
    this.forcesTool = Boolean((choice && chatToolName(choice)) || body.get("function_call")?.isObject);
  }

  /** Gateways pass a budget on to Claude: OpenRouter under `reasoning`, the others under `thinking`. */
  private get budget(): Json | undefined {
    return this.body.get("thinking")?.get("budget_tokens") ?? this.body.get("reasoning")?.get("max_tokens");
  }

  extraWork() {
    return fallbackModels(this.body.get("models"));
  }

  protected override counting() {
    const counted = this.provider === "openai" && this.traits.openAi && asResponsesInput(this.body);
    if (!counted || !this.call.url.includes("/chat/completions")) return undefined;
    return {
      url: this.call.url.replace(/\/chat\/completions\/?(?=\?|$)/, "/responses/input_tokens"),
      body: counted,
      member: "input_tokens",
      // The two APIs frame turns and tools a little differently.
      margin: (this.tools.length > 0 ? 200 : 0) + 4 * this.body.list("messages").length,
    };
  }

  protected conversation() {
    return { items: this.body.list("messages") };
  }

  protected resultsIn = chatToolResults;

  protected moveTo(model: string): Moved | undefined {
    const target = traitsOf(model);
    const toolUse = this.tools.length > 0 ? target.chatTools : "always";
    if (toolUse === "never") return undefined;
    const asked = target.reasons
      ? effortOn(target, this.body.text("reasoning_effort"), this.reasons)
      : undefined;
    const effort = toolUse === "withoutReasoning" ? "none" : asked;
    const patch: Patch = {
      reasoning_effort: effort ?? null,
      ...(target.gpt < GPT_SINCE.verbosity && { verbosity: null }),
      ...(target.openAiReasoning && NOT_WITH_REASONING),
    };
    return openAiMove(this.call, this.body, model, patch, effort);
  }

  protected capAt(tokens: number, model: ModelTraits, otherName: boolean): Patch {
    const { body, host } = this;
    const { budget } = this;
    const thinking = budget && {
      [budget.parent?.key ?? ""]: { [budget.key]: budgetUnder(tokens, budget.number, this.maxOutputTokens) },
    };
    const legacy = body.get("max_tokens") !== undefined;
    const modern = body.get("max_completion_tokens") !== undefined;
    const onlyLegacy = host.cap === "max_tokens" || (this.provider === AZURE && model.otherMaker);
    const usuallyModern =
      !onlyLegacy && (model.openAiReasoning || (!legacy && (modern || host.cap !== undefined)));
    if (usuallyModern !== otherName) return { ...thinking, max_completion_tokens: tokens, max_tokens: null };
    // Where the caller wrote both, either may be the one that counts.
    const both = modern && !otherName && !onlyLegacy;
    return { ...thinking, max_tokens: tokens, max_completion_tokens: both ? tokens : null };
  }

  protected finalWords(): Patch | undefined {
    const mistral = this.traits.mistral || this.provider === "mistral_ai";
    return chatFinalWords(this.body.list("messages"), { ...this.traits, mistral });
  }

  protected toolsOff(): Patch {
    if (this.host.noToolChoice) return { tools: null, tool_choice: null, parallel_tool_calls: null };
    return this.body.get("functions") ? { function_call: "none" } : { tool_choice: "none" };
  }

  protected keepTools(names: readonly string[], keepCache: boolean): Patch | undefined {
    const { body } = this;
    const kept = (tool: Json) => {
      const name = chatToolName(tool) ?? tool.text("name");
      return name === undefined || names.includes(name);
    };
    const allowed = body.get("tool_choice")?.get("allowed_tools");
    if (allowed) {
      const tools = allowed.list("tools").filter(kept);
      return tools.length > 0 ? { tool_choice: { allowed_tools: { tools } } } : this.toolsOff();
    }
    const member = body.get("functions") ? "functions" : "tools";
    if (!keepCache) return { [member]: keptTools(body.list(member), kept) };
    const tools = body.list(member).filter(kept);
    const mode = body.text("tool_choice") ?? "auto";
    if (mode === "none") return {};
    if (!this.host.allowedTools || member === "functions") return undefined;
    const named = tools.map((tool) => {
      const type = tool.text("type") ?? "function";
      return { type, [type]: { name: chatToolName(tool) } };
    });
    return { tool_choice: exactly({ type: "allowed_tools", allowed_tools: { mode, tools: named } }) };
  }

  protected override oneTool(model: ModelTraits): Patch | undefined {
    if (this.body.get("functions")) return {};
    return this.host.noParallelSwitch || model.noParallelSwitch ? undefined : { parallel_tool_calls: false };
  }

  protected override logprobs(model: ModelTraits): Patch | undefined {
    if (this.host.noLogprobs || model.reasons || model.claude) return undefined;
    return {
      logprobs: true,
      top_logprobs: Math.max(this.body.get("top_logprobs")?.number ?? 0, TOP_LOGPROBS),
    };
  }

  protected override askForUsage(wanted: boolean): Patch | undefined {
    const { body } = this;
    // Azure rejects `stream_options` beside its data sources, and for Mistral, which reports usage unasked.
    const rejected = body.get("data_sources") || (this.provider === AZURE && this.traits.mistral);
    const taken = this.stream && !this.host.noStreamOptions && !rejected;
    this.askedForUsage = wanted && taken && !body.get("stream_options")?.get("include_usage")?.isTrue;
    return this.askedForUsage ? { stream_options: { include_usage: true } } : undefined;
  }

  protected replyEvents() {
    return new ChatReply(this, this.askedForUsage);
  }

  answer(text: string) {
    const head = { id: answerId("chatcmpl-"), created: Math.floor(Date.now() / 1000), model: this.model };
    const usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };
    const message = { role: "assistant", content: text, refusal: null };
    const choice = { index: 0, logprobs: null, finish_reason: "stop" };
    if (!this.stream)
      return jsonReply({ ...head, object: "chat.completion", choices: [{ ...choice, message }], usage });
    const chunk = { ...head, object: "chat.completion.chunk" };
    return eventStream([
      { ...chunk, choices: [{ ...choice, delta: message, finish_reason: null }] },
      { ...chunk, choices: [{ ...choice, delta: {} }], usage },
      DONE,
    ]);
  }
}

export const openAiChat = jsonFormat(/\/chat\/completions\/?$/, (call, body) =>
  body.get("messages") ? new ChatRequest(call, body) : undefined,
);
