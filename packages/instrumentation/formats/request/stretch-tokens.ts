import type { ModelTraits } from "../../../core/index.ts";
import type { Json } from "../json/scan.ts";
import { type Attachment, attachmentTokens } from "./attachment-tokens.ts";
import { LEAST_TOKENS_PER_CHAR, textTokens } from "./text-tokens.ts";

/** The tokens of a stretch of a request: its attachments, and the text between them. */
export function stretchTokens(
  { source, start, end }: Pick<Json, "source" | "start" | "end">,
  attachments: readonly Attachment[],
  model: ModelTraits,
): number {
  let tokens = 0;
  let at = start;
  const textUpTo = (stop: number) =>
    Math.max(
      textTokens(source, at, stop, model.knowsScripts) * model.tokenScale,
      (stop - at) * LEAST_TOKENS_PER_CHAR,
    );
  for (const attachment of attachments) {
    const { node } = attachment;
    if (node.start < at || node.end > end) continue;
    tokens += textUpTo(node.start) + attachmentTokens(attachment, model);
    at = node.end;
  }
  return tokens + textUpTo(end);
}

/** Estimates the tokens of what a model wrote. */
export const counterFor =
  (model: ModelTraits) =>
  (text: string): number => {
    const source = JSON.stringify(text);
    return Math.ceil(stretchTokens({ source, start: 1, end: source.length - 1 }, [], model));
  };
