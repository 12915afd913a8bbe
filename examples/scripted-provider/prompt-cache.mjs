import { createHash } from "node:crypto";

const AUTOMATIC_CACHE_STEP = 128;
const MAX_ENTRIES = 100_000;

export const countTokens = (text) => Math.ceil(text.length / 4);

const tokensOf = ({ text, pictureTokens = 0 }) => countTokens(text) + pictureTokens;

/** The tokens of a request's tools and messages. */
export const textTokens = (request) => partsOf(request).reduce((sum, part) => sum + tokensOf(part), 0);

/**
 * Counts a request's input and splits it by what the cache holds. A prompt is its tools, then its
 * messages; a change to one part misses the cache from there on. Entries never expire.
 */
export function createPromptCache() {
  const stored = new Set();

  return {
    clear: () => stored.clear(),
    count(request, model, caching) {
      const prefixes = prefixesOf(request);
      const total = prefixes.at(-1).tokens;
      const cacheable = prefixes.filter((prefix) => prefix.tokens >= model.minCachedTokens);
      const written = caching === "automatic" ? cacheable : cacheable.filter((prefix) => prefix.cacheTtl);
      const end = written.at(-1)?.tokens ?? 0;
      const hit = cacheable.findLast(({ key, tokens }) => tokens <= end && stored.has(key))?.tokens ?? 0;
      if (stored.size > MAX_ENTRIES) stored.clear();
      for (const { key } of written) stored.add(key);

      if (caching === "automatic") return { total, read: hit - (hit % AUTOMATIC_CACHE_STEP) };
      const hourEnd = written.findLast((prefix) => prefix.cacheTtl === "1h")?.tokens ?? 0;
      return { total, read: hit, write: end - hit, hourWrite: Math.max(0, hourEnd - hit) };
    },
  };
}

function partsOf({ toolDefinitions, toolsCacheTtl, messagesCacheKey = "", messages }) {
  return [
    {
      key: "",
      text: toolDefinitions.length > 0 ? JSON.stringify(toolDefinitions) : "",
      cacheTtl: toolsCacheTtl,
    },
    ...messages.map(({ role, text, toolCalls = [], cacheTtl, pictureTokens }) => ({
      pictureTokens,
      key: role === "system" ? role : role + messagesCacheKey,
      text: text + toolCalls.map((call) => call.name + call.arguments).join(""),
      cacheTtl,
    })),
  ];
}

function prefixesOf(request) {
  const hash = createHash("sha1").update(request.model);
  let tokens = 0;
  return partsOf(request).map((part) => {
    const { key, text, cacheTtl } = part;
    tokens += tokensOf(part);
    return { key: hash.update(key).update(text).copy().digest("base64"), tokens, cacheTtl };
  });
}
