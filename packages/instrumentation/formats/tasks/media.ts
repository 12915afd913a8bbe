import { isTokenCount, noTokens, traitsOf } from "../../../core/index.ts";
import type { WireCall, WireFormat } from "../contract/wire-format.ts";
import { hostOf, modelInUrl } from "../facts/hosts.ts";
import { DEPLOYMENT } from "../openai/model.ts";
import { drawnTokens } from "../openai/responses-reply.ts";
import { gatewayCost } from "../reply/gateway-usage.ts";
import { type MixedUsage, mixedUsage } from "../reply/mixed-usage.ts";
import { ReplyEvents } from "../reply/reply-events.ts";
import { counterFor } from "../request/stretch-tokens.ts";
import { type Fields, fieldsOf } from "./fields.ts";
import { type Task, taskRequest } from "./task-request.ts";

// OpenAI's APIs for pictures, speech and transcripts. None takes a cap, so each is held for the most that it can come to.

interface MediaEvent {
  type?: string;
  usage?: MixedUsage & { input_token_details?: MixedUsage["input_tokens_details"] };
  error?: { code?: string };
}

class MediaReply extends ReplyEvents<MediaEvent> {
  private readonly draws: boolean;

  /** `likelyOutput` stands in if no usage comes, as none does with plain sound or text. */
  constructor(draws: boolean, inputTokens: number, likelyOutput: number) {
    super();
    this.draws = draws;
    this.finished = true;
    this.usageSoFar = {
      tokens: { ...noTokens(), input: Math.ceil(inputTokens), output: Math.ceil(likelyOutput) },
    };
  }

  read({ type, usage, error }: MediaEvent): void {
    if (error) this.fail(error.code);
    if (!usage) return;
    this.complete = type !== undefined;
    this.reportedCost = gatewayCost(usage) ?? this.reportedCost;
    this.usage = mixedUsage({
      input_tokens_details: usage.input_token_details,
      output_tokens_details: this.draws ? { image_tokens: usage.output_tokens } : undefined,
      ...usage,
    });
  }

  text(): undefined {}
}

type Work = Pick<Task, "inputTokens" | "choices" | "exposure"> & {
  outputTokens: number;
  likelyOutput?: number;
};

const countIn = (text: string | undefined, otherwise: number): number =>
  isTokenCount(Number(text)) && Number(text) > 0 ? Number(text) : otherwise;

function mediaFormat(
  operation: string,
  path: RegExp,
  workOf: (fields: Fields, model: string, call: WireCall) => Work,
): WireFormat {
  return {
    path,
    read(call) {
      const fields = fieldsOf(call);
      const model = fields?.get("model") ?? modelInUrl(call.url, DEPLOYMENT);
      if (!fields || !model) return undefined;
      const work = workOf(fields, model, call);
      const { inputTokens, outputTokens, choices = 1, likelyOutput = outputTokens * choices } = work;
      return taskRequest({
        ...work,
        provider: hostOf(call.url).provider ?? "openai",
        model,
        operation,
        digest: fields.digest,
        stream: fields.get("stream") === "true" || fields.get("stream_format") === "sse",
        onlyIfPriced: true,
        replyEvents: () => new MediaReply(operation === "image_generation", inputTokens, likelyOutput),
      });
    },
  };
}

/** The most that a picture to be edited counts: its tiles, and the addition for high fidelity. */
const GIVEN_PICTURE_TOKENS = 7000;
const PARTIAL_PICTURE_TOKENS = 100;
/** For words that the model adds to a prompt, or writes about its picture. */
const WORDS_TOKENS = 500;

function pictureOutput(model: string, quality = "auto", size = "auto"): number {
  const grid = traitsOf(model).drawingGrid;
  if (!grid) return drawnTokens({ quality, size });
  // Of the sizes that the model chooses by itself, none counts more than a square as wide as the widest.
  const [width = 1536, height = width] = /^\d+x\d+$/.test(size) ? size.split("x").map(Number) : [];
  const longer = (Object.hasOwn(grid, quality) && grid[quality]) || grid.auto;
  const shorter = Math.ceil((longer * Math.min(width, height)) / Math.max(width, height, 1));
  return Math.ceil((longer * shorter * (2e6 + width * height)) / 4e6);
}

export const openAiImages = mediaFormat(
  "image_generation",
  /\/images\/(generations|edits)$/,
  (fields, model) => ({
    inputTokens:
      counterFor(traitsOf(model))(fields.get("prompt") ?? "") +
      WORDS_TOKENS +
      fields.files * GIVEN_PICTURE_TOKENS,
    outputTokens:
      pictureOutput(model, fields.get("quality"), fields.get("size")) +
      countIn(fields.get("partial_images"), 0) * PARTIAL_PICTURE_TOKENS +
      WORDS_TOKENS,
    choices: countIn(fields.get("n"), 1),
    exposure: { inputMedia: fields.files > 0 ? ["image"] : undefined, outputMedia: ["image"] },
  }),
);

/** A minute of speech is about 1,250 tokens of sound, for about 200 of text. A voice may be told to be much slower. */
const SOUND_PER_TOKEN = { likely: 6, most: 20 };
const LEAST_SPEED = 0.25;

export const openAiSpeech = mediaFormat("speech", /\/audio\/speech$/, (fields, model) => {
  const count = counterFor(traitsOf(model));
  const said = count(fields.get("input") ?? "");
  const length = said / Math.max(LEAST_SPEED, Number(fields.get("speed")) || 1);
  return {
    inputTokens: said + count(fields.get("instructions") ?? "") + 8,
    outputTokens: Math.ceil(length * SOUND_PER_TOKEN.most) + 100,
    likelyOutput: length * SOUND_PER_TOKEN.likely,
    exposure: { outputMedia: ["audio"] },
  };
});

/** Sound is at most 17 tokens a second, and few files have less than 2,000 bytes of it. A model takes 25 minutes. */
const SOUND = { tokensPerByte: 17 / 2000, mostTokens: 17 * 25 * 60 };
/** Fast speech, with its speakers and times, is fewer tokens as text than as sound. */
const TEXT_PER_SOUND = { likely: 0.25, most: 1 };

export const openAiTranscriptions = mediaFormat(
  "transcription",
  /\/audio\/transcriptions$/,
  (fields, model, { body }) => {
    // Read as text, a file of sound has a character for nearly every byte.
    const heard = Math.ceil(1.1 * body.length * SOUND.tokensPerByte);
    const sound = fields.get("chunking_strategy") ? heard : Math.min(heard, SOUND.mostTokens);
    return {
      inputTokens: sound + counterFor(traitsOf(model))(fields.get("prompt") ?? ""),
      outputTokens: Math.ceil(sound * TEXT_PER_SOUND.most),
      likelyOutput: sound * TEXT_PER_SOUND.likely,
      exposure: { inputMedia: ["audio"] },
    };
  },
);
