import type { Gist } from "../../trajectory.ts";
import { asLines, flatten } from "./flatten.ts";
import { withoutNoise } from "./noise.ts";
import { verdictOn } from "./verdict.ts";
import { withoutQuotedArguments, withoutWording } from "./wording.ts";

/** Longer text is compared only as it stands, so that a step's cost has a bound. */
export const MAX_GIST_LENGTH = 32_768;

/** Fingerprints a text, under the key of its run or trace. */
type Fingerprint<T> = (text: string) => T;

/** A tool call as text. A side is undefined if it is not known. */
export interface ToolText {
  args: string | undefined;
  result: string | undefined;
  /** It was reported as an error. */
  failed: boolean;
}

const membersOf = (text: string | undefined) =>
  text === undefined || text.length > MAX_GIST_LENGTH ? undefined : flatten(text);

/**
 * Reduces a tool call to what it asked for and what it got, so that a repeat is known through its noise. A bracket
 * goes before each text, which keeps its fingerprint apart from that of any call's exact text.
 *
 * @param none Is given for a side that is to be compared exactly: it has no noise, or is unknown or too long.
 */
export function gistOfTool<T>(call: ToolText, fingerprint: Fingerprint<T>, none: T): Gist<T> {
  const args = membersOf(call.args);
  const result = membersOf(call.result);
  const sign = call.failed ? "failure" : result && verdictOn(result);
  const asked = args && withoutWording(args, sign === "acknowledgement");
  const quiet = result && withoutNoise(result);
  const said = quiet && sign === "failure" ? withoutQuotedArguments(quiet, args ?? []) : quiet;
  return {
    args: asked === undefined ? none : fingerprint(`(${asked}`),
    // A result that is all noise, such as a new id or the time, is what was asked for.
    result: result && quiet !== "#" && said !== asLines(result) ? fingerprint(`)${said}`) : none,
    sign,
  };
}

/** A reply's text without its noise, to be fingerprinted. */
export const gistOfReply = (text: string): string =>
  text.length > MAX_GIST_LENGTH ? text : `)${withoutNoise(flatten(text))}`;

/** An instruction stands at one end of its message. */
const INSTRUCTION = 600;

const SUMMARY = /\b(summar(y|i[sz])|compact|condense)/i;

export const asksForSummary = (message: string): boolean =>
  message.length <= 2 * INSTRUCTION
    ? SUMMARY.test(message)
    : SUMMARY.test(message.slice(0, INSTRUCTION)) || SUMMARY.test(message.slice(-INSTRUCTION));
