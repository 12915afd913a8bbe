import type { Exposure } from "../../../core/index.ts";
import { gatewayCost } from "../reply/gateway-usage.ts";
import { candidatesOf, type TokenLogprob } from "../reply/logprobs.ts";
import { type MixedUsage, mixedUsage } from "../reply/mixed-usage.ts";
import { ReplyEvents } from "../reply/reply-events.ts";
import type { Count } from "../reply/usage.ts";

interface Picture {
  quality?: string | undefined;
  size?: string | undefined;
}

interface Item extends Picture {
  id?: string;
  type?: string;
  call_id?: string;
  name?: string;
  arguments?: string;
  input?: string;
  action?: { type?: string };
  operation?: unknown;
  environment?: { type?: string } | null;
  content?: { type?: string; text?: string; logprobs?: TokenLogprob[] }[];
}

interface Response {
  id?: string;
  model?: string;
  status?: string;
  service_tier?: string | null;
  incomplete_details?: { reason?: string } | null;
  error?: { code?: string; type?: string } | null;
  output?: Item[];
  usage?: MixedUsage | null;
  tool_usage?: { web_search?: { num_requests?: Count }; image_gen?: MixedUsage };
}

interface ResponseEvent extends Response {
  type?: string;
  response?: Response;
  item?: Item;
  delta?: string;
  logprobs?: TokenLogprob[];
  code?: string;
}

const LAST_EVENT = /^response\.(completed|incomplete|failed|done)$/;
const TEXT_DELTA = "response.output_text.delta";
const ARGUMENTS_DELTA = "response.function_call_arguments.delta";
/** Calls that the caller runs. */
const TOOL_CALL = /^(function|custom_tool|computer|local_shell|shell|apply_patch)_call$/;

/** By quality, the tokens of a square picture from GPT Image 1. Any other shape has up to half as many again. */
const PICTURE_TOKENS: Record<string, number> = { low: 272, medium: 1056 };
const BEST_PICTURE_TOKENS = 4160;

export const drawnTokens = ({ quality = "", size }: Picture): number =>
  (PICTURE_TOKENS[quality] ?? BEST_PICTURE_TOKENS) * (size === "1024x1024" ? 1 : 1.5);

const textParts = (event: ResponseEvent) =>
  (event.output ?? []).flatMap((item) => item.content ?? []).filter((part) => part.type === "output_text");

export class ResponsesReply extends ReplyEvents<ResponseEvent> {
  private readonly imageModel: string;
  private readonly asked: Exposure;

  constructor(imageModel: string, asked: Exposure, background: boolean, id = "") {
    super();
    this.imageModel = imageModel;
    this.asked = asked;
    this.id = id;
    if (background) this.nextFetch = () => new ResponsesReply(imageModel, asked, true, this.id);
  }

  read(event: ResponseEvent): void {
    const { type, item, delta } = event;
    const response = event.response ?? (type ? undefined : event);
    if (item) {
      this.readItem(item);
      this.betweenBlocks = type === "response.output_item.done" && item.type !== "reasoning";
    }
    if (type === "response.output_text.done") this.betweenBlocks = true;
    const call = type === ARGUMENTS_DELTA && this.toolCalls.at(-1);
    if (call) call.args = `${call.args ?? ""}${delta}`;
    else if (type?.includes("reasoning")) this.otherText += delta ?? "";
    if (type === "error") this.fail(event.code ?? event.error?.code ?? event.error?.type);
    if (!response) return;
    this.id = response.id ?? this.id;
    this.model = response.model ?? this.model;
    if (type && !LAST_EVENT.test(type)) return;
    this.complete = true;
    // A call made in the background is answered before it has run.
    if (response.status === "queued" || response.status === "in_progress") return;
    this.nextFetch = undefined;
    this.finished = response.status !== "cancelled";
    this.wholeText = this.text({ output: response.output }) ?? "";
    this.cut = response.incomplete_details?.reason === "max_output_tokens";
    if (response.error) this.fail(response.error.code ?? response.error.type, response.error.code);
    else if (response.status === "failed") this.fail(response.status);
    for (const item of response.output ?? []) this.readItem(item);
    this.readUsage(response);
  }

  /** A stream shows an item up to three times, the first without its arguments. */
  private readItem(item: Item): void {
    this.started = true;
    if (item.id) this.itemIds.add(item.id);
    const kind = TOOL_CALL.exec(item.type ?? "")?.[1];
    if (!kind || item.environment?.type?.startsWith("container")) return;
    const id = item.call_id ?? "";
    const args = item.arguments ?? item.input ?? item.action ?? item.operation;
    const known = this.toolCalls.find((call) => call.id === id);
    if (known) known.args = args;
    else this.toolCalls.push({ id, name: item.name ?? kind, args });
  }

  private readUsage({ usage, output = [], tool_usage: hosted, service_tier: tier }: Response): void {
    // A reply that was cancelled or has failed may give zeros for work that it did.
    if (!usage || (usage.input_tokens === 0 && (!this.finished || this.error))) return;
    // Opening a page and looking inside it are free.
    const searches = output.filter(
      ({ type, action }) => type === "web_search_call" && (action?.type ?? "search") === "search",
    );
    const drawn = hosted?.image_gen?.output_tokens && mixedUsage(hosted.image_gen);
    const uncounted = drawn ? [] : output.filter(({ type }) => type === "image_generation_call");
    const uses = {
      drawn_tokens: uncounted.reduce((sum, picture) => sum + drawnTokens(picture), 0),
      web_searches: hosted?.web_search?.num_requests || searches.length,
      storage_searches: output.filter(({ type }) => type === "file_search_call").length,
    };
    this.usage = mixedUsage(usage, {
      uses,
      serviceTier: tier ?? this.asked.serviceTier,
      asksForAnHour: this.asked.cacheWrite === "1h",
    });
    this.reportedCost = gatewayCost(usage) ?? this.reportedCost;
    if (drawn) this.sideCalls = [{ model: this.imageModel, usage: drawn }];
  }

  text(event: ResponseEvent) {
    return event.type === TEXT_DELTA
      ? event.delta
      : textParts(event).reduce((text, part) => text + part.text, "");
  }

  override logprobs(event: ResponseEvent) {
    const tokens =
      event.type === TEXT_DELTA ? event.logprobs : textParts(event).flatMap((part) => part.logprobs ?? []);
    return tokens?.map(candidatesOf);
  }
}
