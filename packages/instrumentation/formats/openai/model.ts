import type { ExtraWork, WireCall } from "../contract/wire-format.ts";
import { modelInUrl } from "../facts/hosts.ts";
import { outputLimit, traitsOf } from "../facts/models.ts";
import type { Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import type { Moved } from "../request/json-request.ts";

const DEPLOYMENT = /(?<=\/openai\/deployments\/)[^/?]+/;

/** What LangChain writes in the body when it was given only a deployment. */
const PLACEHOLDER_MODEL = "gpt-3.5-turbo";

/** On Azure the path decides. The body's model counts only where it tells more than the deployment's name. */
export function openAiModel(url: string, body: Json): string {
  const written = body.text("model");
  const deployment = modelInUrl(url, DEPLOYMENT);
  if (!deployment) return written ?? "";
  const tellsMore =
    written && written !== PLACEHOLDER_MODEL && outputLimit(written) && !outputLimit(deployment);
  return tellsMore ? written : deployment;
}

/** GPT's version that brought cache options and breakpoints, and modes of reasoning. */
export const OPTIONS_SINCE = 5.6;

/** Tools that all of OpenAI's models take. The others came with one version or another. */
const COMMON_TOOL = /^(function|web_search|file_search|code_interpreter|mcp)/;

/** Adds to `patch` what both of OpenAI's APIs call for. Undefined if the model cannot serve the request. */
export function openAiMove({ url }: WireCall, body: Json, model: string, patch: Patch): Moved | undefined {
  const { openAi, openAiReasoning, gpt } = traitsOf(model);
  const older = openAi && gpt < traitsOf(openAiModel(url, body)).gpt;
  if (older && body.list("tools").some((tool) => !COMMON_TOOL.test(tool.text("type") ?? "")))
    return undefined;
  if (gpt < OPTIONS_SINCE && body.all.some(({ key }) => key === "prompt_cache_breakpoint")) return undefined;
  // Few models have the fastest tier, and only those that reason have the slowest.
  const tier = body.text("service_tier");
  const lacksTier = tier === "ultrafast" || (tier === "flex" && openAi && !openAiReasoning);
  const leftOut = {
    prompt_cache_retention: null,
    ...(gpt < OPTIONS_SINCE && { prompt_cache_options: null }),
    ...(openAiReasoning && { temperature: null, top_p: null, top_logprobs: null }),
    ...(lacksTier && { service_tier: null }),
  };
  const moved = { patch: { ...leftOut, ...patch, model } };
  return DEPLOYMENT.test(url) ? { ...moved, url: url.replace(DEPLOYMENT, encodeURIComponent(model)) } : moved;
}

/** The models that a gateway turns to if the request's own fails. */
export function standIns(models: Json | undefined): ExtraWork | undefined {
  return models && { models: models.children.flatMap((name) => name.string ?? []), instead: true };
}
