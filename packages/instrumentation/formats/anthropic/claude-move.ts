import { CLAUDE_SINCE, type ModelTraits } from "../../../core/index.ts";
import { combine, type Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { thinkingFor } from "./claude-thinking.ts";

// `fields` is the object with Claude's own settings: the body, or Bedrock's extra fields.

const edits = (fields: Json | undefined) => fields?.get("context_management")?.list("edits") ?? [];

export const compacts = (fields: Json | undefined): boolean =>
  edits(fields).some((edit) => edit.text("type")?.startsWith("compact"));

const releaseOf = (tool: Json) => /\d{8}$/.exec(tool.text("type") ?? "")?.[0] ?? "";

/** Each model takes only some releases of the computer tool. The other tools stay once they have come. */
function takesTool(target: ModelTraits, tool: Json): boolean {
  const release = releaseOf(tool);
  if (tool.text("type")?.startsWith("computer_")) return target.computerTools.includes(release);
  return Object.entries(CLAUDE_SINCE.toolsReleased).every(
    ([date, since]) => release < date || target.claude >= since,
  );
}

/** What a request cannot do without, and the version from which every Claude model has it. */
const NEEDS: readonly [since: number, uses: (fields: Json | undefined, turns: Json[]) => unknown][] = [
  [
    CLAUDE_SINCE.structuredOutput,
    (fields) => fields?.get("output_format") ?? fields?.get("output_config")?.get("format"),
  ],
  [CLAUDE_SINCE.inferenceGeo, (fields) => (fields?.text("inference_geo") ?? "global") !== "global"],
  [CLAUDE_SINCE.compaction, (fields) => compacts(fields) || fields?.get("compaction")],
  [
    CLAUDE_SINCE.compaction,
    (_, turns) => turns.some((turn) => turn.list("content")[0]?.text("type") === "compaction"),
  ],
  [CLAUDE_SINCE.systemTurns, (_, turns) => turns.some((turn) => turn.text("role") === "system")],
  // These name something that the provider keeps for one model.
  [Infinity, (fields) => fields?.get("fallback_credit_token") ?? fields?.get("resumption")?.get("token")],
  [Infinity, (fields) => fields?.get("thread")],
];

/** The changes to `fields` that another model calls for. Undefined if it cannot serve the request. */
export function claudeMove(
  target: ModelTraits,
  fields: Json | undefined,
  turns: Json[],
  reasoned: boolean,
): { patch: Patch; reasons: boolean } | undefined {
  const { claude } = target;
  if (NEEDS.some(([since, uses]) => claude < since && uses(fields, turns))) return undefined;
  if (claude >= CLAUDE_SINCE.noPrefill && turns.at(-1)?.text("role") === "assistant") return undefined;
  if (fields?.list("tools").some((tool) => !takesTool(target, tool))) return undefined;
  const { patch: thinking, reasons } = thinkingFor(target, fields, reasoned);
  const kept = edits(fields).filter((edit) => !edit.text("type")?.startsWith("clear_thinking"));
  const leftOut = {
    speed: null,
    fallbacks: null,
    inference_geo: claude < CLAUDE_SINCE.inferenceGeo ? null : undefined,
    output_config: { task_budget: null },
    // Clearing thinking is an error where there is none.
    context_management: !reasons && kept.length < edits(fields).length ? { edits: kept } : undefined,
    // Few models take both.
    top_p: fields?.get("temperature") && null,
  };
  return { patch: combine(leftOut, thinking), reasons };
}
