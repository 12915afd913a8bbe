/** The input tokens that a provider may add to one call. */
export interface Allowance {
  /** Its own instructions, and its descriptions of tools. */
  tokens: number;
  /** A prompt or cache that it stores. */
  stored: number;
  /** What its own tools find. */
  hosted: number;
  /** How often the whole context is billed: the model reads it again after a hosted tool has run. */
  readings: number;
  uses: Record<string, number> | undefined;
}

/** Hosted tool uses allowed for where the request sets no limit. */
const USUAL_USES = 5;

/** Input tokens per use, and the price catalogue's key where a use has a fee. The first match counts. */
const HOSTED_TOOLS: readonly (readonly [RegExp, number, string?])[] = [
  [/tool_?search/i, 100],
  [/(file|collections)_?search|retrieval$/i, 4000, "storage_searches"],
  [/search|grounding|maps/i, 10_000, "web_searches"],
  [/fetch|url_?context/i, 10_000],
  [/./, 4000],
];

/** Adds a tool that the provider runs, by any format's name for its type. */
export function allowForHostedTool(allowance: Allowance, type: string, maxUses = USUAL_USES): void {
  const [, tokens = 0, fee] = HOSTED_TOOLS.find(([pattern]) => pattern.test(type)) ?? [];
  allowance.hosted += tokens * maxUses;
  allowance.readings = 2;
  if (fee) allowance.uses = { ...allowance.uses, [fee]: (allowance.uses?.[fee] ?? 0) + maxUses };
}

/** The description of a tool that the provider defines and the caller runs, such as a shell. */
export const DEFINED_TOOL_TOKENS = 2500;

/** The instructions that come with a schema for the answer. */
export const SCHEMA_PROMPT_TOKENS = 300;

export const STORED_PROMPT_TOKENS = 8000;

/** For a history or cache that the provider stores and that no measured turn accounts for. */
export const STORED_HISTORY_TOKENS = 32_000;
