import { hostOf } from "./hosts.ts";

/** The ends of the paths at which providers do work that they bill, besides answering and embedding. */
const PAID_PATHS = [
  // Pictures, sound, film and documents.
  /\/(images\/\w+|audio\/(speech|transcriptions|translations)|videos(\/(edits|extensions|generations|[^/]+\/remix))?|ocr|parse)/,
  // Ranking, classifying and searching, and what Cohere and Voyage have besides.
  /\/(rerank|classify|classifications|decisions|search|generate|summarize|\w+embeddings)/,
  // Work that is done later.
  /\/(batches|batch\/(jobs|start)|embed-jobs|fine_tuning\/jobs|tuningJobs|batchPredictionJobs|cachedContents|containers)/,
  // Hosted agents.
  /\/(runs|submit_tool_outputs|agents\/(sessions|completions)|sessions\/[^/]+\/events|deployments\/[^/]+\/run|dreams|invocations)/,
  // Sessions of speech.
  /\/(realtime|live\/sessions|realtime\/(calls|sessions|client_secrets|transcription_sessions))|\.BidiGenerate\w+/,
  // Vercel's gateway.
  /\/(image|video|reranking|speech|transcription|decision|extraction|realtime)-model(\/start)?/,
  // Google's methods.
  /:(predict|predictLongRunning|batchGenerateContent|asyncBatchEmbedContent|importFile|uploadToFileSearchStore)/,
  // Bedrock's, but for those of a model, which it takes the body to tell.
  /\/(async-invoke|model-invocation-job|retrieveAndGenerate(Stream)?|invoke-with-bidirectional-stream)/,
];

/** Matches the path (no query) of a request that a provider bills. */
const PAID_PATH = new RegExp(`(?:${PAID_PATHS.map(({ source }) => source).join("|")})/?$`);

/** These also serve models whose own formats we may not read. */
const OTHER_MAKERS =
  /\/model\/.+\/invoke(-with-response-stream)?$|\/publishers\/(?!anthropic)[^:]+:(stream)?rawPredict$/i;

/** Mistral's conversations answer, where OpenAI's only store. */
const MISTRAL_ONLY = /\/(conversations(\/[^/]+(\/restart)?)?|moderations)$/;

const OTHER_HOSTS = /^(ai-gateway\.vercel\.sh|api\.jina\.ai)$/;
const PROVIDER_SDK =
  /\b(\w*OpenAI|Anthropic\w*|Groq|Together|Cerebras|google-genai-sdk|cohere-ai|mistral-client-\w+|ai-sdk[\w-]*)\//i;

export interface HttpRequest {
  method: string;
  url: string;
  header(name: string): string | undefined;
  /** Its address is known to be a provider's, as that of a gateway's upstream is. */
  toProvider?: boolean;
}

/** Whether a request goes to a model provider's host, or comes from a provider's SDK. */
export const isToProvider = ({ url, header, toProvider }: HttpRequest): boolean =>
  toProvider ||
  hostOf(url).provider !== undefined ||
  OTHER_HOSTS.test(new URL(url).host) ||
  PROVIDER_SDK.test(header("user-agent") ?? "");

/**
 * Whether a request that no format has read is work that a model provider bills. Paths like these are common
 * in other APIs too, so it must also go to a provider's host or come from a provider's SDK.
 */
export function isUnpricedWork(request: HttpRequest): boolean {
  const { method, url, header } = request;
  const address = URL.canParse(url) ? new URL(url) : undefined;
  const opensSocket = address?.protocol.startsWith("ws") || header("upgrade")?.toLowerCase() === "websocket";
  if (!address || (method.toUpperCase() !== "POST" && !opensSocket)) return false;
  const { pathname } = address;
  if (OTHER_MAKERS.test(pathname)) return true;
  const { provider } = hostOf(url);
  if (provider === "ollama") return false;
  if (MISTRAL_ONLY.test(pathname))
    return provider === "mistral_ai" || /mistral-client/.test(header("user-agent") ?? "");
  return PAID_PATH.test(pathname) && isToProvider(request);
}
