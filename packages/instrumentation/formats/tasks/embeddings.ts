import type { Exposure } from "../../../core/index.ts";
import { BEDROCK_MODEL } from "../bedrock/converse.ts";
import type { ModelRequest, ReplyHead, WireCall } from "../contract/wire-format.ts";
import { hostOf, modelInUrl } from "../facts/hosts.ts";
import { traitsOf } from "../facts/models.ts";
import { GEMINI_MODEL } from "../google/gemini.ts";
import { googleProvider } from "../google/gemini-shared.ts";
import type { Json } from "../json/scan.ts";
import { openAiModel } from "../openai/model.ts";
import { type GatewayUsage, gatewayCost } from "../reply/gateway-usage.ts";
import { type Count, costOf, disjointUsage, ReplyEvents } from "../reply/reply-events.ts";
import { EventReader, jsonReply } from "../reply/reply-reader.ts";
import { digest } from "../request/history.ts";
import { stretchTokens } from "../request/input-estimate.ts";
import { jsonFormat } from "../request/json-request.ts";
import { surveyOf } from "../request/survey.ts";
import { nameOfId, type TurnName } from "../request/turn-name.ts";

/** Each provider's reply, by where it has the count. */
interface EmbeddingsEvent {
  model?: string;
  usage?: GatewayUsage & { prompt_tokens?: Count; total_tokens?: Count; tokens?: Count };
  usageMetadata?: { promptTokenCount?: Count };
  predictions?: { embeddings?: { statistics?: { token_count?: number } } }[];
  prompt_eval_count?: Count;
  inputTextTokenCount?: Count;
  providerMetadata?: { gateway?: { cost?: unknown } };
}

class EmbeddingsReply extends ReplyEvents<EmbeddingsEvent> {
  override hasVectors = true;

  read(event: EmbeddingsEvent): void {
    const { usage } = event;
    const input =
      usage?.prompt_tokens ??
      usage?.total_tokens ??
      usage?.tokens ??
      event.usageMetadata?.promptTokenCount ??
      event.prompt_eval_count ??
      event.inputTextTokenCount ??
      event.predictions?.reduce(
        (sum, { embeddings }) => sum + (embeddings?.statistics?.token_count ?? Number.NaN),
        0,
      );
    this.model = event.model ?? "";
    this.usage = disjointUsage({ input, output: 0 });
    this.reportedCost =
      (usage && gatewayCost(usage)) ?? costOf(event.providerMetadata?.gateway?.cost) ?? this.reportedCost;
  }

  text(): undefined {}
}

const FRAMING_TOKENS = 8;

/** It has no output, tools or history, and is never changed: another model's vectors would not compare. */
class EmbeddingsRequest implements ModelRequest {
  readonly provider: string;
  readonly model: string;
  readonly operation = "embeddings";
  readonly stream = false;
  readonly background = false;
  readonly maxOutputTokens = 0;
  readonly choices = 1;
  readonly reasons = false;
  readonly leastOutputTokens = 0;
  readonly exposure: Exposure = {};
  readonly tools = [];
  readonly forcesTool = false;

  readonly mark = undefined;
  private readonly input: Json;

  constructor(provider: string, model: string, input: Json) {
    this.provider = provider;
    this.model = model;
    this.input = input;
  }

  get key(): TurnName {
    return nameOfId("embeddings", digest(this.input, true));
  }

  toolResults = () => [];
  continues = () => [];
  links = () => [];
  unseenInput = () => undefined;
  countRequest = () => undefined;
  on = () => undefined;
  rewrite = () => ({});
  answer = () => jsonReply({});

  estimateInput(): number {
    const { input } = this;
    const inside = input.all.slice(input.index + 1, input.after);
    const alreadyTokens = inside.at(-1)?.number !== undefined && !inside.some((node) => node.isString);
    if (alreadyTokens) return inside.length;
    const { attachments } = surveyOf(input.all[0] as Json);
    return Math.ceil(stretchTokens(input, attachments, traitsOf(this.model))) + FRAMING_TOKENS;
  }

  readReply(head: ReplyHead) {
    return new EventReader(new EmbeddingsReply(), head, { countTokens: () => 0 });
  }
}

type Found = [provider: string, model: string | undefined, input: Json | undefined];

const embeddings = (name: string, path: RegExp, find: (call: WireCall, body: Json) => Found) =>
  jsonFormat(name, path, (call, body) => {
    const [provider, model, input] = find(call, body);
    return model && input
      ? new EmbeddingsRequest(hostOf(call.url).provider ?? provider, model, input)
      : undefined;
  });

export const ollamaEmbeddings = embeddings("ollama-embeddings", /\/api\/embed$/, (_, body) => [
  "ollama",
  body.text("model"),
  body.get("input"),
]);

export const openAiEmbeddings = embeddings("openai-embeddings", /\/embeddings\/?$/, ({ url }, body) => [
  "openai",
  openAiModel(url, body),
  body.get("input"),
]);

export const geminiEmbeddings = embeddings(
  "gemini-embeddings",
  /:(embedContent|batchEmbedContents)$|\/models\/[^/]*embedding[^/]*:predict$/,
  ({ url }, body) => [googleProvider(url), modelInUrl(url, GEMINI_MODEL), body],
);

export const titanEmbeddings = embeddings(
  "titan-embeddings",
  /titan-embed[^/]*\/invoke$/,
  ({ url }, body) => ["aws.bedrock", modelInUrl(url, BEDROCK_MODEL), body.get("inputText")],
);

export const vercelEmbeddings = embeddings("vercel-embeddings", /\/embedding-model$/, (call, body) => [
  "vercel",
  call.header("ai-model-id"),
  body.get("values"),
]);
