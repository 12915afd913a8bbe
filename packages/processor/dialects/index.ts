export type { Bytes } from "./bytes.ts";
export { MAX_NAME_LENGTH } from "./dialect.ts";
export { Digest } from "./digest.ts";
export { spellFingerprint } from "./fingerprint.ts";
export { KEYS, type Key, VERCEL_AI } from "./keys.ts";
export * from "./span.ts";
export { SpanDraft } from "./span-draft.ts";
