import type { Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";

// Google's JSON is protobuf's: a member has two spellings, and one item may stand for a list.

export const member = (object: Json | undefined, name: string): Json | undefined =>
  object?.get(name) ?? object?.get(name.replace(/[A-Z]/g, "_$&").toLowerCase());

export function listed(object: Json | undefined, name: string): Json[] {
  const found = member(object, name);
  return found?.isArray ? found.children : found ? [found] : [];
}

/** A patch to one member, under the spelling that it already has. */
export const change = (object: Json | undefined, name: string, value: Patch[string]): Patch => ({
  [member(object, name)?.key ?? name]: value,
});
