import { unescape as unescapeUrl } from "node:querystring";
import { anthropicMessages } from "./anthropic/messages.ts";
import { bedrockConverse } from "./bedrock/converse.ts";
import { cohereChat } from "./cohere/chat.ts";
import type { WireFormat } from "./contract/wire-format.ts";
import { gemini } from "./google/gemini.ts";
import { geminiInteractions } from "./google/interactions.ts";
import { ollama } from "./ollama/chat.ts";
import { openAiChat } from "./openai/chat.ts";
import { openAiCompletions } from "./openai/completions.ts";
import { openAiResponses } from "./openai/responses.ts";
import {
  cohereEmbeddings,
  geminiEmbeddings,
  ollamaEmbeddings,
  openAiEmbeddings,
  titanEmbeddings,
  vercelEmbeddings,
} from "./tasks/embeddings.ts";
import { openAiImages, openAiSpeech, openAiTranscriptions } from "./tasks/media.ts";
import { rerank } from "./tasks/rerank.ts";
import { vercelGateway } from "./vercel/gateway.ts";

export type * from "./contract/transcript.ts";
export type * from "./contract/wire-format.ts";
export { safeCap } from "./facts/hosts.ts";
export { type HttpRequest, isToProvider, isUnpricedWork } from "./facts/paid-work.ts";
export { hashOf } from "./request/hash.ts";
export { isUniqueId } from "./request/history.ts";
export { promptTokens } from "./request/prompt-tokens.ts";

/** The first that matches a path counts: Bedrock has Titan's embeddings and Claude under one kind of path. */
const FORMATS: readonly WireFormat[] = [
  openAiChat,
  openAiResponses,
  titanEmbeddings,
  anthropicMessages,
  gemini,
  geminiInteractions,
  bedrockConverse,
  vercelGateway,
  ollama,
  cohereChat,
  openAiCompletions,
  openAiEmbeddings,
  geminiEmbeddings,
  vercelEmbeddings,
  ollamaEmbeddings,
  cohereEmbeddings,
  rerank,
  openAiImages,
  openAiSpeech,
  openAiTranscriptions,
];

/** The format that a POST to this path (no query) is in, if it can be a model call. */
export const formatFor = (path: string): WireFormat | undefined =>
  FORMATS.find((format) => format.path.test(path));

const STORED_REPLY = /\/(?:responses|interactions)\/([^/:]+)([/:]cancel)?\/?$/;

/**
 * The id of the stored reply that a request to this path (no query) fetches or cancels. Such a request is
 * free. It matters only while a `PendingReply` has that id, which then reads its answer.
 */
export function replyFetchedBy(method: string, path: string): string | undefined {
  const [, id, cancels] = STORED_REPLY.exec(path) ?? [];
  return id && method.toUpperCase() === (cancels ? "POST" : "GET") ? unescapeUrl(id) : undefined;
}
