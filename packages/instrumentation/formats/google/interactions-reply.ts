import type { ToolCall } from "../contract/wire-format.ts";
import { ReplyEvents } from "../reply/reply-events.ts";
import type { Count } from "../reply/usage.ts";
import { geminiUsage } from "./gemini-shared.ts";

type ByModality = { modality?: string; tokens?: number }[];

interface InteractionUsage {
  total_input_tokens?: Count;
  total_cached_tokens?: Count;
  total_tool_use_tokens?: Count;
  total_output_tokens?: Count;
  total_thought_tokens?: Count;
  input_tokens_by_modality?: ByModality;
  cached_tokens_by_modality?: ByModality;
  tool_use_tokens_by_modality?: ByModality;
  output_tokens_by_modality?: ByModality;
  grounding_tool_count?: { type?: string; count?: number }[];
}

/** A step of the reply, a part of one, or a streamed addition to one. */
interface Step {
  type?: string;
  id?: string;
  name?: string;
  arguments?: unknown;
  content?: Step[];
  text?: string;
}

interface Interaction {
  id?: string;
  model?: string;
  status?: string;
  service_tier?: string;
  continuation_token?: string;
  steps?: Step[];
  usage?: InteractionUsage;
}

interface InteractionEvent extends Interaction {
  event_type?: string;
  interaction?: Interaction;
  index?: number;
  step?: Step;
  delta?: Omit<Step, "content"> & { content?: Step };
  error?: { code?: string };
}

const textOf = (step: Step | undefined) =>
  step?.type === "model_output" ? (step.content ?? []).map((part) => part.text ?? "").join("") : "";

export class InteractionReply extends ReplyEvents<InteractionEvent> {
  continuation = "";
  private readonly callsByIndex = new Map<number | undefined, ToolCall | undefined>();

  constructor(background: boolean, id = "") {
    super();
    this.id = id;
    if (background) this.nextFetch = () => new InteractionReply(true, this.id);
  }

  read(event: InteractionEvent): void {
    const { event_type: type, index, delta } = event;
    if (event.step) this.callsByIndex.set(index, this.readStep(event.step));
    const call = delta?.type === "arguments_delta" && this.callsByIndex.get(index);
    if (call) call.args = `${typeof call.args === "string" ? call.args : ""}${delta?.arguments ?? ""}`;
    if (event.error) this.fail(event.error.code, event.error.code);
    if (type?.startsWith("step.")) this.betweenBlocks = type === "step.stop";
    if (delta?.type === "thought_summary") this.otherText += delta.content?.text ?? "";
    const interaction = type ? event.interaction : event;
    if (!interaction) return;
    this.id ||= interaction.id ?? "";
    this.model ||= interaction.model ?? "";
    if (!type) for (const step of interaction.steps ?? []) this.readStep(step);
    if (!type || type === "interaction.completed") this.finish(interaction);
  }

  private readStep({ type, id = "", name = "", arguments: args }: Step): ToolCall | undefined {
    if (type !== "user_input") this.started = true;
    if (type !== "function_call") return undefined;
    const call = { id, name, args };
    this.toolCalls.push(call);
    return call;
  }

  private finish({ status, usage, service_tier: tier, continuation_token: token = "" }: Interaction): void {
    this.complete = true;
    this.cut = status === "incomplete";
    this.continuation = token;
    if (status === "failed" && !this.error) this.fail(status);
    // A call made in the background is answered before it has run.
    if (status === "in_progress" || status === "queued") return;
    this.nextFetch = undefined;
    this.finished = status !== "cancelled";
    if (!usage) return;
    const searches = usage.grounding_tool_count?.filter(({ type }) => type !== "retrieval") ?? [];
    const media = (medium: string) => {
      const count = (parts: ByModality = []) =>
        parts.find(({ modality }) => modality === medium)?.tokens ?? 0;
      return {
        input: count(usage.input_tokens_by_modality) + count(usage.tool_use_tokens_by_modality),
        cached: count(usage.cached_tokens_by_modality),
        output: count(usage.output_tokens_by_modality),
      };
    };
    const counts = {
      prompt: usage.total_input_tokens,
      cached: usage.total_cached_tokens,
      toolUse: usage.total_tool_use_tokens,
      output: usage.total_output_tokens,
      thoughts: usage.total_thought_tokens,
      searches: searches.reduce((sum, { count = 0 }) => sum + count, 0),
      media,
    };
    this.usage = geminiUsage(this.model, counts, tier);
  }

  text({ steps, step, delta }: InteractionEvent) {
    return delta?.type === "text" ? delta.text : (steps ?? [step]).map(textOf).join("");
  }
}
