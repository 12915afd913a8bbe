/** Who answers at an address, and how its Chat Completions differ from the common ground. */
export interface Host {
  /** A `gen_ai.provider.name`; undefined for an unknown host. */
  provider: string | undefined;
  /** The one name under which it is sure to obey an output cap. */
  cap?: "max_tokens" | "max_completion_tokens";
  /** Not to be sent `stream_options`: it rejects them, or reports usage unasked. */
  noStreamOptions?: boolean;
  /** It ignores or rejects `tool_choice: "none"`. */
  noToolChoice?: boolean;
  noParallelSwitch?: boolean;
  noLogprobs?: boolean;
  /** It takes a `tool_choice` of `allowed_tools`. */
  allowedTools?: boolean;
  /** It counts a request's cap against the tokens a minute that it allows. */
  countsCap?: boolean;
  /** It keeps a call in one region. */
  regional?: boolean;
}

export const AZURE = "azure.ai.openai";
const UNKNOWN: Host = { provider: undefined };
const OPENAI: Host = { provider: "openai", cap: "max_completion_tokens", allowedTools: true };
const VERTEX: Host = { provider: "gcp.vertex_ai", noParallelSwitch: true, noLogprobs: true };
const plain = { noStreamOptions: true, noParallelSwitch: true, noLogprobs: true };

/** Matched against `hostname:port`. */
const HOSTS: readonly (readonly [RegExp, Host])[] = [
  [/^api\.openai\.com$/, OPENAI],
  [/\.api\.openai\.com$/, { ...OPENAI, regional: true }],
  [
    /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us)$|\.azure-api\.net$/,
    { provider: AZURE, countsCap: true },
  ],
  [/^api\.anthropic\.com$/, { provider: "anthropic", noLogprobs: true }],
  [
    /^generativelanguage\.googleapis\.com$/,
    { provider: "gcp.gemini", noParallelSwitch: true, noLogprobs: true },
  ],
  [/^aiplatform\.(mtls\.)?googleapis\.com$/, VERTEX],
  [/aiplatform\.(.+\.)?googleapis\.com$/, { ...VERTEX, regional: true }],
  [/(^|\.)bedrock-.*\.(amazonaws\.com|api\.aws)$/, { provider: "aws.bedrock", noLogprobs: true }],
  [/(^|\.)openrouter\.ai$/, { provider: "openrouter", noStreamOptions: true }],
  [/^api\.groq\.com$/, { provider: "groq", noStreamOptions: true, noLogprobs: true }],
  [/^api\.deepseek\.com$/, { provider: "deepseek", cap: "max_tokens", noParallelSwitch: true }],
  [/\.mistral\.ai$/, { provider: "mistral_ai", cap: "max_tokens", noStreamOptions: true, noLogprobs: true }],
  [/^api\.x\.ai$/, { provider: "x_ai", cap: "max_completion_tokens", noLogprobs: true }],
  [/^api\.perplexity\.ai$/, { provider: "perplexity", cap: "max_tokens", ...plain }],
  [/^api\.cerebras\.ai$/, { provider: "cerebras", noStreamOptions: true }],
  [
    /^api\.together\.(xyz|ai)$/,
    { provider: "together", cap: "max_tokens", noParallelSwitch: true, noLogprobs: true },
  ],
  [/^api\.fireworks\.ai$/, { provider: "fireworks" }],
  [/^api\.moonshot\.(ai|cn)$/, { provider: "moonshotai", noParallelSwitch: true }],
  [
    /^api\.cohere\.(ai|com)$/,
    { provider: "cohere", cap: "max_tokens", noParallelSwitch: true, noLogprobs: true },
  ],
  [/^api\.voyageai\.com$/, { provider: "voyageai" }],
  [/^api\.z\.ai$/, { provider: "zai", cap: "max_tokens", noToolChoice: true, ...plain }],
  [
    /:11434$|^ollama\.com$/,
    { provider: "ollama", cap: "max_tokens", noToolChoice: true, noParallelSwitch: true },
  ],
];

/** Hosts that hold some of their models to less output than most, and reject a higher cap. */
const SAFE_CAPS = new Map([
  ["aws.bedrock", 4096],
  ["cohere", 4000],
  ["fireworks", 4096],
  ["perplexity", 4096],
  ["groq", 8192],
  ["together", 8192],
]);

/** The highest cap to ask of such a host for a model whose limit is unknown. */
export const safeCap = (provider: string): number | undefined => SAFE_CAPS.get(provider);

/** Azure's API versions before this one reject `stream_options` and `max_completion_tokens`. */
const AZURE_MODERN = "2024-09-01";
const OLD_AZURE: Host = { provider: AZURE, countsCap: true, cap: "max_tokens", ...plain };
const AZURE_DEPLOYMENT: Host = { provider: AZURE, countsCap: true, cap: "max_completion_tokens" };

export function hostOf(url: string): Host {
  const { host, pathname, searchParams } = new URL(url);
  if (pathname.includes("/openai/deployments/")) {
    return (searchParams.get("api-version") ?? AZURE_MODERN) < AZURE_MODERN ? OLD_AZURE : AZURE_DEPLOYMENT;
  }
  if (host.endsWith(".openai.azure.com")) return AZURE_DEPLOYMENT;
  return HOSTS.find(([pattern]) => pattern.test(host))?.[1] ?? UNKNOWN;
}

/** A model's name where it is a part of the address. `pattern` matches just that part. */
export function modelInUrl(url: string, pattern: RegExp): string | undefined {
  const name = pattern.exec(url)?.[0];
  return name && decodeURIComponent(name);
}
