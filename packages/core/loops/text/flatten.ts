/** One value of a JSON document under its own key, or plain text under "". */
export interface Member {
  /** In lower case, with no `_` or `-`, so that `exitCode` and `exit_code` are one key. */
  key: string;
  text: string;
}

/** A document that is nested deeper is taken as plain text. */
const MAX_DEPTH = 32;
const OPENS_JSON = /^\s*[[{]/;

/** Lists the values in a text, by the order of their keys. JSON inside a string, as MCP sends it, is opened too. */
export function flatten(text: string): Member[] {
  if (!OPENS_JSON.test(text)) return [{ key: "", text }];
  const members: Member[] = [];
  let tooDeep = false;
  const visit = (key: string, given: unknown, depth: number): void => {
    const value = typeof given === "string" ? parsed(given) : given;
    if (typeof value !== "object" || value === null) members.push({ key, text: String(value) });
    else if (depth >= MAX_DEPTH) tooDeep = true;
    else if (Array.isArray(value)) for (const item of value) visit(key, item, depth + 1);
    else {
      for (const name of Object.keys(value).sort()) {
        // The parts of an error are still that error.
        const isError = key === "error" || key === "errors";
        visit(
          isError ? key : name.toLowerCase().replace(/[_-]/g, ""),
          value[name as keyof object],
          depth + 1,
        );
      }
    }
  };
  visit("", text, 0);
  return tooDeep ? [{ key: "", text }] : members;
}

function parsed(text: string): unknown {
  if (!OPENS_JSON.test(text)) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function spell(members: readonly Member[]): string {
  let all = "";
  for (const { key, text } of members) all += `${all && "\n"}${key && `${key}: `}${text}`;
  return all;
}
