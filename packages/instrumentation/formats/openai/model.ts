import { GPT_SINCE, outputLimit, traitsOf } from "../../../core/index.ts";
import type { ExtraWork, WireCall } from "../contract/wire-format.ts";
import { modelInUrl } from "../facts/hosts.ts";
import type { Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import type { Moved } from "../request/editable-request.ts";
import { reasonsAt } from "../request/thinking.ts";

export const DEPLOYMENT = /(?<=\/openai\/deployments\/)[^/?]+/;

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

/** Tools that all of OpenAI's models take. The others came with one version or another. */
const COMMON_TOOL = /^(function|web_search|file_search|code_interpreter|mcp)/;

/** Adds to `patch` what both of OpenAI's APIs call for. Undefined if the model cannot serve the request. */
export function openAiMove(
  { url }: WireCall,
  body: Json,
  model: string,
  patch: Patch,
  effort: string | undefined,
): Moved | undefined {
  const { openAi, openAiReasoning, gpt, noFlex } = traitsOf(model);
  const older = openAi && gpt < traitsOf(openAiModel(url, body)).gpt;
  const types = body.list("tools").map((tool) => tool.text("type") ?? "");
  // The first computer tool has a model of its own.
  if (types.some((type) => type === "computer_use_preview" || (older && !COMMON_TOOL.test(type))))
    return undefined;
  if (gpt < GPT_SINCE.cacheOptions && body.all.some(({ key }) => key === "prompt_cache_breakpoint"))
    return undefined;
  // Few models have the fastest tier.
  const tier = body.text("service_tier");
  const lacksTier = tier === "ultrafast" || (tier === "flex" && noFlex);
  const leftOut = {
    prompt_cache_retention: null,
    ...(gpt < GPT_SINCE.cacheOptions && { prompt_cache_options: null }),
    ...(openAiReasoning && { temperature: null, top_p: null, top_logprobs: null }),
    ...(lacksTier && { service_tier: null }),
  };
  const moved = { patch: { ...leftOut, ...patch, model }, reasons: effort ? reasonsAt(effort) : undefined };
  return DEPLOYMENT.test(url) ? { ...moved, url: url.replace(DEPLOYMENT, encodeURIComponent(model)) } : moved;
}

/** On Azure a header overrides the body. */
export const serviceTierOf = (call: WireCall, body: Json): string | undefined =>
  call.header("x-ms-service-tier") ?? body.text("service_tier");

/** The models that a gateway turns to if the request's own fails. */
export function fallbackModels(models: Json | undefined): ExtraWork | undefined {
  return models && { models: models.children.flatMap((name) => name.string ?? []), instead: true };
}
