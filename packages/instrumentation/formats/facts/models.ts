/**
 * The first match counts. Patterns are searched for, so gateway and region prefixes do not matter. An open
 * model's limit is set by whoever hosts it, so only one host's own name for it is listed.
 */
const OUTPUT_LIMITS: readonly (readonly [RegExp, number])[] = [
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
];

type Prompt = readonly [plain: number, withTools: number];

const PROMPTS: readonly (readonly [RegExp, Prompt])[] = [
  [/gpt-(?!oss)|(^|[/.])o[1-9]\b/, [24, 80]],
  [/claude/, [64, 680]],
  [/gemini/, [32, 120]],
  [/nova/, [96, 950]],
  [/grok/, [800, 1100]],
];
const OPEN_MODEL_PROMPT: Prompt = [160, 750];

/** What a model's name tells about it. */
export interface ModelTraits {
  outputLimit: number | undefined;
  /** One of OpenAI's closed models. */
  openAi: boolean;
  /** OpenAI's reasoning models, which reject `max_tokens` and the sampling settings. */
  openAiReasoning: boolean;
  /** OpenAI's o-series rejects `parallel_tool_calls` in Chat Completions. */
  noParallelSwitch: boolean;
  /** From GPT-5.4, Chat Completions takes function tools only with reasoning off, which some models cannot be. */
  chatTools: "always" | "withoutReasoning" | "never";
  /** The newest Claude models, but for Haiku, reject a `tool_choice` that demands a call. */
  noForcedTool: boolean;
  /** It reasons unless it is told not to. */
  reasons: boolean;
  /** Claude's version, such as 4.5; 0 for other models. */
  claude: number;
  /** GPT's version, likewise. */
  gpt: number;
  grok: boolean;
  /** Its tokenizer's count for a text, relative to OpenAI's. */
  tokenScale: number;
  /** What its provider or chat template writes around a request, without tools and with them. */
  promptTokens: Prompt;
  /** The most that one image can count. */
  imageTokens: number;
}

/** The most that the model writes in one reply, by its maker's documentation. A higher cap is rejected. */
export const outputLimit = (model: string): number | undefined => traitsOf(model).outputLimit;

/** xAI's cap bounds only the visible text: not reasoning, and not tool calls. This is the allowance for those. */
export function uncappedOutput(model: string, reasons: boolean): number {
  if (!traitsOf(model).grok) return 0;
  return reasons ? 16_384 : 2048;
}

const OTHER_REASONERS =
  /gpt-oss|gemini-(2\.5|[3-9]|.*latest)|deepseek-(r|v[4-9]|flash)|kimi-k(2\.7|[3-9])|qwen-?3|qwq|magistral|grok-([4-9]|3-mini|code|build)|glm-(4\.[5-9]|[5-9])|minimax-m|thinking|reason/;

const LARGE_VOCABULARY = /gpt-4[o.]|gpt-audio|gemini/;

/** A gateway, whose names have a prefix, may use another of OpenAI's APIs. */
function chatToolsOf(name: string): ModelTraits["chatTools"] {
  if (/^gpt-6(\.\d+-sol|[\d.]*-astra)/.test(name)) return "never";
  return /^gpt-(5\.[4-9]|[6-9])/.test(name) ? "withoutReasoning" : "always";
}

export function traitsOf(model: string): ModelTraits {
  const name = model.toLowerCase();
  const version = /claude-(?:[a-z]+-)?(\d)(?:[-.](\d)\b)?/.exec(name);
  const claude = version ? Number(`${version[1]}.${version[2] ?? 0}`) : 0;
  const oSeries = /(^|[/.])o[1-9]\b/.test(name);
  const openAiReasoning = oSeries || /gpt-([5-9]|daybreak)|codex/.test(name);
  const openAi = openAiReasoning || /gpt-(?!oss)|text-embedding-(3|ada)/.test(name);
  return {
    outputLimit: OUTPUT_LIMITS.find(([pattern]) => pattern.test(name))?.[1],
    openAi,
    openAiReasoning,
    noParallelSwitch: oSeries,
    chatTools: chatToolsOf(name),
    noForcedTool: claude > 5 && !name.includes("haiku"),
    reasons:
      openAiReasoning || claude >= 5 || (OTHER_REASONERS.test(name) && !name.includes("non-reasoning")),
    claude,
    gpt: Number(/gpt-(\d(\.\d)?)/.exec(name)?.[1] ?? 0),
    grok: name.includes("grok"),
    // Claude's tokenizer changed with 4.7, to up to 1.35 times as many tokens.
    tokenScale: claude >= 4.7 ? 1.55 : LARGE_VOCABULARY.test(name) || openAiReasoning ? 1 : 1.1,
    promptTokens: PROMPTS.find(([pattern]) => pattern.test(name))?.[1] ?? OPEN_MODEL_PROMPT,
    // GPT-4o mini counts 33 times what GPT-4o does; from GPT-5.4 an image may keep its original size.
    imageTokens: /gpt-4o-mini/.test(name) ? 48_200 : /gpt-(5\.[4-9]|[6-9])/.test(name) ? 12_000 : 5000,
  };
}
