import type { WireCall } from "../contract/wire-format.ts";
import type { Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { DONE } from "../reply/framing.ts";
import { jsonReply } from "../reply/reply-reader.ts";
import { eventStream } from "../reply/server-sent-events.ts";
import { answerId, countOf, jsonFormat } from "../request/json-format.ts";
import { ChatRequest } from "./chat.ts";

/** OpenAI's default. Other hosts write up to the context window. */
const DEFAULT_CAP = 16;

class CompletionsRequest extends ChatRequest {
  constructor(call: WireCall, body: Json) {
    super(call, body);
    this.operation = "text_completion";
    if (this.model.includes("turbo-instruct")) this.maxOutputTokens ??= DEFAULT_CAP;
    // Every candidate of every prompt is billed. A list of numbers is one prompt, in tokens.
    const prompts = body.list("prompt").filter((prompt) => prompt.number === undefined).length || 1;
    this.choices = prompts * Math.max(this.choices, countOf(body.get("best_of")) ?? 1);
  }

  protected override conversation() {
    return { items: [this.body.get("prompt") as Json] };
  }

  protected override capAt(tokens: number): Patch {
    return { max_tokens: tokens };
  }

  protected override logprobs(): undefined {}

  override answer(text: string) {
    const completion = {
      id: answerId("cmpl-"),
      object: "text_completion",
      created: Math.floor(Date.now() / 1000),
      model: this.model,
      choices: [{ index: 0, text, logprobs: null, finish_reason: "stop" }],
      usage: { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 },
    };
    return this.stream ? eventStream([completion, DONE]) : jsonReply(completion);
  }
}

export const openAiCompletions = jsonFormat(/(?<!\/chat)\/completions\/?$/, (call, body) => {
  const request = body.get("prompt") && new CompletionsRequest(call, body);
  return request?.model ? request : undefined;
});
