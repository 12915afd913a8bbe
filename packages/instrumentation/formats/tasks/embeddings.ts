import { traitsOf } from "../../../core/index.ts";
import { BEDROCK_MODEL } from "../bedrock/converse.ts";
import { isForCohere } from "../cohere/chat.ts";
import type { WireCall } from "../contract/wire-format.ts";
import { hostOf, modelInUrl } from "../facts/hosts.ts";
import { GEMINI_MODEL } from "../google/gemini.ts";
import { googleProvider } from "../google/gemini-shared.ts";
import type { Json } from "../json/scan.ts";
import { openAiModel } from "../openai/model.ts";
import { type GatewayUsage, gatewayCost } from "../reply/gateway-usage.ts";
import { ReplyEvents } from "../reply/reply-events.ts";
import { type Count, costOf, disjointUsage } from "../reply/usage.ts";
import { digest } from "../request/digest.ts";
import { jsonFormat } from "../request/json-format.ts";
import { stretchTokens } from "../request/stretch-tokens.ts";
import { surveyOf } from "../request/survey.ts";
import { taskRequest } from "./task-request.ts";

/** Each provider's reply, by where it has the count. */
interface EmbeddingsEvent {
  model?: string;
  usage?: GatewayUsage & { prompt_tokens?: Count; total_tokens?: Count; tokens?: Count };
  usageMetadata?: { promptTokenCount?: Count };
  predictions?: { embeddings?: { statistics?: { token_count?: number } } }[];
  prompt_eval_count?: Count;
  inputTextTokenCount?: Count;
  meta?: { billed_units?: { input_tokens?: Count; image_tokens?: Count } };
  providerMetadata?: { gateway?: { cost?: unknown } };
}

class EmbeddingsReply extends ReplyEvents<EmbeddingsEvent> {
  override hasVectors = true;

  read(event: EmbeddingsEvent): void {
    const { usage } = event;
    const billed = event.meta?.billed_units;
    const input =
      usage?.prompt_tokens ??
      usage?.total_tokens ??
      usage?.tokens ??
      event.usageMetadata?.promptTokenCount ??
      event.prompt_eval_count ??
      event.inputTextTokenCount ??
      (billed?.image_tokens ? billed.image_tokens + (billed.input_tokens ?? 0) : billed?.input_tokens) ??
      event.predictions?.reduce(
        (sum, { embeddings }) => sum + (embeddings?.statistics?.token_count ?? Number.NaN),
        0,
      );
    this.model = event.model ?? "";
    this.usage = disjointUsage({ input, output: 0 }, { input_image_tokens: billed?.image_tokens });
    this.reportedCost =
      (usage && gatewayCost(usage)) ?? costOf(event.providerMetadata?.gateway?.cost) ?? this.reportedCost;
  }

  text(): undefined {}
}

const FRAMING_TOKENS = 8;

function inputTokens(input: Json, model: string): number {
  const inside = input.descendants;
  const alreadyTokens = inside.at(-1)?.number !== undefined && !inside.some((node) => node.isString);
  if (alreadyTokens) return inside.length;
  const { attachments } = surveyOf(input.all[0] as Json);
  return stretchTokens(input, attachments, traitsOf(model)) + FRAMING_TOKENS;
}

type Found = [provider: string, model: string | undefined, input: Json | undefined];

const embeddings = (path: RegExp, find: (call: WireCall, body: Json) => Found) =>
  jsonFormat(path, (call, body) => {
    const [provider, model, input] = find(call, body);
    if (!model || !input) return undefined;
    return taskRequest({
      provider: hostOf(call.url).provider ?? provider,
      model,
      operation: "embeddings",
      digest: digest(input),
      inputTokens: inputTokens(input, model),
      replyEvents: () => new EmbeddingsReply(),
    });
  });

export const ollamaEmbeddings = embeddings(/\/api\/embed$/, (_, body) => [
  "ollama",
  body.text("model"),
  body.get("input"),
]);

export const openAiEmbeddings = embeddings(/\/embeddings\/?$/, ({ url }, body) => [
  "openai",
  openAiModel(url, body),
  body.get("input"),
]);

export const geminiEmbeddings = embeddings(
  /:(embedContent|batchEmbedContents)$|\/models\/[^/]*embedding[^/]*:predict$/,
  ({ url }, body) => [googleProvider(url), modelInUrl(url, GEMINI_MODEL), body],
);

export const titanEmbeddings = embeddings(/titan-embed[^/]*\/invoke$/, ({ url }, body) => [
  "aws.bedrock",
  modelInUrl(url, BEDROCK_MODEL),
  body.get("inputText"),
]);

export const vercelEmbeddings = embeddings(/\/embedding-model$/, (call, body) => [
  "vercel",
  call.header("ai-model-id"),
  body.get("values"),
]);

export const cohereEmbeddings = embeddings(/\/v[12]\/embed$/, (call, body) => [
  "cohere",
  isForCohere(call, body) ? body.text("model") : undefined,
  body,
]);
