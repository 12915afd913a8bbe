import { Grouping, highest, type Label, once, type Selection } from "../store/index.ts";
import { STATUSES_BUT_OK } from "./families.ts";
import type { Values } from "./measures.ts";

/** Where the values past the cap are counted together. The webhook, the page and reports have no such cap. */
export const OTHER = "(other)";

const MAX_LENGTH = 200;
/** After this long without a run, a value gives up its place to a new one. */
const IDLE_MS = 86_400_000;

/** Names that would be written as the same bytes must be one series, or Prometheus drops the scrape. */
export const labelValue = (name: string) =>
  /[\ud800-\udfff]/.test(name) || name.length > MAX_LENGTH
    ? Buffer.from(name.slice(0, MAX_LENGTH)).toString()
    : name;

const isName = (value: string) => value !== "" && value !== OTHER;

/** The values that one metric label may take. */
export class LabelCap {
  /** When each value last had a run. */
  readonly seen: Map<string, number>;
  readonly #label: Label;
  readonly #limit: number;
  readonly #reserved: (name: string) => boolean;

  /** A `reserved` name has a place whatever the limit. */
  constructor(
    label: Label,
    options: { limit: number; reserved(name: string): boolean; seen: [string, number][] },
  ) {
    this.#label = label;
    this.#limit = options.limit;
    this.#reserved = options.reserved;
    this.seen = new Map(options.seen);
  }

  /** Gives the free places to the new values with the most runs. */
  admit(runs: Selection, now: number): void {
    const hasRoom = this.seen.size < this.#limit || this.#idle(now).length > 0;
    const { names, codes } = runs.labels(this.#label, (name) =>
      hasRoom || this.#hasPlace(labelValue(name)) ? name : OTHER,
    );
    const counts = new Float64Array(names.length);
    for (let row = 0; row < codes.length; row++) (counts[codes[row] as number] as number)++;
    const values = names.map(labelValue);
    for (const [code, value] of values.entries()) {
      const placed = this.#hasPlace(value);
      if (placed) this.seen.set(value, now);
      if (placed || !isName(value)) counts[code] = 0;
    }
    const idle = this.#idle(now);
    for (const code of highest(counts, this.#limit)) {
      if (counts[code] === 0) return;
      if (this.seen.size >= this.#limit && !this.seen.delete(idle.pop() ?? "")) return;
      this.seen.set(values[code] as string, now);
    }
  }

  /** For a run that is not stored yet: it may take a free place, but nobody else's. */
  admitOne(name: string, now: number): string {
    const free = this.seen.size < this.#limit && isName(name);
    if (free || this.#reserved(name)) this.seen.set(labelValue(name), now);
    return this.valueFor(name);
  }

  valueFor(name: string): string {
    const value = labelValue(name);
    return this.seen.has(value) ? value : OTHER;
  }

  /** The runs' columns for each label value. A run with an empty label is in none. */
  split(runs: Selection): Map<string, Values> {
    const { names, codes } = runs.labels(this.#label, (name) => name && this.valueFor(name));
    const values = [...new Set([...this.seen.keys(), OTHER])];
    const groupOfValue = new Map(values.map((value, group) => [value, group]));
    const groupOfCode = names.map((name) => (name ? groupOfValue.get(name) : values.length));
    for (let row = 0; row < codes.length; row++) codes[row] = groupOfCode[codes[row] as number] as number;
    const grouping = new Grouping(codes, values.length + 1);

    const column = once((name: Parameters<Values>[0]) =>
      name === "status" ? statusesOf(runs) : runs.numbers(name),
    );
    const split = new Map<string, Values>();
    for (const [group, value] of values.entries()) {
      if (grouping.sizeOf(group) === 0) continue;
      split.set(value, (name) => grouping.valuesOf(column(name), group));
    }
    return split;
  }

  #hasPlace(value: string): boolean {
    return this.seen.has(value) || this.#reserved(value);
  }

  #idle(now: number): string[] {
    return [...this.seen].filter(([, at]) => now - at > IDLE_MS).map(([value]) => value);
  }
}

function statusesOf(runs: Selection): Float64Array {
  const { names, codes } = runs.labels("status");
  const placeOf = names.map((status) => STATUSES_BUT_OK.indexOf(status));
  return new Float64Array(codes).map((code) => placeOf[code] as number);
}
