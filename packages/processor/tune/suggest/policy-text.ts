import { isScalar } from "yaml";
import {
  counted,
  formatCount,
  formatKept,
  formatPercent,
  formatUsd,
  printable,
} from "../../../core/index.ts";
import { PolicyDocument } from "./policy-document.ts";
import { type ClassSuggestion, ceilingValue } from "./suggest.ts";

/** Starts each comment line that `suggest` writes, so that the next suggestion replaces it. */
const OURS = " | ";

/**
 * Writes the suggested ceilings into a policy file's text, keeping its other settings and its comments.
 * `base` is "" for a new file.
 */
export function policyText(base: string, suggestions: readonly ClassSuggestion[], keep: number): string {
  const document = new PolicyDocument(base);
  for (const suggestion of suggestions) {
    const { taskClass, ceiling, chosen } = suggestion;
    if (!chosen) continue;
    const settings = document.settingsOf(taskClass);
    document.setCeiling(settings, ceiling, String(ceilingValue(ceiling, chosen.limit)));
    const key = settings.items[0]?.key;
    settings.commentBefore = replaced(settings.commentBefore, []);
    if (isScalar(key)) key.commentBefore = replaced(key.commentBefore, explain(suggestion, keep));
  }
  return document.toString();
}

export const isSuggestion = (text: string): boolean => text.includes(`#${OURS}`);

function replaced(comment: string | null | undefined, lines: string[]): string | null {
  const theirs = comment?.split("\n").filter((line) => !line.startsWith(OURS)) ?? [];
  // A name from a span may hold a line break, which would end the comment.
  const ours = lines.map((line) => OURS + printable(line));
  return [...theirs, ...ours].join("\n") || null;
}

function explain({ runs, basis, ceiling, chosen, curve, notes }: ClassSuggestion, keep: number): string[] {
  const row = (cells: string[]) => cells.map((cell, at) => cell.padStart([10, 11, 16, 20][at] ?? 0)).join("");
  return [
    `Suggested from ${counted(runs, "run")}, to leave ${formatKept(keep)} of the ${formatCount(basis.runs)} ${basis.name} unchanged.`,
    "The ceiling is above what those spent, to leave room for holds and for a final answer.",
    row([ceiling, "unchanged", "successes cut", "saved"]),
    ...curve.map(({ limit, kept, totals }) =>
      row([
        String(ceilingValue(ceiling, limit)),
        formatKept(kept),
        totals.successes === 0 && totals.unknownSuccess > 0
          ? "unknown"
          : `${totals.successVerdicts.cut} of ${totals.successes}`,
        `${formatUsd(totals.saved)} (${formatPercent(totals.savedShare)})`,
        limit === chosen?.limit ? "  <- chosen" : "",
      ]),
    ),
    ...notes,
  ];
}
