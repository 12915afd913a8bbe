import { keysWith, type Member } from "./flatten.ts";

/** An error says so at its start or in its last line. In between, such words are usually what was read. */
const EDGE = 300;

/** Whole words that are not part of a path or a name, such as `src/error.ts`. */
const words = (pattern: string): RegExp => new RegExp(`(?:^|[^\\w/.-])(?:${pattern})(?![\\w/-]|\\.\\w)`, "i");

const FAILURE = words(
  "errors?|exception|err|traceback|fatal|panic|fail(?:s|ed|ure)?|denied|refused|forbidden|" +
    "unauthori[sz]ed|illegal|malformed|unrecogni[sz]ed|unsupported|unavailable|unreachable|unable to|" +
    "cannot|can't|could(?: not|n't)|does(?: not|n't) (?:exist|match)|no such|timed out|timeout|exceeded|expired|" +
    "not (?:found|allowed|permitted|supported|recogni[sz]ed|authori[sz]ed|installed|available|valid|a valid)|" +
    // Alone or at the end, these are as often an answer, as in "Application rejected".
    "(?:invalid|unknown|missing|rejected|blocked|unexpected|incorrect|insufficient) [\\w'\"-]+|" +
    "no (?:route|space left)|connection (?:reset|closed|lost)|out of memory|segmentation fault|must be|" +
    "is required|went wrong|try again|too many requests|bad (?:request|gateway|option)|rate limit(?:ed)?|usage:|" +
    "ENOENT|EACCES|EPERM|ECONN[A-Z]+|ETIMEDOUT|(?:http|status)[ :/\\d.]{0,6} [45]\\d\\d|" +
    "(?:exit(?:ed with)?|return) ?(?:code|status)[ :=>]{1,3}-?[1-9]\\d*|fehler|erreur|erro|ошибка",
);
/** A class of error such as `KeyError`, and languages that put no spaces between words. */
const FAILURE_IN_A_WORD = /(?:Error|Exception)(?![\w/-]|\.\w)|错误|失败|エラー|失敗|오류/;
/** Words of failure that say there was none, as in "0 errors". */
const NO_FAILURE =
  /\b(?:0|no|zero|without) (?:\w+ )?(?:errors?|fail\w*)|\b(?:errors?|fail\w*)[:=] ?(?:0|none|null|false)\b/gi;
const SUCCESS = words(
  "ok(?:ay)?|done|true|success\\w*|succeeded|passed|clean|complete|completed|applied|saved|stored|written|wrote|" +
    "created|updated|edited|replaced|added|inserted|deleted|removed|sent|queued|clicked|no output|" +
    "(?:exit|return) ?(?:code|status)[ :=>]{1,3}0",
);

const BLANK = /^(|null|false|0|none)$/i;
const BAD_STATUS = /^([45]\d\d|error|fail(ed|ure)?)$/i;

const isSet = (text: string): boolean => !BLANK.test(text);

/** What the member with each of these keys says outright: true for a failure, false for a success. */
const STATEMENTS = new Map<string, (text: string) => boolean | undefined>([
  ...keysWith(
    (text: string) => isSet(text) || undefined,
    "error errors errormessage errorcode iserror exception",
  ),
  ...keysWith((text: string) => text === "false", "ok success"),
  ...keysWith(isSet, "exitcode exitstatus returncode returnstatus"),
  ...keysWith(
    (text: string) => BAD_STATUS.test(text) || undefined,
    "status statuscode httpstatus httpstatuscode",
  ),
]);

const saysFailure = (text: string): boolean =>
  (FAILURE.test(text) && FAILURE.test(text.replace(NO_FAILURE, ""))) || FAILURE_IN_A_WORD.test(text);

/** The keys whose values are words for a reader. */
const PROSE = /^(text|content|message|detail|output|result|value|stdout|stderr)$/;

/** Whether a result reads as an error, as a bare word that the call was done, or as neither. */
export function verdictOn(result: readonly Member[]): "failure" | "acknowledgement" | undefined {
  let succeeded = false;
  let prose = "";
  for (const member of result) {
    const failed = STATEMENTS.get(member.key)?.(member.text);
    if (failed) return "failure";
    succeeded ||= failed === false;
    if (member.key === "" || PROSE.test(member.key)) prose += prose ? `\n${member.text}` : member.text;
  }
  prose = prose.trim();
  const head = prose.slice(0, EDGE);
  const isShort = prose.length <= EDGE;
  const mayHaveFailed = saysFailure(head) || (!isShort && saysFailure(lastLineOf(prose.slice(-EDGE))));
  if (mayHaveFailed && !succeeded && !opensWithSuccess(head)) return "failure";
  return isShort && (succeeded || opensWithSuccess(head) || !/[\p{L}\d]/u.test(prose))
    ? "acknowledgement"
    : undefined;
}

const lastLineOf = (text: string): string => text.slice(text.lastIndexOf("\n") + 1);

function opensWithSuccess(text: string): boolean {
  const end = text.indexOf("\n");
  const line = end < 0 ? text : text.slice(0, end);
  return SUCCESS.test(line) && !saysFailure(line);
}
