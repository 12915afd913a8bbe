import { traitsOf } from "../../../core/index.ts";
import { hostOf } from "../facts/hosts.ts";
import { type GatewayUsage, gatewayCost } from "../reply/gateway-usage.ts";
import { ReplyEvents } from "../reply/reply-events.ts";
import { type Count, disjointUsage } from "../reply/usage.ts";
import { digest } from "../request/digest.ts";
import { jsonFormat } from "../request/json-format.ts";
import { stretchTokens } from "../request/stretch-tokens.ts";
import { taskRequest } from "./task-request.ts";

/** Jina, Voyage, Together and vLLM count tokens. Cohere counts searches, and so leaves only our estimate. */
interface RerankEvent {
  usage?: GatewayUsage & { total_tokens?: Count; prompt_tokens?: Count };
  meta?: { tokens?: { input_tokens?: Count } };
}

class RerankReply extends ReplyEvents<RerankEvent> {
  read({ usage, meta }: RerankEvent): void {
    const input = usage?.total_tokens ?? usage?.prompt_tokens ?? meta?.tokens?.input_tokens;
    this.finished = true;
    this.usage = disjointUsage({ input, output: 0 });
    this.reportedCost = (usage && gatewayCost(usage)) ?? this.reportedCost;
  }

  text(): undefined {}
}

/** The marks and instructions around each pair of a query and a document. */
const PAIR_TOKENS = 80;

export const rerank = jsonFormat(/\/rerank\/?$/, (call, body) => {
  const [model, query, documents] = [body.text("model"), body.get("query"), body.get("documents")];
  if (!model || !query || !documents) return undefined;
  const traits = traitsOf(model);
  const pairs = documents.children.length * (stretchTokens(query, [], traits) + PAIR_TOKENS);
  return taskRequest({
    provider: hostOf(call.url).provider ?? "cohere",
    model,
    operation: "rerank",
    digest: digest(body),
    inputTokens: pairs + stretchTokens(documents, [], traits),
    onlyIfPriced: true,
    replyEvents: () => new RerankReply(),
  });
});
