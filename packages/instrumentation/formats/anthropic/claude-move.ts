import type { ModelTraits } from "../facts/models.ts";
import { combine, type Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { thinkingFor } from "../request/thinking.ts";

// `fields` is the object with Claude's own settings: the body, or Bedrock's extra fields.

const edits = (fields: Json | undefined) => fields?.get("context_management")?.list("edits") ?? [];

export const compacts = (fields: Json | undefined): boolean =>
  edits(fields).some((edit) => edit.text("type")?.startsWith("compact"));

/** Anthropic's own tools end in the date of their release. */
const hasToolSince = (fields: Json | undefined, date: string) =>
  fields?.list("tools").some((tool) => (/\d{8}$/.exec(tool.text("type") ?? "")?.[0] ?? "") >= date);

/** Claude's versions that brought `inference_geo`, and that no longer take the start of their reply. */
export const GEO_SINCE = 4.6;
const NO_PREFILL_SINCE = 4.6;

/** What a request cannot do without, and the version from which every Claude model has it. */
const NEEDS: readonly [since: number, uses: (fields: Json | undefined, turns: Json[]) => unknown][] = [
  [4.5, (fields) => fields?.get("output_format") ?? fields?.get("output_config")?.get("format")],
  [4.5, (fields) => hasToolSince(fields, "20250825")],
  [4.6, (fields) => hasToolSince(fields, "20251124")],
  [GEO_SINCE, (fields) => (fields?.text("inference_geo") ?? "global") !== "global"],
  [4.6, (fields) => compacts(fields) || fields?.get("compaction")],
  [4.6, (_, turns) => turns.some((turn) => turn.list("content")[0]?.text("type") === "compaction")],
  [5.5, (fields) => hasToolSince(fields, "20260801")],
  [5.5, (_, turns) => turns.some((turn) => turn.text("role") === "system")],
  // These name something that the provider keeps for one model.
  [Infinity, (fields) => fields?.get("fallback_credit_token") ?? fields?.get("resumption")?.get("token")],
  [Infinity, (fields) => fields?.get("thread")],
];

/** The changes to `fields` that another model calls for. Undefined if it cannot serve the request. */
export function claudeMove(target: ModelTraits, fields: Json | undefined, turns: Json[]): Patch | undefined {
  const { claude } = target;
  if (NEEDS.some(([since, uses]) => claude < since && uses(fields, turns))) return undefined;
  if (claude >= NO_PREFILL_SINCE && turns.at(-1)?.text("role") === "assistant") return undefined;
  const thinking = thinkingFor(target, fields);
  const kept = edits(fields).filter((edit) => !edit.text("type")?.startsWith("clear_thinking"));
  const leftOut = {
    speed: null,
    fallbacks: null,
    inference_geo: claude < GEO_SINCE ? null : undefined,
    output_config: { task_budget: null },
    // Clearing thinking is an error where there is none.
    context_management:
      thinking.thinking === null && kept.length < edits(fields).length ? { edits: kept } : undefined,
    // Few models take both.
    top_p: fields?.get("temperature") && null,
  };
  return combine(leftOut, thinking);
}
