/** Other spellings of the names that the GenAI conventions give to providers. The first match wins. */
const SPELLINGS: [RegExp, string][] = [
  // Frameworks that put their own name where the provider's belongs.
  [/^(gcp\.vertex\.agent|langchain|strands-agents|crewai|litellm|unknown)$/, ""],
  [/bedrock|^aws$/, "aws.bedrock"],
  [/vertex/, "gcp.vertex_ai"],
  [/^(gemini|google[._-]gen(erative)?[._-]?ai|google-gla)/, "gcp.gemini"],
  [/^google$/, "gcp.gen_ai"],
  [/^az(ure)?\.ai\.inference/, "azure.ai.inference"],
  [/^az(ure|\.ai)/, "azure.ai.openai"],
  [/^x[._-]?ai\b/, "x_ai"],
  [/^mistral/, "mistral_ai"],
];

/** The AI SDK adds the name of the API. */
const API = /\.(chat|messages|responses|completion|embeddings?|textembedding)$/;

const USUAL = new Set([
  "",
  "openai",
  "anthropic",
  "aws.bedrock",
  "gcp.gemini",
  "gcp.vertex_ai",
  "azure.ai.openai",
]);

/** One name for each provider, so that its spend adds up to its invoice. "" if the text names none. */
export function providerName(text: string): string {
  if (USUAL.has(text)) return text;
  const name = text.toLowerCase().replace(API, "");
  return SPELLINGS.find(([spelling]) => spelling.test(name))?.[1] ?? name;
}
