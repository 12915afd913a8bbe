import type { SpanId } from "../binary/index.ts";
import type { Bytes } from "./bytes.ts";
import { type DeclaredRole, FIELD, type Field, type Key } from "./fields.ts";

const SLOTS = Object.keys(FIELD).length;
const ROLE_SLOT = SLOTS;
/** Keys' ranks take the lower half. A zero or an empty text ranks in the upper half, behind every real value. */
const RANKS = 2 ** 16;

/** Text, its bytes, or a way to decode it. Most content is a prompt, which is seldom looked at. */
export type Content = string | Bytes | (() => string | Bytes);

export function textOf(content: Content): string {
  if (typeof content !== "object") return typeof content === "string" ? content : textOf(content());
  return content.bytes.toString(undefined, content.start, content.end);
}

/** The fields of the span being read. One object serves every span, so reading allocates nothing here. */
export class Attributes {
  role: DeclaredRole | undefined;
  dialect = -1;
  /** `RANKS` less the rank of the value in each slot, so the higher claim wins; 0 for an empty slot. */
  private readonly claims = new Int32Array(SLOTS + 1);
  private readonly numbers = new Float64Array(SLOTS + 1);
  private readonly texts: Content[] = Array.from({ length: SLOTS + 1 }, () => "");
  /** The slots that this span has filled. The others are blank, which keeps reading a field to one load. */
  private readonly filled = new Int32Array(SLOTS + 1);
  private filledCount = 0;

  clear(): void {
    const { claims, numbers, texts, filled } = this;
    for (let i = 0; i < this.filledCount; i++) {
      const slot = filled[i] as number;
      claims[slot] = numbers[slot] = 0;
      texts[slot] = "";
    }
    this.filledCount = 0;
    this.role = undefined;
    this.dialect = -1;
  }

  setText(key: Key, text: Content): void {
    if (typeof text === "string" && text.length === 0) return;
    const { roles, slots } = key;
    if (roles) {
      const role = roles.get(text as string);
      if (role && this.claim(ROLE_SLOT, key.rank)) {
        this.role = role;
        this.dialect = key.dialect;
      }
    }
    for (let i = 0; i < slots.length; i++) {
      const slot = slots[i] as number;
      if (this.claim(slot, key.rank)) this.texts[slot] = text;
    }
  }

  /** An empty argument or result is one that was recorded. Any other empty text is absent. */
  setEmpty(key: Key): void {
    if (key.type === "content") this.claim(key.slots[0] as number, key.rank + RANKS / 2);
  }

  /** Some instrumentations write 0 under the spellings that they don't use. */
  setNumber(key: Key, value: number): void {
    const { slots } = key;
    const rank = value === 0 ? key.rank + RANKS / 2 : key.rank;
    for (let i = 0; i < slots.length; i++) {
      const slot = slots[i] as number;
      if (this.claim(slot, rank)) this.numbers[slot] = value;
    }
  }

  /** An input or output count of null says that the count is not known, unless another spelling has it. */
  setNull(key: Key): void {
    const slot = key.slots[0];
    if (slot !== FIELD.inputTokens && slot !== FIELD.outputTokens) return;
    if (this.claim(slot, RANKS - 1)) this.numbers[slot] = Number.NaN;
  }

  /** Gives the span a role that none of its attributes gives it. */
  declare(role: DeclaredRole, dialect: number): void {
    this.role = role;
    this.dialect = dialect;
  }

  put(field: Field, value: number): void {
    this.claim(field, 0);
    this.numbers[field] = value;
  }

  putText(field: Field, text: string): void {
    this.claim(field, 0);
    this.texts[field] = text;
  }

  /** Sets a field that the span does not have, if the value is a number. */
  fill(field: Field, value: unknown): void {
    if (typeof value === "number" && !this.has(field)) this.put(field, value);
  }

  /** Copies another field into one that the span does not have. */
  fillFrom(field: Field, source: Field): void {
    if (this.has(field) || !this.has(source)) return;
    this.put(field, this.number(source));
    this.texts[field] = this.content(source);
  }

  has(field: Field): boolean {
    return this.claims[field] !== 0;
  }

  text(field: Field): string {
    return this.texts[field] as string;
  }

  spanId(field: Field): SpanId {
    return this.texts[field] as SpanId;
  }

  content(field: Field): Content {
    return this.texts[field] as Content;
  }

  /** For content that is looked at more than once, which is then decoded only once. */
  decoded(field: Field): string | Bytes {
    const content = this.content(field);
    if (typeof content !== "function") return content;
    const value = content();
    // Bytes may lie in a buffer that the next value reuses.
    if (typeof value === "string") this.texts[field] = value;
    return value;
  }

  /** 0 when absent. */
  number(field: Field): number {
    return this.numbers[field] as number;
  }

  private claim(slot: number, rank: number): boolean {
    const claim = RANKS - rank;
    const held = this.claims[slot] as number;
    if (claim < held) return false;
    if (held === 0) this.filled[this.filledCount++] = slot;
    this.claims[slot] = claim;
    return true;
  }
}
