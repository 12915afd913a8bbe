import { Json } from "./scan.ts";

/**
 * Changes to an object, as in a JSON merge patch: null removes a member, an object is merged into it,
 * undefined leaves it alone and anything else replaces it. A `Json` stands for its text as written.
 */
export interface Patch {
  [key: string]: Change | undefined;
}

type Change = string | number | boolean | null | Json | Patch | JsonText | readonly Change[];

/** Finished JSON text. */
export class JsonText {
  readonly raw: string;

  constructor(raw: string) {
    this.raw = raw;
  }
}

/** An object that replaces a member and is not merged into it. */
export const exactly = (members: Patch): JsonText => patched(undefined, members);

/** What the patch does not name keeps its text, so numbers too long for JavaScript stay whole. */
export function patched(target: Json | undefined, patch: Patch): JsonText {
  const members = target?.isObject ? target.children : [];
  let text = "";
  const add = (key: string, value: string) => {
    text += `${text && ","}${JSON.stringify(key)}:${value}`;
  };
  for (const member of members) {
    const change = Object.hasOwn(patch, member.key) ? patch[member.key] : undefined;
    if (change !== null) add(member.key, change === undefined ? member.raw : jsonOf(change, member));
  }
  for (const [key, change] of Object.entries(patch)) {
    if (change === undefined || change === null || members.some((member) => member.key === key)) continue;
    const value = jsonOf(change);
    if (value !== "{}") add(key, value);
  }
  return new JsonText(`{${text}}`);
}

/** Those of an object's members that `names` matches, as they are written. */
export const picked = (object: Json, names: RegExp): Patch =>
  Object.fromEntries(
    object.children.filter(({ key }) => names.test(key)).map((member) => [member.key, member]),
  );

/** One patch that makes the changes of both. */
export function combine(first: Patch, second: Patch): Patch {
  const both = { ...first };
  for (const [key, change] of Object.entries(second)) {
    const earlier = both[key];
    if (change !== undefined)
      both[key] = isPatch(earlier) && isPatch(change) ? combine(earlier, change) : change;
  }
  return both;
}

const isPatch = (change: Change | undefined): change is Patch => change?.constructor === Object;

function jsonOf(change: Change, target?: Json): string {
  if (change instanceof Json || change instanceof JsonText) return change.raw;
  if (isPatch(change)) return patched(target, change).raw;
  return Array.isArray(change) ? `[${change.map((item) => jsonOf(item))}]` : JSON.stringify(change);
}
