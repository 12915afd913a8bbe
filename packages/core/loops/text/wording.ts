import { asLines, keysWith, type Member } from "./flatten.ts";
import { withoutClockTimes } from "./noise.ts";

/** What the arguments with these keys are for. */
const PURPOSES = new Map<string, "aside" | "label" | "command" | "query">([
  // These say why or how a call is made, and not what it does.
  ...keysWith("aside", "explanation thought thoughts reason reasoning rationale justification intent"),
  ...keysWith("aside", "taskprogress requestid traceid nonce idempotencykey attempt retry"),
  ...keysWith("aside", "timeout timeoutms timeoutseconds"),
  // Beside a command these only label it. Elsewhere they may be the very thing that is written.
  ...keysWith("label", "description title label summary comment displayname"),
  ...keysWith("command", "command cmd script"),
  ...keysWith("query", "q query search searchquery searchterm searchterms keyword keywords"),
]);

const FILLER = /^(a|an|the|of|for|in|on|to|is|are|about|please|what|how|do|i)$/;

/**
 * What a call asks for, whatever its wording. Ids stay, since they say what it is about. Undefined if there is
 * nothing to leave out.
 *
 * @param writes The call writes something, so its times and counts may be the data, and they stay too.
 */
export function withoutWording(args: readonly Member[], writes: boolean): string | undefined {
  const meant = withoutAsides(args);
  const reworded = meant.map(inPlainWords);
  const text = asLines(reworded);
  const asked = writes ? text : withoutClockTimes(text);
  const isSame = asked === text && meant === args && reworded.every((member, i) => member === args[i]);
  return isSame ? undefined : asked;
}

/** A call that has nothing but asides, as a tool for thinking does, keeps them. */
function withoutAsides(args: readonly Member[]): readonly Member[] {
  if (args.length < 2) return args;
  const runsCommand = args.some(({ key }) => PURPOSES.get(key) === "command");
  const meant = args.filter(({ key }) => {
    const purpose = PURPOSES.get(key);
    return purpose !== "aside" && !(runsCommand && purpose === "label");
  });
  return meant.length > 0 && meant.length < args.length ? meant : args;
}

function inPlainWords(member: Member): Member {
  const { key, text } = member;
  const purpose = PURPOSES.get(key);
  const plain =
    purpose === "query" ? plainQuery(text) : purpose === "command" ? plainCommand(text) : text.trim();
  return plain === text ? member : { key, text: plain };
}

/** Its words that matter, each once and in order of the alphabet. */
function plainQuery(query: string): string {
  if (!/\W/.test(query)) return query.toLowerCase();
  const words = query.toLowerCase().split(/[\s"'?!,;]+/);
  return [...new Set(words.filter((word) => word && !FILLER.test(word)))].sort().join(" ");
}

/** Without its spacing and its comment. In a script of several lines, a comment may be what is being written. */
function plainCommand(command: string): string {
  if (command.includes("\n")) return command.trim();
  return command
    .replace(/\s{2,}|[^\S ]/g, " ")
    .replace(/ # [^"'#]*$/, "")
    .trim();
}

/** Each costs a pass over the error. */
const MOST_QUOTED_VALUES = 16;

/** An error without the arguments that it quotes, such as the flag in "unknown option --fast". */
export function withoutQuotedArguments(error: string, args: readonly Member[]): string {
  const values = args.map(({ text }) => text.trim());
  // A plain word may belong to the error's own wording.
  const names = new Set(
    values.flatMap((value) => value.split(/[\s"'`=,;()]+/)).filter((word) => /[^a-z]/i.test(word)),
  );
  let rest = error;
  for (const value of values.slice(0, MOST_QUOTED_VALUES))
    if (value.length >= 4) rest = rest.replaceAll(value, "#");
  return rest.replace(/[^\s"'`=,;()]+/g, (word) =>
    names.has(word) || names.has(word.slice(0, -1)) ? "#" : word,
  );
}
