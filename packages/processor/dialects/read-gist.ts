import {
  asksForSummary,
  type Gist,
  gistOfReply,
  gistOfTool,
  isRepeating,
  MAX_GIST_LENGTH,
  SIGNS,
} from "../../core/index.ts";
import { type Attributes, textOf } from "./attributes.ts";
import type { Bytes } from "./bytes.ts";
import { FIELD, type Field } from "./fields.ts";
import { exactFingerprint } from "./fingerprint.ts";

/** The gist that one of our own spans carries. */
export function statedGist(span: Attributes): Gist<number> | undefined {
  const args = span.number(FIELD.argsGist);
  const result = span.number(FIELD.resultGist);
  const sign = SIGNS.find((each) => each === span.text(FIELD.gistSign));
  return args || result || sign ? { args, result, sign } : undefined;
}

/** The gist of the text on another instrumentation's tool span. */
export function gistOfToolSpan(span: Attributes, traceId: string, failed: boolean): Gist<number> | undefined {
  // An instrumentation that hides content may leave both sides empty.
  if (span.content(FIELD.args) === "" && span.content(FIELD.result) === "") return undefined;
  const call = { args: shortText(span, FIELD.args), result: shortText(span, FIELD.result), failed };
  const gist = gistOfTool(call, (text) => exactFingerprint(text, traceId), 0);
  return gist.args || gist.result || gist.sign ? gist : undefined;
}

const ASKS_FOR_TOOLS =
  /"(tool_?calls|function_?call)"\s*:\s*(\[\s*)?\{|"(tool[_-](call|use)|function_call|tool_calls)"\s*[,}]/i;
/** What instrumentations write in place of text that they hide. */
const HIDDEN = /^[\W_]*(redacted|hidden|masked)[\W_]*$/i;

/** The gist of the text on another instrumentation's model span. A reply that asks for tools has none. */
export function gistOfModelSpan(span: Attributes, traceId: string): Gist<number> | undefined {
  const reply = textOf(span.content(FIELD.reply) || span.content(FIELD.result));
  if (reply === "" || span.has(FIELD.replyToolCalls) || ASKS_FOR_TOOLS.test(reply)) return undefined;
  if (HIDDEN.test(reply)) return undefined;
  if (isRepeating(reply.slice(0, -ENVELOPE))) return { args: 0, result: 0, sign: "repetition" };
  const prompt = span.decoded(firstFilled(span, [FIELD.messages, FIELD.prompt]) ?? FIELD.args);
  const summary = asksForSummary(tailOf(prompt)) ? requestForSummary(textOf(prompt)) : undefined;
  return {
    args: exactFingerprint(summary ?? prompt, traceId),
    result: exactFingerprint(gistOfReply(reply), traceId),
    sign: summary === undefined ? undefined : "summary",
  };
}

/** Room for what follows the last message's text in its JSON, such as the usage or the model's name. */
const ENVELOPE = 1000;

const firstFilled = (span: Attributes, fields: Field[]): Field | undefined =>
  fields.find((field) => span.content(field) !== "");

function shortText(span: Attributes, field: Field): string | undefined {
  if (!span.has(field)) return undefined;
  const content = span.decoded(field);
  const length = typeof content === "string" ? content.length : content.end - content.start;
  return length > MAX_GIST_LENGTH ? undefined : textOf(content);
}

const tailOf = (content: string | Bytes): string =>
  typeof content === "string"
    ? content.slice(-ENVELOPE)
    : textOf({ ...content, start: Math.max(content.start, content.end - ENVELOPE) });

/** The prompt's last message, if that asks for a summary. */
function requestForSummary(prompt: string): string | undefined {
  try {
    const value = JSON.parse(prompt);
    const last = JSON.stringify((value.messages ?? value.contents ?? value).at(-1));
    return asksForSummary(last) ? last : undefined;
  } catch {
    return prompt;
  }
}
