// What Runledger knows about models, besides their prices. Patterns are searched for in a name in lower case,
// so the prefixes of gateways and regions do not matter.

/** The first rule whose pattern matches a model's name counts. */
export interface Fact<T> {
  source: string;
  rules: readonly (readonly [RegExp, T])[];
  otherwise: T;
}

const fact = <T>(source: string, rules: Fact<T>["rules"], otherwise: T): Fact<T> => ({
  source,
  rules,
  otherwise,
});

const holdsFor = (source: string, pattern: RegExp) => fact(source, [[pattern, true]], false);

const OPENAI_CATALOGUE = "@ai-sdk/openai 4.0, src/openai-model-catalog.ts";
const CLAUDE_CATALOGUE = "@ai-sdk/anthropic 4.0, src/anthropic-model-catalog.ts";

/** The versions of Claude from which every model has a feature. From CLAUDE_CATALOGUE and Anthropic's API reference. */
export const CLAUDE_SINCE = {
  thinking: 3.7,
  structuredOutput: 4.5,
  adaptiveThinking: 4.6,
  compaction: 4.6,
  inferenceGeo: 4.6,
  noPrefill: 4.6,
  noBudgetOrSampling: 4.7,
  systemTurns: 4.8,
  /** Anthropic's own tools end in the date of their release. */
  toolsReleased: { "20250825": 4.5, "20251124": 4.6, "20260801": 5.5 },
};

/** The same for GPT. From OPENAI_CATALOGUE. */
export const GPT_SINCE = { verbosity: 5, cacheOptions: 5.6, configurationUpdates: 5.6, asyncTools: 6 };

/** By a picture's detail or quality. `auto` stands for every one that is not listed. */
type ByDetail = { auto: number } & Record<string, number>;

/**
 * A base and so much for each tile of 512 pixels; or square patches, up to a number, each at a factor; or a
 * number of tokens whatever its size.
 */
export type PictureRule =
  { base: number; tile: number } | { patch: number; factor: number; most: ByDetail } | { most: ByDetail };

const patches = (factor: number, most: ByDetail): PictureRule => ({ patch: 32, factor, most });

const LEVELS = ["low", "medium", "high"];

export const MODEL_FACTS = {
  /** The most that it writes in one reply. An open model's limit is its host's, so only one host's name is listed. */
  outputLimit: fact<number | undefined>(
    "Each maker's or host's table of its models",
    [
      [/gpt-[5-9][\d.]*-chat/, 16_384],
      [/gpt-5-pro/, 272_000],
      [/codex-spark/, 32_000],
      [/gpt-[56]|gpt-daybreak/, 128_000],
      [/gpt-4\.1/, 32_768],
      [/gpt-4o-2024-05-13|gpt-4-(turbo|\d+-preview|vision)|gpt-3\.?5-turbo/, 4096],
      [/gpt-4o|gpt-4\.5|gpt-audio/, 16_384],
      [/gpt-4(-0\d+)?$/, 8192],
      [/\bo1-mini/, 65_536],
      [/\bo1-preview/, 32_768],
      [/(^|[/.])o[134]\b|codex-mini/, 100_000],
      [/claude-3[-.]7/, 64_000],
      [/claude-3[-.]5/, 8192],
      [/claude-(3|v?2|instant)/, 4096],
      [/claude-[a-z]+-(5|4[-.][6-9]\b)/, 128_000],
      [/claude-(opus-4[-.]5|sonnet-4|haiku-4|4-sonnet)/, 64_000],
      [/claude-(opus-4|4-opus)/, 32_000],
      [/gemini-(1\.5|2\.0)/, 8192],
      [/gemini-.*-tts/, 16_384],
      [/gemini-.*-image/, 32_768],
      // Vertex rejects 65,536 for Gemini 2.5. Gemini 4 writes more only over several requests.
      [/gemini-(2\.5|[34]|(flash|flash-lite|pro)-latest)/, 65_535],
      [/nova-(micro|lite|pro)/, 10_000],
      [/meta\.llama3-\d+b/, 2048],
      [/^deepseek-(flash|v4-(flash|pro))$/, 393_216],
      [/llama-3\.3-70b-versatile/, 32_768],
      [/llama-3\.1-8b-instant/, 131_072],
      [/^meta-llama\/llama-4-.*e-instruct$/, 8192],
    ],
    undefined,
  ),

  /** One of OpenAI's closed models. */
  openAi: holdsFor("OpenAI's names", /gpt-(?!oss)|(^|[/.])o[1-9]\b|codex|text-embedding-(3|ada)/),

  /** OpenAI's reasoning models, which reject `max_tokens` and the sampling settings. */
  openAiReasoning: holdsFor(OPENAI_CATALOGUE, /(^|[/.])o[1-9]\b|gpt-([5-9]|daybreak)|codex/),

  /** On Azure these take only `max_tokens`. */
  otherMaker: holdsFor(
    "github.com/pydantic/pydantic-ai/issues/6593",
    /[sx]tral|llama|phi-|deepseek|cohere|command|grok|kimi|qwen|jamba|mai-/,
  ),

  /** It rejects `stream_options`, and a user's turn straight after a tool's. */
  mistral: holdsFor("The errors of Mistral's API", /[sx]tral/),

  /** It rejects `parallel_tool_calls` in Chat Completions. */
  noParallelSwitch: holdsFor("The errors of OpenAI's API", /(^|[/.])o[1-9]\b/),

  /** When Chat Completions lets it call functions. A gateway, whose names have a prefix, may use another API. */
  chatTools: fact<"always" | "withoutReasoning" | "never">(
    OPENAI_CATALOGUE,
    [
      [/^gpt-6(\.\d+-sol|[\d.]*-astra)/, "never"],
      [/^gpt-(5\.[4-9]|[6-9])/, "withoutReasoning"],
    ],
    "always",
  ),

  /** It rejects the flex tier. */
  noFlex: holdsFor(OPENAI_CATALOGUE, /gpt-[34]|\bo1\b|gpt-5(\.4)?-pro|gpt-5-chat|gpt-6\.[2-9]/),

  /** It reasons unless it is told not to. */
  reasons: fact(
    "Each maker's table of its models",
    [
      [/non-reasoning|gpt-5-chat/, false],
      [
        /(^|[/.])o[1-9]\b|gpt-([5-9]|daybreak|oss)|codex|claude-([a-z]+-)?[5-9]|gemini-(2\.5|[3-9]|.*latest)/,
        true,
      ],
      [
        /deepseek-(r|v[4-9]|flash)|kimi-k(2\.7|[3-9])|qwen-?3|qwq|magistral|grok-([4-9]|3-mini|code|build)/,
        true,
      ],
      [/glm-(4\.[5-9]|[5-9])|minimax-m|thinking|reason/, true],
    ],
    false,
  ),

  /** The reasoning efforts that it is sure to take, least first. Empty where they are not known. */
  efforts: fact<readonly string[]>(
    OPENAI_CATALOGUE,
    [
      [/gpt-5-pro/, ["high"]],
      [/gpt-5\.\d-pro/, ["medium", "high"]],
      [/gpt-5\.\d-chat/, ["medium"]],
      [/codex|gpt-6(\.\d+-sol|[\d.]*-astra)/, LEVELS],
      [/gpt-5\.[1-6]|gpt-6(\.1)?-(terra|luna|sol)/, ["none", ...LEVELS]],
      [/gpt-5(?!\.)/, ["minimal", ...LEVELS]],
      [/gpt-([5-9]|oss)|(^|[/.])o[1-9]\b/, LEVELS],
    ],
    [],
  ),

  /** A Claude that rejects `thinking: { type: "disabled" }`. */
  alwaysThinks: holdsFor(CLAUDE_CATALOGUE, /claude-(fable|mythos|(?!haiku)[a-z]+-5[-.][1-9]\b|[a-z]+-[6-9])/),

  /** It rejects a `tool_choice` that demands a call. */
  noForcedTool: holdsFor(CLAUDE_CATALOGUE, /claude-(?!haiku)[a-z]+-(5[-.][1-9]\b|[6-9])/),

  /** The releases of Anthropic's computer tool that it takes. */
  computerTools: fact<readonly string[]>(
    CLAUDE_CATALOGUE,
    [
      [/claude-(fable-5[-.][2-9]\b|[a-z]+-(5[-.][5-9]\b|[6-9]))/, ["20260801"]],
      [/claude-[a-z]+-(5|4[-.]8)/, ["20251124", "20260801"]],
      [/claude-[a-z]+-4[-.][67]/, ["20251124"]],
      [/claude-opus-4[-.]5/, ["20250124", "20251124"]],
      [/claude-([a-z]+-4|3[-.]7)/, ["20250124"]],
    ],
    [],
  ),

  /** The range of Gemini's thinking budget, and whether 0 switches thinking off. Later models take a level. */
  thinkingBudgets: fact<{ least: number; most: number; off: boolean } | undefined>(
    "ai.google.dev/gemini-api/docs/thinking",
    [
      [/gemini-2\.5-pro/, { least: 128, most: 32_768, off: false }],
      [/gemini-2\.5-flash-lite/, { least: 512, most: 24_576, off: true }],
      [/gemini-2\.5-flash(?!-image|.*tts)/, { least: 1, most: 24_576, off: true }],
    ],
    undefined,
  ),

  /** At high effort it rejects a cap: the most that it then writes, and the highest cap that it takes otherwise. */
  highEffortOutput: fact<{ uncapped: number; capped: number } | undefined>(
    "docs.aws.amazon.com/nova/latest/nova2-userguide/extended-thinking.html",
    [[/nova-2/, { uncapped: 131_072, capped: 64_000 }]],
    undefined,
  ),

  /** Its cap bounds only the visible text. This is the allowance for the rest, without reasoning and with it. */
  uncappedOutput: fact<readonly [plain: number, reasoning: number]>(
    "xAI's API reference, on max_completion_tokens",
    [[/grok/, [2048, 16_384]]],
    [0, 0],
  ),

  /** Its tokenizer's count of English and code, relative to OpenAI's. */
  tokenScale: fact(
    "Recorded calls. Anthropic gives up to 1.35 times as many tokens from Claude 4.7",
    [
      [/claude-[a-z]+-(4[-.][7-9]\b|[5-9])/, 1.55],
      [/gpt-(4[o.]|[5-9]|audio|daybreak)|(^|[/.])o[1-9]\b|codex|gemini/, 1],
    ],
    1.1,
  ),

  /** What its provider or chat template writes around a request, without tools and with them. */
  promptTokens: fact<readonly [plain: number, withTools: number]>(
    "Recorded calls",
    [
      [/gpt-(?!oss)|(^|[/.])o[1-9]\b/, [24, 80]],
      [/claude/, [64, 680]],
      [/gemini/, [32, 120]],
      [/nova/, [96, 950]],
      [/grok/, [800, 1100]],
    ],
    [160, 750],
  ),

  /** Its tokenizer has whole words of most scripts, as OpenAI's since GPT-4o and Google's have. */
  knowsScripts: holdsFor(
    "Measured on o200k_base and on Gemma 3's tokenizer",
    /gpt-(4[o.]|[5-9]|audio|daybreak|oss)|(^|[/.])o[1-9]\b|codex|gemini|gemma-?[3-9]/,
  ),

  /** From GPT Image 2, a picture's tokens are those of a grid: by quality, the cells along its longer side. */
  drawingGrid: fact<ByDetail | undefined>(
    "developers.openai.com/api/docs/guides/image-generation, and its calculator",
    [
      [/gpt-image-2\.5/, { low: 16, medium: 24, high: 48, xhigh: 64, auto: 96 }],
      // At the two lowest qualities these count a multiple of the grid before them, which is allowed for here.
      [/gpt-image-(2\.[6-9]|[3-9])/, { low: 33, medium: 44, high: 48, xhigh: 64, auto: 96 }],
      [/gpt-image-2/, { low: 16, medium: 48, auto: 96 }],
    ],
    undefined,
  ),

  /** How it counts a picture. */
  pictures: fact<PictureRule>(
    "developers.openai.com/api/docs/guides/images-vision, platform.claude.com/docs/en/build-with-claude/vision, " +
      "and for Gemini 3 recorded calls",
    [
      [/gpt-(5\.[6-9]|[6-9])/, patches(1.2, { low: 256, high: 2500, auto: 30_000 })],
      [/gpt-5\.5/, patches(1.2, { low: 256, high: 2500, auto: 10_000 })],
      [/gpt-5\.4/, patches(1.2, { low: 4096, original: 10_000, auto: 2500 })],
      [/gpt-5-nano/, patches(1.5, { auto: 4096 })],
      [/gpt-5(\.[23]|-mini|.*codex)/, patches(1.2, { auto: 4096 })],
      [/gpt-4\.1-nano/, patches(2.46, { auto: 4096 })],
      [/gpt-4\.1-mini|o4-mini/, patches(1.72, { auto: 4096 })],
      [/gpt-4o-mini/, { base: 2833, tile: 5667 }],
      [/gpt-[45]|(^|[/.])o[13]\b/, { base: 85, tile: 170 }],
      [/claude-[a-z]+-(4[-.][7-9]\b|[5-9])/, { patch: 28, factor: 1, most: { auto: 4784 } }],
      // Older versions count a token for 750 pixels, and scale to a little more.
      [/claude/, { patch: 28, factor: 1.05, most: { auto: 1568 } }],
      [/gemini-[3-9]/, { most: { ultra_high: 2240, auto: 1120 } }],
    ],
    { most: { auto: 5000 } },
  ),
};
