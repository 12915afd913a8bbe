import type { Attributes } from "./attributes.ts";
import type { DeclaredRole, FieldName } from "./fields.ts";

/** One instrumentation's vocabulary. */
export interface Dialect {
  /** From 0 to 14. Spans are logged with it, so it never changes. */
  id: number;
  /** The role that each value of an attribute gives to a span. */
  roles: Record<string, Record<string, DeclaredRole>>;
  /** The attributes that hold each field, the most trusted first. */
  fields: Partial<Record<FieldName, string[]>>;
  /** Adds what those tables cannot express. It sees every span, once its attributes are read. */
  complete?(span: Attributes, name: string): void;
}
