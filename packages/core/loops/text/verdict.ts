import type { Member } from "./flatten.ts";

/** An error says so at its start or in its last line. In between, such words are usually what was read. */
const EDGE = 300;

/** Whole words that are not part of a path or a name, such as `src/error.ts`. */
const words = (pattern: string): RegExp => new RegExp(`(?<![\\w/.-])(?:${pattern})(?![\\w/-]|\\.\\w)`, "i");

const FAILURE = words(
  "\\w{0,40}(?:error|exception)|errors|err|traceback|fatal|panic|fail(?:s|ed|ure)?|denied|refused|rejected|forbidden|" +
    "unauthori[sz]ed|invalid|illegal|malformed|unknown|unrecogni[sz]ed|unsupported|unavailable|unreachable|unable to|" +
    "cannot|can't|could(?: not|n't)|does(?: not|n't) (?:exist|match)|no such|timed out|timeout|exceeded|expired|" +
    "not (?:found|allowed|permitted|supported|recogni[sz]ed|authori[sz]ed|installed|available|valid|a valid)|" +
    "missing|is required|went wrong|try again|too many requests|bad (?:request|gateway|option)|rate limit(?:ed)?|usage:|" +
    "ENOENT|EACCES|EPERM|ECONN[A-Z]+|ETIMEDOUT|(?:http|status)[ :/\\d.]{0,6} [45]\\d\\d|" +
    "(?:exit(?:ed with)?|return) ?(?:code|status)[ :=>]{1,3}-?[1-9]\\d*|fehler|erreur|erro|ошибка",
);
const FAILURE_WITHOUT_SPACES = /错误|失败|エラー|失敗|오류/;
const NONE =
  /\b(?:0|no|zero|without) (?:\w+ )?(?:errors?|fail\w*)|\b(?:errors?|fail\w*)[:=] ?(?:0|none|null|false)\b/gi;
const SUCCESS = words(
  "ok(?:ay)?|done|true|success\\w*|succeeded|passed|clean|complete|completed|applied|saved|stored|written|wrote|" +
    "created|updated|edited|replaced|added|inserted|deleted|removed|sent|queued|clicked|no output|" +
    "(?:exit|return) ?(?:code|status)[ :=>]{1,3}0",
);

const BLANK = /^(|null|false|0|none)$/i;

/** What a member says outright: true for a failure, false for a success. */
function stated({ key, text }: Member): boolean | undefined {
  if (/^(errors?|errormessage|errorcode|iserror|exception)$/.test(key)) return !BLANK.test(text) || undefined;
  if (key === "ok" || key === "success") return text === "false";
  if (/^(exit|return)(code|status)$/.test(key)) return !BLANK.test(text);
  if (/^(http)?status(code)?$/.test(key)) return /^([45]\d\d|error|fail(ed|ure)?)$/i.test(text) || undefined;
  return undefined;
}

const saysFailure = (text: string): boolean =>
  FAILURE.test(text.replace(NONE, "")) || FAILURE_WITHOUT_SPACES.test(text);

const PROSE = /^(|text|content|message|detail|output|result|value|stdout|stderr)$/;

/** Whether a result reads as an error, as a bare word that the call was done, or as neither. */
export function verdictOn(result: readonly Member[]): "failure" | "acknowledgement" | undefined {
  const statements = result.map(stated);
  if (statements.includes(true)) return "failure";
  const prose = result
    .flatMap(({ key, text }) => (PROSE.test(key) ? text : []))
    .join("\n")
    .trim();
  const head = prose.slice(0, EDGE);
  const [firstLine = ""] = head.split("\n", 1);
  const succeeded = statements.includes(false) || (SUCCESS.test(firstLine) && !saysFailure(firstLine));
  const lastLine = prose.slice(prose.lastIndexOf("\n") + 1).slice(-EDGE);
  if (!succeeded && (saysFailure(head) || saysFailure(lastLine))) return "failure";
  const isBare = prose.length <= EDGE && (succeeded || !/[\p{L}\d]/u.test(prose));
  return isBare ? "acknowledgement" : undefined;
}
