/** One value of a JSON document under its own key, or plain text under "". */
export interface Member {
  /** In lower case, with no `_` or `-`, so that `exitCode` and `exit_code` are one key. */
  key: string;
  text: string;
}

/** A document that is nested deeper is taken as plain text. */
const MAX_DEPTH = 32;

/** Lists the values in a text, by the order of their keys. JSON inside a string, as MCP sends it, is opened too. */
export function flatten(text: string): Member[] {
  const members: Member[] = [];
  return collect(members, "", text, 0) ? members : [{ key: "", text }];
}

/** Adds what is in a value to `members`. False if it is nested too deep. */
function collect(members: Member[], key: string, given: unknown, depth: number): boolean {
  const value = typeof given === "string" ? parsedIfJson(given) : given;
  if (typeof value !== "object" || value === null) {
    members.push({ key, text: `${value}` });
    return true;
  }
  if (depth >= MAX_DEPTH) return false;
  if (Array.isArray(value)) return value.every((item) => collect(members, key, item, depth + 1));
  // The parts of an error are still that error.
  const isError = key === "error" || key === "errors";
  const names = Object.keys(value);
  for (const name of names.length > 1 ? names.sort() : names) {
    if (!collect(members, isError ? key : plainKey(name), value[name as keyof object], depth + 1))
      return false;
  }
  return true;
}

const plainKey = (name: string): string =>
  /[^a-z]/.test(name) ? name.toLowerCase().replace(/[_-]/g, "") : name;

function parsedIfJson(text: string): unknown {
  const first = text.trimStart()[0];
  if (first !== "{" && first !== "[") return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** The members as text, one `key: value` to a line. */
export function asLines(members: readonly Member[]): string {
  let all = "";
  for (const { key, text } of members) all += `${all && "\n"}${key && `${key}: `}${text}`;
  return all;
}

/** The entries of a `Map` that gives one value to each of these keys, which have spaces between them. */
export const keysWith = <const Value>(value: Value, keys: string): [string, Value][] =>
  keys.split(" ").map((key) => [key, value]);
