import { ReplyEvents } from "../reply/reply-events.ts";
import type { Count } from "../reply/usage.ts";
import { geminiUsage } from "./gemini-shared.ts";

/** Vertex's own SDKs ask for enums as numbers. */
type Enum = string | number;
type ByModality = { modality?: Enum; tokenCount?: number }[];

interface UsageMetadata {
  promptTokenCount?: Count;
  cachedContentTokenCount?: Count;
  toolUsePromptTokenCount?: Count;
  candidatesTokenCount?: Count;
  thoughtsTokenCount?: Count;
  promptTokensDetails?: ByModality;
  cacheTokensDetails?: ByModality;
  toolUsePromptTokensDetails?: ByModality;
  candidatesTokensDetails?: ByModality;
  serviceTier?: string;
  trafficType?: Enum;
}

interface Candidate {
  index?: number;
  content?: {
    parts?: {
      text?: string;
      thought?: boolean;
      thoughtSignature?: string;
      functionCall?: { id?: string; name?: string; args?: unknown };
    }[];
  };
  finishReason?: Enum;
  continuationToken?: string;
  groundingMetadata?: { webSearchQueries?: string[] };
  logprobsResult?: { topCandidates?: { candidates?: { logProbability?: number }[] }[] };
}

interface GeminiEvent {
  responseId?: string;
  modelVersion?: string;
  candidates?: Candidate[];
  promptFeedback?: { blockReason?: Enum };
  usageMetadata?: UsageMetadata;
  error?: { status?: string; code?: number };
}

const MODALITIES: Record<string, Enum[]> = {
  image: ["IMAGE", 2, "DOCUMENT", 5],
  video: ["VIDEO", 3],
  audio: ["AUDIO", 4],
};

const firstCandidate = (event: GeminiEvent) => event.candidates?.find((candidate) => !candidate.index);

/** Its stream has no last event: clients read to the end of the body. */
export class GeminiReply extends ReplyEvents<GeminiEvent> {
  continuation = "";
  private readonly queries = new Set<string>();
  private readonly requested: string;

  constructor(model: string, streamed: boolean) {
    super();
    this.requested = model;
    this.finished = !streamed;
  }

  read(event: GeminiEvent): void {
    this.id ||= event.responseId ?? "";
    this.model ||= event.modelVersion ?? "";
    if (event.error) this.fail(event.error.status, event.error.code);
    if (event.promptFeedback?.blockReason) this.finished = true;
    for (const { index, content, finishReason, groundingMetadata, continuationToken } of event.candidates ??
      []) {
      for (const { functionCall: call, thought, thoughtSignature, text = "" } of content?.parts ?? []) {
        if (thought || index) this.otherText += text;
        if (thoughtSignature) this.itemIds.add(thoughtSignature);
        if (call?.name) this.toolCalls.push({ id: call.id ?? "", name: call.name, args: call.args });
      }
      for (const query of groundingMetadata?.webSearchQueries ?? []) if (query) this.queries.add(query);
      this.continuation = continuationToken ?? this.continuation;
      if (finishReason) this.finished = true;
      if (finishReason === "MAX_TOKENS" || finishReason === 2) this.cut = true;
    }
    if (event.usageMetadata?.promptTokenCount === undefined) return;
    // Every chunk has a running count.
    this.usageSoFar = this.usageOf(event.usageMetadata);
    if (this.finished) this.usage = this.usageSoFar;
  }

  private usageOf(usage: UsageMetadata) {
    const media = (medium: string) => {
      const isOfIt = ({ modality = 0 }: ByModality[0]) => MODALITIES[medium]?.includes(modality);
      const count = (parts: ByModality = []) =>
        parts.filter(isOfIt).reduce((sum, { tokenCount = 0 }) => sum + tokenCount, 0);
      return {
        input: count(usage.promptTokensDetails) + count(usage.toolUsePromptTokensDetails),
        cached: count(usage.cacheTokensDetails),
        output: count(usage.candidatesTokensDetails),
      };
    };
    const counts = {
      prompt: usage.promptTokenCount,
      cached: usage.cachedContentTokenCount,
      toolUse: usage.toolUsePromptTokenCount,
      output: usage.candidatesTokenCount,
      thoughts: usage.thoughtsTokenCount,
      searches: this.queries.size,
      media,
    };
    const traffic = /PRIORITY|FLEX/.exec(String(usage.trafficType))?.[0].toLowerCase();
    return geminiUsage(this.requested, counts, traffic ?? usage.serviceTier);
  }

  text(event: GeminiEvent) {
    return firstCandidate(event)?.content?.parts?.reduce(
      (text, part) => text + (part.thought ? "" : (part.text ?? "")),
      "",
    );
  }

  override logprobs(event: GeminiEvent) {
    const tokens = firstCandidate(event)?.logprobsResult?.topCandidates;
    return tokens?.map(({ candidates = [] }) => candidates.map((candidate) => candidate.logProbability ?? 0));
  }
}
