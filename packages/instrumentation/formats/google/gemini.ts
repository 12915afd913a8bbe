import { type ModelTraits, traitsOf } from "../../../core/index.ts";
import type { ToolResult, WireCall } from "../contract/wire-format.ts";
import { modelInUrl } from "../facts/hosts.ts";
import { combine, type Patch, patched, picked } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { TOP_LOGPROBS } from "../reply/logprobs.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { eventStream } from "../reply/server-sent-events.ts";
import { allowForHostedTool, DEFINED_TOOL_TOKENS, STORED_HISTORY_TOKENS } from "../request/allowance.ts";
import { EditableRequest, type Moved } from "../request/editable-request.ts";
import { answerId, countOf, jsonFormat } from "../request/json-format.ts";
import { budgetUnder } from "../request/thinking.ts";
import { FINAL_WORDS } from "../request/tool-edits.ts";
import { GeminiReply } from "./gemini-reply.ts";
import { googleProvider, partOfCap, SCHEMA_TOKENS_PER_CHAR } from "./gemini-shared.ts";
import { budgetAsked, thinkingOn } from "./gemini-thinking.ts";
import { change, listed, member } from "./protobuf-json.ts";

export const GEMINI_MODEL = /(?<=\/(?:models|tunedModels|endpoints)\/)[^/:?]+(?=:)/;

/** Models whose replies may go on over several requests. */
const CONTINUES = /gemini-([4-9]|.*latest)/;

/** The least that every model accepts. */
const LEAST_THINKING_BUDGET = 512;

/** The members that each API's count of input tokens takes. */
const COUNTED = /^(contents|system_?instruction|tools|tool_?config|generation_?config|cached_?content)$/i;
const COUNTED_ON_VERTEX = /^(contents|system_?instruction|tools|generation_?config)$/i;

class GeminiRequest extends EditableRequest {
  private reply: GeminiReply | undefined;
  private readonly config: Json | undefined;
  private readonly thinking: Json | undefined;
  private readonly calling: Json | undefined;

  constructor(call: WireCall, body: Json, model: string) {
    super(call, body, model, googleProvider(call.url));
    this.operation = "generate_content";
    this.stream = call.url.includes(":streamGenerateContent");
    this.config = member(body, "generationConfig");
    this.thinking = member(this.config, "thinkingConfig");
    this.calling = member(member(body, "toolConfig"), "functionCallingConfig");
    const cap = countOf(member(this.config, "maxOutputTokens"));
    Object.assign(this, partOfCap(cap, member(body, "continuationToken")?.string));
    this.stored = CONTINUES.test(model);
    this.choices = countOf(member(this.config, "candidateCount")) ?? 1;
    if (member(this.thinking, "thinkingBudget")?.number === 0) this.reasons = false;
    this.serviceTier =
      member(body, "serviceTier")?.string ?? call.header("x-vertex-ai-llm-shared-request-type");
    const media = listed(this.config, "responseModalities").map((modality) => modality.string?.toLowerCase());
    if (model.includes("-image")) media.push("image");
    this.outputMedia = media.filter((kind) => kind === "audio" || kind === "image");
    if (member(body, "cachedContent")) this.allowance.stored += STORED_HISTORY_TOKENS;

    for (const tool of listed(body, "tools").flatMap((group) => group.children)) {
      if (/^function_?declarations$/i.test(tool.key)) {
        this.allowance.tokens += tool.length * SCHEMA_TOKENS_PER_CHAR;
        for (const declared of listed(tool.parent, tool.key)) this.tools.push(declared.text("name") ?? "");
      } else if (/^computer/.test(tool.key)) {
        this.allowance.tokens += DEFINED_TOOL_TOKENS;
      } else if (tool.isObject) {
        allowForHostedTool(this.allowance, tool.key.replace(/(?<=search)_?retrieval/i, ""));
      }
    }
    this.forcesTool = this.mode === "ANY" && listed(this.calling, "allowedFunctionNames").length === 1;
  }

  private get mode(): string | undefined {
    const mode = this.calling?.get("mode");
    return mode?.string?.toUpperCase() ?? [undefined, "AUTO", "ANY", "NONE"][mode?.number ?? 0];
  }

  protected override counting() {
    const { body, call } = this;
    if (this.resumedTokens) return undefined;
    const url = new URL(call.url);
    url.pathname = url.pathname.replace(/:\w+$/, ":countTokens");
    url.searchParams.delete("alt");
    const asked = { url: url.href, member: "totalTokens" };
    if (this.provider !== "gcp.vertex_ai") {
      const request = { ...picked(body, COUNTED), model: `models/${this.model}` };
      return { ...asked, body: { generateContentRequest: request } };
    }
    return member(body, "cachedContent") ? undefined : { ...asked, body: picked(body, COUNTED_ON_VERTEX) };
  }

  protected conversation() {
    const { body } = this;
    return {
      items: listed(body, "contents"),
      preamble: [member(body, "systemInstruction"), member(body, "cachedContent")],
    };
  }

  protected resultsIn(turn: Json): ToolResult[] {
    return listed(turn, "parts").flatMap((part) => {
      const result = member(part, "functionResponse");
      if (!result) return [];
      const response = result.get("response");
      const failed = response?.get("error") !== undefined;
      return {
        id: result.text("id") ?? "",
        name: result.text("name") ?? "",
        result: response?.value,
        failed,
      };
    });
  }

  protected override storedAs(): string[] {
    return [this.reply?.continuation ?? ""];
  }

  private configure(settings: Patch): Patch {
    return change(this.body, "generationConfig", settings);
  }

  protected moveTo(model: string): Moved | undefined {
    // A cache or a continuation belongs to the model that it was made for.
    if (member(this.body, "cachedContent") || this.resumedTokens) return undefined;
    const url = this.call.url.replace(GEMINI_MODEL, encodeURIComponent(model.replace(/^models\//, "")));
    const target = traitsOf(model);
    const { budget, level } = thinkingOn(target, this.budget);
    return { url, reasons: target.reasons && budget !== 0, patch: this.think(budget, level) };
  }

  private get budget(): number | undefined {
    const { thinking } = this;
    return budgetAsked(
      member(thinking, "thinkingBudget")?.number,
      member(thinking, "thinkingLevel")?.string,
      this.reasons,
    );
  }

  /** With neither a budget nor a level, the model thinks as it does by default. */
  private think(budget: number | undefined, level?: string): Patch {
    const { thinking } = this;
    const settings = {
      ...change(thinking, "thinkingBudget", budget ?? null),
      ...change(thinking, "thinkingLevel", level ?? null),
    };
    // Thoughts cannot be asked for where there are none.
    if (budget === 0) Object.assign(settings, change(thinking, "includeThoughts", null));
    return this.configure(
      change(this.config, "thinkingConfig", budget === undefined && !level ? null : settings),
    );
  }

  protected capAt(tokens: number, model: ModelTraits): Patch {
    const written = member(this.thinking, "thinkingBudget")?.number;
    const budget = model === this.traits ? written : thinkingOn(model, this.budget).budget;
    const least = model.thinkingBudgets?.least ?? LEAST_THINKING_BUDGET;
    const lowered = budgetUnder(tokens, budget, this.maxOutputTokens, least);
    const capped = this.configure(change(this.config, "maxOutputTokens", tokens));
    return lowered ? combine(capped, this.think(lowered)) : capped;
  }

  protected finalWords(): Patch | undefined {
    const contents = listed(this.body, "contents");
    if (this.resumedTokens || contents.at(-1)?.text("role") === "model") return undefined;
    return { contents: [...contents, { role: "user", parts: [{ text: FINAL_WORDS }] }] };
  }

  private callOnly(mode: string | undefined, names: readonly string[] | null): Patch {
    const calling = { mode, ...change(this.calling, "allowedFunctionNames", names) };
    return change(
      this.body,
      "toolConfig",
      change(member(this.body, "toolConfig"), "functionCallingConfig", calling),
    );
  }

  protected toolsOff(): Patch {
    return this.callOnly("NONE", null);
  }

  protected keepTools(names: readonly string[], keepCache: boolean): Patch | undefined {
    if (this.mode === "ANY" || this.mode === "VALIDATED") {
      const written = listed(this.calling, "allowedFunctionNames").map((name) => name.string);
      const allowed = written.length > 0 ? names.filter((name) => written.includes(name)) : names;
      return allowed.length > 0 ? this.callOnly(undefined, allowed) : this.toolsOff();
    }
    if (keepCache) return undefined;
    const tools = listed(this.body, "tools").flatMap((group) => {
      const declared = listed(group, "functionDeclarations");
      const kept = declared.filter((tool) => names.includes(tool.text("name") ?? ""));
      if (kept.length === 0 && declared.length > 0 && group.children.length === 1) return [];
      return patched(group, change(group, "functionDeclarations", kept.length > 0 ? kept : null));
    });
    return { tools };
  }

  protected override logprobs(): Patch | undefined {
    // Elsewhere they are switched off, and asking is an error.
    if (this.provider !== "gcp.vertex_ai" || !this.model.includes("gemini-2") || this.stream)
      return undefined;
    return this.configure({ ...change(this.config, "responseLogprobs", true), logprobs: TOP_LOGPROBS });
  }

  protected replyEvents() {
    this.reply = new GeminiReply(this.model, this.stream);
    return this.reply;
  }

  answer(text: string) {
    const reply = {
      candidates: [{ index: 0, content: { role: "model", parts: [{ text }] }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 0, candidatesTokenCount: 0, totalTokenCount: 0 },
      modelVersion: this.model,
      responseId: answerId(""),
    };
    if (!this.stream) return jsonReply(reply);
    return /alt=sse/.test(this.call.url) ? eventStream([reply]) : jsonReply([reply]);
  }
}

export const gemini = jsonFormat(/:(g|streamG)enerateContent$/, (call, body) => {
  const model = modelInUrl(call.url, GEMINI_MODEL);
  return model ? new GeminiRequest(call, body, model) : undefined;
});
