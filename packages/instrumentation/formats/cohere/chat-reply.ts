import { ReplyEvents } from "../reply/reply-events.ts";
import { type Count, disjointUsage } from "../reply/usage.ts";

/** Cohere bills less than it counts: its own preamble and marks are free. */
interface Counts {
  billed_units?: { input_tokens?: Count; output_tokens?: Count };
}

interface Called {
  id?: string;
  function?: { name?: string; arguments?: string };
  // Version 1.
  name?: string;
  parameters?: unknown;
}

interface Content {
  text?: string;
  thinking?: string;
}

/** A whole message has lists, and a streamed addition has one of each. */
interface Message {
  content?: Content[] | Content;
  tool_plan?: string;
  tool_calls?: Called[] | Called;
}

/** A plain reply, or the end of a stream. */
interface Ending {
  finish_reason?: string;
  message?: Message;
  usage?: Counts;
  // Version 1.
  meta?: Counts;
  text?: string;
  tool_calls?: Called[];
}

interface CohereEvent extends Ending {
  id?: string;
  type?: string;
  delta?: Ending;
  // Version 1.
  event_type?: string;
  generation_id?: string;
  response?: Ending;
}

const listOf = <T>(items: T[] | T | undefined): T[] => (Array.isArray(items) ? items : items ? [items] : []);

export class CohereReply extends ReplyEvents<CohereEvent> {
  read(event: CohereEvent): void {
    const { type = event.event_type } = event;
    const part = event.delta ?? event.response ?? event;
    const { message } = part;
    this.id ||= event.id ?? event.generation_id ?? "";
    this.otherText += message?.tool_plan ?? "";
    for (const { thinking = "" } of listOf(message?.content)) this.otherText += thinking;
    // The last event of version 1 repeats its calls.
    if (!event.response)
      for (const call of listOf(message?.tool_calls ?? part.tool_calls)) this.readCall(call);
    if (type) this.betweenBlocks = type === "content-end" || type === "tool-call-end";
    const reason = event.finish_reason ?? part.finish_reason;
    if (reason || !type) this.finish(reason, part.usage ?? part.meta);
  }

  private readCall({ id = "", function: called, name = called?.name, parameters }: Called): void {
    const open = this.toolCalls.at(-1);
    if (name) this.toolCalls.push({ id, name, args: parameters ?? called?.arguments ?? "" });
    else if (open) open.args += called?.arguments ?? "";
  }

  private finish(reason: string | undefined, counts: Counts | undefined): void {
    this.complete = true;
    this.finished = true;
    this.cut = reason === "MAX_TOKENS";
    if (reason?.startsWith("ERROR") || reason === "TIMEOUT") this.fail(reason.toLowerCase());
    const billed = counts?.billed_units;
    this.usage = disjointUsage({ input: billed?.input_tokens, output: billed?.output_tokens });
  }

  text(event: CohereEvent) {
    if (event.event_type) return event.event_type === "text-generation" ? event.text : undefined;
    const content = listOf((event.delta ?? event).message?.content);
    return event.text ?? content.map((part) => part.text ?? "").join("");
  }
}
