/**
 * Spells a tool's arguments or result so that equal values give equal text. JSON, as a value or as a
 * string, is spelt the same whatever its spacing and the order of its keys.
 *
 * @throws TypeError for a circular value.
 */
export function canonicalText(value: unknown): string {
  if (typeof value !== "string") return spell(value, []) ?? "";
  if (!/^\s*[[{]/.test(value)) return value;
  try {
    return spell(JSON.parse(value), []) ?? value;
  } catch {
    return value;
  }
}

/** Keeps what JSON would keep. A string goes after its length, which is far quicker than escaping it. */
function spell(value: unknown, around: object[]): string | undefined {
  if (typeof value === "string") return `${value.length}"${value}`;
  if (typeof value === "number" || typeof value === "boolean" || typeof value === "bigint") return `${value}`;
  if (value === null) return "null";
  if (typeof value !== "object") return undefined;
  if (ArrayBuffer.isView(value))
    return spell(Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64"), around);
  if (around.includes(value)) throw new TypeError("A value is circular.");
  around.push(value);
  const text = spellMembers(
    "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value,
    around,
  );
  around.pop();
  return text;
}

function spellMembers(value: unknown, around: object[]): string | undefined {
  if (typeof value !== "object" || value === null) return spell(value, around);
  // JSON writes every one of these as `{}`, which would make different calls look like a loop.
  if (value instanceof Map || value instanceof Set) return spellMembers([...value], around);
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += `${spell(item, around) ?? "null"},`;
    return `[${text}]`;
  }
  for (const key of Object.keys(value).sort()) {
    const member = spell((value as Record<string, unknown>)[key], around);
    if (member !== undefined) text += `${key.length}"${key}${member},`;
  }
  return `{${text}}`;
}
