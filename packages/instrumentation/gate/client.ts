import type { WireCall } from "../formats/index.ts";

/** Whether the call is from an SDK that Stainless generates, as OpenAI's and Anthropic's are. */
export const isStainless = (wire: WireCall): boolean => wire.header("x-stainless-lang") !== undefined;

/** Whether the call is from the SDK of OpenAI, Anthropic or Google. */
export const isMakersSdk = (wire: WireCall): boolean =>
  isStainless(wire) || wire.header("x-goog-api-client") !== undefined;
