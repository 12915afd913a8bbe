import { type Member, spell } from "./flatten.ts";

const anyOf = (patterns: readonly RegExp[]): RegExp =>
  new RegExp(`\\b(?:${patterns.map(({ source }) => source).join("|")})`, "gi");

const TRY_NUMBER = /(?:attempt|retry|try)[ #:=]{1,3}\d+/;

/**
 * What changes by itself. A number with no such label is content, as in "3 tests failed" and "42%", and so is a
 * bare hash, which may name a commit.
 */
const NOISE = anyOf([
  /\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?(?:[.,]\d{1,9})?/,
  /\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?/,
  /1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b/,
  /(?:\d{1,9}(?:\.\d{1,18})? ?(?:[nµum]?s|m|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?)(?![a-z])){1,2}/,
  /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/,
  /0x[\da-f]{8,16}/,
  /(?:req|call|toolu|msg|resp|chatcmpl|tmp)[_-]?(?=[a-z]{0,32}\d)[a-z\d]{6,64}/,
  /(?:request|req|trace|span|correlation|session|call|run|chunk|ray|execution)[ _-]?id["' :=#]{1,4}[\w-]{1,64}/,
  /(?:p?pid|process|iteration|attempts|retries|poll|seq|nonce)["' :=#(]{1,4}\d+/,
  TRY_NUMBER,
]);

const NOISY_KEY =
  /^(p?pid|nonce|seq|attempts?|retry|retries|iteration|ts|now|took|timestamp|uptime|(created|updated|checked|started|finished|ended)at|(duration|elapsed|latency|(wall|execution|response)time)[a-z]*|time(ms)?|[a-z]+tokens|[a-z]+tokencount)$/;

/** A result or a reply without its times, ids and counts of tries. */
export const withoutNoise = (members: readonly Member[]): string =>
  spell(members.filter(({ key, text }) => !(NOISY_KEY.test(key) && /^[\d.:TZ+ -]+$/.test(text))))
    .replace(NOISE, "#")
    .trim();

/** Arguments that say why or how a call is made, and not what it does. */
const ASIDE =
  /^(explanation|thoughts?|reason(ing)?|rationale|justification|intent|taskprogress|requestid|traceid|nonce|idempotencykey|attempt|retry|timeout(ms|seconds)?)$/;
/** Beside a command these only label it. Elsewhere they may be the very thing that is written. */
const LABEL = /^(description|title|label|summary|comment|displayname)$/;
const COMMAND = /^(command|cmd|script)$/;
const QUERY = /^(q|query|search(query|terms?)?|keywords?)$/;
const FILLER = /^(a|an|the|of|for|in|on|to|is|are|about|please|what|how|do|i)$/;
/** A time to the millisecond was read off a clock. A rounder one was chosen. */
const PASSING = anyOf([
  /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3,9}(?<!\.0+)/,
  /1[5-9]\d{11}(?<!000)\b/,
  TRY_NUMBER,
]);

/**
 * What a call asks for, whatever its wording. Ids stay, since they say what it is about.
 *
 * @param writes Its times and counts may be the data that it writes.
 */
export function withoutWording(args: readonly Member[], writes: boolean): string {
  const runs = args.some(({ key }) => COMMAND.test(key));
  const meant = args.filter(({ key }) => !ASIDE.test(key) && !(runs && LABEL.test(key)));
  const text = spell(
    (meant.length > 0 ? meant : args).map(({ key, text }) => ({ key, text: plain(key, text) })),
  );
  return writes ? text : text.replace(PASSING, "#");
}

function plain(key: string, text: string): string {
  if (QUERY.test(key)) {
    if (!/\W/.test(text)) return text.toLowerCase();
    const words = text.toLowerCase().split(/[\s"'?!,;]+/);
    return [...new Set(words.filter((word) => word && !FILLER.test(word)))].sort().join(" ");
  }
  // In a script of several lines, a comment may be what is being written.
  const isOneLine = COMMAND.test(key) && !text.includes("\n");
  return isOneLine
    ? text
        .replace(/\s+/g, " ")
        .replace(/ # [^"'#]*$/, "")
        .trim()
    : text.trim();
}

/** An error without the arguments that it quotes, such as the flag in "unknown option --fast". */
export function withoutEchoes(error: string, args: readonly Member[]): string {
  const values = args.map(({ text }) => text.trim());
  // A plain word may belong to the error's own wording.
  const names = new Set(
    values.flatMap((value) => value.split(/[\s"'`=,;()]+/)).filter((word) => /[^a-z]/i.test(word)),
  );
  let rest = error;
  for (const value of values.slice(0, MOST_ECHOES)) if (value.length >= 4) rest = rest.replaceAll(value, "#");
  return rest.replace(/[^\s"'`=,;()]+/g, (word) =>
    names.has(word) || names.has(word.slice(0, -1)) ? "#" : word,
  );
}

/** Each costs a pass over the error. */
const MOST_ECHOES = 16;
