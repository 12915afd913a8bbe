import { expect, test } from "vitest";
import { isUnpricedWork } from "./paid-work.ts";

const isPaid = (url, headers = {}, method = "POST") =>
  isUnpricedWork({ method, url, header: (name) => headers[name] });

test.each([
  "https://api.mistral.ai/v1/ocr",
  "https://api.mistral.ai/v1/conversations",
  "https://api.mistral.ai/v1/batch/jobs",
  "https://ai-gateway.vercel.sh/v4/ai/image-model",
  "https://ai-gateway.vercel.sh/v4/ai/video-model/start",
  "https://ai-gateway.vercel.sh/v4/ai/reranking-model",
  "https://api.cohere.com/v2/rerank",
  "https://api.voyageai.com/v1/multimodalembeddings",
  "https://api.openai.com/v1/batches",
  "https://api.openai.com/v1/videos/video_1/remix",
  "https://api.openai.com/v1/realtime/calls",
  "https://acme.openai.azure.com/openai/deployments/w/audio/transcriptions?api-version=2025-04-01",
  "https://api.anthropic.com/v1/messages/batches?beta=true",
  "https://generativelanguage.googleapis.com/v1beta/models/veo-3:predictLongRunning",
  "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-canvas-v1%3A0/invoke",
])("a POST to %s is paid work", (url) => {
  expect([isPaid(url), isPaid(url, {}, "GET")]).toEqual([true, false]);
});

test("a Realtime socket is paid work", () => {
  expect(isPaid("wss://api.openai.com/v1/realtime?model=gpt-realtime", {}, "GET")).toBe(true);
  expect(isPaid("https://api.openai.com/v1/realtime", { upgrade: "WebSocket" }, "GET")).toBe(true);
});

test.each([
  "https://api.openai.com/v1/files",
  "https://api.openai.com/v1/moderations",
  "https://api.openai.com/v1/conversations",
  "https://api.openai.com/v1/batches/batch_1/cancel",
  "https://api.openai.com/v1/responses/input_tokens",
  "https://api.anthropic.com/v1/messages/count_tokens",
  "https://ai-gateway.vercel.sh/v4/ai/video-model/status",
  "http://localhost:11434/api/generate",
  "/v1/ocr",
])("a POST to %s is not paid work", (url) => {
  expect(isPaid(url)).toBe(false);
});

test("at an unknown host, a request is paid work only if a provider's SDK sent it", () => {
  const from = (agent) => isPaid("https://gateway.internal/v1/batches", { "user-agent": agent });
  expect(
    ["OpenAI/JS 7.83.0", "AzureOpenAI/JS 7.83.0", "cohere-ai/8.1.0", "ai/7 ai-sdk/gateway/4"].map(from),
  ).not.toContain(false);
  expect(["node", "Cloudflare/JS 5.0.0"].map(from)).not.toContain(true);
});
