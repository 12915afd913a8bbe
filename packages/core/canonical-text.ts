/** Anything deeper is taken to be circular. */
const MAX_DEPTH = 256;

/**
 * Spells a tool's arguments or result so that equal values give equal text. JSON, as a value or as a
 * string, is spelt the same whatever its spacing and the order of its keys.
 *
 * @throws RangeError for a circular value.
 */
export function canonicalText(value: unknown): string {
  if (typeof value !== "string") return spell(value, 0) ?? "";
  if (!/^\s*[[{]/.test(value)) return value;
  try {
    return spell(JSON.parse(value), 0) ?? value;
  } catch {
    return value;
  }
}

/** Keeps what JSON would keep. A string goes after its length, which is far quicker than escaping it. */
function spell(value: unknown, depth: number): string | undefined {
  if (typeof value === "string") return `${value.length}"${value}`;
  if (typeof value === "number" || typeof value === "boolean" || typeof value === "bigint") return `${value}`;
  if (value === null) return "null";
  if (typeof value !== "object") return undefined;
  if (depth > MAX_DEPTH) throw new RangeError(`A value is circular, or nested more than ${MAX_DEPTH} deep.`);
  if (ArrayBuffer.isView(value))
    return spell(Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64"), depth);
  if ("toJSON" in value && typeof value.toJSON === "function") return spellMembers(value.toJSON(), depth);
  return spellMembers(value, depth);
}

function spellMembers(value: unknown, depth: number): string | undefined {
  if (typeof value !== "object" || value === null) return spell(value, depth);
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += `${spell(item, depth + 1) ?? "null"},`;
    return `[${text}]`;
  }
  for (const key of Object.keys(value).sort()) {
    const member = spell((value as Record<string, unknown>)[key], depth + 1);
    if (member !== undefined) text += `${key.length}"${key}${member},`;
  }
  return `{${text}}`;
}
