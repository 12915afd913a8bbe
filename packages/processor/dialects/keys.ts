import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import type { Dialect } from "./dialect.ts";
import { FIELD, type FieldName, type Key, TYPES } from "./fields.ts";
import { genAi } from "./gen-ai.ts";
import { general } from "./general.ts";
import { langfuse } from "./langfuse.ts";
import { mastra } from "./mastra.ts";
import { openInference } from "./open-inference.ts";
import { openLlmetry } from "./open-llmetry.ts";
import { runledger } from "./runledger.ts";
import { vercelAi } from "./vercel-ai.ts";

/** Where a span speaks several dialects, the earlier one wins. */
export const DIALECTS: Dialect[] = [
  runledger,
  vercelAi,
  genAi,
  openInference,
  openLlmetry,
  langfuse,
  mastra,
  claudeCode,
  codex,
  general,
];

function listKeys(): Map<string, Key> {
  const keys = new Map<string, Key>();
  for (const { id: dialect, roles, fields } of DIALECTS) {
    for (const [name, values] of Object.entries(roles)) {
      keys.set(name, {
        type: "name",
        slots: [],
        roles: new Map(Object.entries(values)),
        dialect,
        rank: keys.size,
      });
    }
    for (const [field, names] of Object.entries(fields)) {
      const type = TYPES[field as FieldName];
      for (const name of names) {
        const key = keys.get(name) ?? { type, slots: [], roles: undefined, dialect, rank: keys.size };
        const slot = FIELD[field as FieldName];
        if (!key.slots.includes(slot)) key.slots.push(slot);
        keys.set(name, key);
      }
    }
  }
  return keys;
}

export const KEYS: ReadonlyMap<string, Key> = listKeys();
