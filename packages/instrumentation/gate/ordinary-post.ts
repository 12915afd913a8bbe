import { activePolicy } from "../active-policy.ts";
import { now } from "../clock.ts";
import { hostOf, type ModelRequest, type WireCall } from "../formats/index.ts";
import { isMakersSdk } from "./client.ts";
import { endpointOf } from "./endpoint.ts";

/** Paths that other APIs have too. A provider has the first four straight after its API's version. */
const COMMON_PATH = /(?<!\/v\d\w*|\/chat)\/(messages|responses|completions|embeddings)\/?$|\/interactions$/;

/**
 * Whether a POST only happens to read like a model call, as a survey's response with a `model` does.
 * A call to a model that has a price never counts as one.
 */
export function isOrdinaryPost(wire: WireCall, { model, provider, maxOutputTokens }: ModelRequest): boolean {
  if (maxOutputTokens || isMakersSdk(wire) || wire.header("anthropic-version")) return false;
  if (!COMMON_PATH.test(endpointOf(wire.url).path) || hostOf(wire.url).provider) return false;
  if (wire.header("user-agent")?.includes("ai-sdk/")) return false;
  return !activePolicy().prices.find({ model, provider, at: now() });
}
