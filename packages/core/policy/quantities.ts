import { type Nanos, toNanos } from "../money.ts";

/** A number given in code, or text. Every value of a policy file is text, so `5` there has no unit. */
export type Written = number | string;

/** Thrown with the cause and the fix; the schema adds where it happened. */
export class BadValue extends Error {}

/** Sums of nanos stop being exact above this. */
const MAX_USD = 9e6;
const SCALES: Record<string, number> = { k: 1e3, m: 1e6, b: 1e9 };
const NUMBER = /^\+?(\d+(?:\.\d*)?|\.\d+)(e[+-]?\d+)?$/;
const GROUPED = /^[1-9]\d{0,2}([, '])\d{3}(?:\1\d{3})*(?:\.\d+)?$/;

/** Folds letter case, and the wide digits and no-break spaces that come with pasted text. */
const tidy = (text: string): string => text.normalize("NFKC").trim().toLowerCase();

const quoted = (value: Written): string => (typeof value === "string" ? JSON.stringify(value) : `${value}`);

function decimal(digits: Written, whole: Written, example: string): number {
  const text = String(digits).replace(/(?<=\d)_(?=\d)/g, "");
  const plain = GROUPED.test(text) ? text.replace(/[, ']/g, "") : text;
  if (NUMBER.test(plain) && Number.isFinite(Number(plain))) return Number(plain);
  if (/^-\D?[\d.]/.test(text)) throw new BadValue(`${quoted(whole)} is negative. Write 0 or more`);
  if (/^[\d.]+,\d+$/.test(text)) throw ambiguousComma(text, whole);
  throw new BadValue(`${quoted(whole)} is not understood. Write ${example}`);
}

function ambiguousComma(digits: string, whole: Written): BadValue {
  const joined = digits.replace(/[.,]/g, "");
  const pointed = digits.replaceAll(".", "").replace(",", ".");
  return new BadValue(`the comma in ${quoted(whole)} is ambiguous. Write ${pointed} or ${joined}`);
}

/** Dollars, not rounded: a price per million tokens may be finer than a nano. */
export function readDollars(value: Written): number {
  const text = tidy(String(value));
  const [, digits = "", thousands] = /^(?:us\$|\$|usd)? ?(.*?)(k)? ?(?:usd|\$|dollars?)?$/s.exec(text) ?? [];
  if (/^\d+,\d{3}$/.test(digits) && !text.startsWith("$")) throw ambiguousComma(digits, value);
  const usd = decimal(digits, value, "an amount of US dollars, such as 2 or $0.25") * (thousands ? 1e3 : 1);
  if (usd > MAX_USD) throw new BadValue(`${quoted(value)} is above the largest amount, $9,000,000`);
  return usd;
}

export const readMoney = (value: Written): Nanos => toNanos(readDollars(value));

export function readCount(value: Written): number {
  const [, digits = "", scale = ""] = /^(.*?) ?([kmb])?$/s.exec(tidy(String(value))) ?? [];
  if (!scale && /^[1-9]\d{0,2}\.\d{3}$/.test(digits)) {
    throw new BadValue(`the point in ${quoted(value)} is ambiguous. Write ${digits.replace(".", "")}`);
  }
  const count = decimal(digits, value, "a whole number, such as 50 or 200k") * (SCALES[scale] ?? 1);
  if (Math.abs(count - Math.round(count)) > 1e-6)
    throw new BadValue(`${quoted(value)} is not a whole number`);
  return Math.round(count);
}

const TIME_UNITS: [name: string, ms: number, spellings: RegExp][] = [
  ["w", 604_800_000, /^(w|weeks?)$/],
  ["d", 86_400_000, /^(d|days?)$/],
  ["h", 3_600_000, /^(h|hrs?|hours?)$/],
  ["m", 60_000, /^(m|mins?|minutes?)$/],
  ["s", 1000, /^(s|secs?|seconds?)$/],
  ["ms", 1, /^(ms|msecs?|millis|milliseconds?)$/],
];

/** Milliseconds. */
export function readDuration(value: Written): number {
  const example = "a duration, such as 90s, 5m or 1h30m";
  if (typeof value === "number") return decimal(value, value, example);
  const text = tidy(value);
  if (text === "0") return 0;
  if (NUMBER.test(text)) throw new BadValue(`${text} has no unit. Write ${text}ms, ${text}s or ${text}m`);
  let ms = 0;
  for (const part of text.split(/(?<=[a-z]) *(?=\d)/)) {
    const [, digits = "", spelling = ""] = /^(.*?) ?([a-z]*)$/s.exec(part) ?? [];
    const unit = TIME_UNITS.find(([, , spellings]) => spellings.test(spelling));
    if (!unit)
      throw new BadValue(`${quoted(value)} has no unit among ms, s, m, h, d and w. Write ${example}`);
    if (/^\d+,\d+$/.test(digits)) throw ambiguousComma(digits, value);
    ms += decimal(digits, value, example) * unit[1];
  }
  return Math.round(ms);
}

/** A duration that may well be months long, so that `6M` must not be taken for six minutes. */
export function readLongDuration(value: Written): number {
  const [, count] = /^(\d+) ?M$/.exec(String(value).normalize("NFKC").trim()) ?? [];
  if (count === undefined) return readDuration(value);
  throw new BadValue(
    `${quoted(value)} could be minutes or months. Write ${count}m or ${Number(count) * 30}d`,
  );
}

/** In the largest unit, from days down, that divides it. */
export function formatDuration(ms: number): string {
  const [name, size] = TIME_UNITS.slice(1).find(([, size]) => ms >= size && ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${name}`;
}

/** A fraction from 0 to 1. */
export function readShare(value: Written): number {
  const [, digits = "", percent] = /^(.*?) ?(%|percent)?$/s.exec(tidy(String(value))) ?? [];
  const number = decimal(digits, value, "a share, such as 25% or 0.25");
  if (value === "1") throw new BadValue("1 is ambiguous as a share. Write 1% or 100%");
  if (!percent && number > 1 && number <= 100) {
    throw new BadValue(`${digits} is ambiguous as a share. Write ${digits}% or ${number / 100}`);
  }
  const share = percent ? number / 100 : number;
  if (share > 1) throw new BadValue(`${quoted(value)} is more than 100%`);
  return share;
}

/** How many times one figure is another. */
export function readFactor(value: Written): number {
  const factor = decimal(tidy(String(value)).replace(/ ?[x×]$/, ""), value, "a factor, such as 10 or 2.5x");
  if (factor <= 1) throw new BadValue(`${quoted(value)} would always alert. Write a factor above 1`);
  return factor;
}

const SIZE_UNITS = ["", "k", "m", "g", "t"];

/** Bytes. `MB` is a million, and `MiB` is 1024 squared. */
export function readSize(value: Written): number {
  const example = "a size, such as 512MB or 4GiB";
  if (typeof value === "number") return Math.round(decimal(value, value, example));
  const [, digits, scale = "", binary] = /^(.*?) ?(?:([kmgt])(i)?b?|b)$/s.exec(tidy(value)) ?? [];
  if (digits === undefined) throw new BadValue(`${quoted(value)} has no unit. Write ${example}`);
  return Math.round(decimal(digits, value, example) * (binary ? 1024 : 1000) ** SIZE_UNITS.indexOf(scale));
}

export function readUrl(value: string, schemes: string[]): string {
  const url = value.trim();
  if (URL.canParse(url) && schemes.includes(new URL(url).protocol.slice(0, -1))) return url;
  // The value is not repeated: it may hold a password.
  throw new BadValue(`expected a URL that starts with ${schemes.map((name) => `${name}://`).join(" or ")}`);
}

export function readFlag(value: Written | boolean): boolean {
  const text = tidy(String(value));
  if (/^(true|yes|on)$/.test(text)) return true;
  if (/^(false|no|off)$/.test(text)) return false;
  throw new BadValue(`${JSON.stringify(value)} is neither true nor false`);
}

export const isOff = (value: unknown): boolean =>
  value === false ||
  value === Infinity ||
  (typeof value === "string" && /^(off|false|none|unlimited)$/.test(tidy(value)));
