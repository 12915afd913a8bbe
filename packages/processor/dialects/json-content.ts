import { type Attributes, textOf } from "./attributes.ts";
import type { Field } from "./fields.ts";

export type JsonObject = Readonly<Record<string, unknown>>;

const isObject = (value: unknown): value is JsonObject => typeof value === "object" && value !== null;

/** The object in an attribute of JSON text. Undefined for anything else, such as text that a length limit has cut. */
export function objectIn(span: Attributes, field: Field): JsonObject | undefined {
  if (!span.has(field)) return undefined;
  try {
    const value: unknown = JSON.parse(textOf(span.content(field)));
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** What lies at a path of keys; undefined if it leads nowhere. */
export const at = (value: unknown, ...path: string[]): unknown =>
  path.reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
