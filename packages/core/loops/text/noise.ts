import { asLines, type Member } from "./flatten.ts";

const anyOf = (patterns: readonly RegExp[]): RegExp =>
  new RegExp(`\\b(?:${patterns.map(({ source }) => source).join("|")})`, "gi");

const TRY_NUMBER = /(?:attempt|retry|try)[ #:=]{1,3}\d+/;

/**
 * What changes by itself. A number with no such label is content, as in "3 tests failed" and "42%", and so is a
 * bare hash, which may name a commit.
 */
const NOISE = anyOf([
  /\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?(?:[.,]\d{1,9})?/,
  /\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?/,
  /1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b/,
  /(?:\d{1,9}(?:\.\d{1,18})? ?(?:[nµum]?s|m|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?)(?![a-z])){1,2}/,
  /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/,
  /0x[\da-f]{8,16}/,
  /(?:req|call|toolu|msg|resp|chatcmpl|tmp)[_-]?(?=[a-z]{0,32}\d)[a-z\d]{6,64}/,
  /(?:request|req|trace|span|correlation|session|call|run|chunk|ray|execution)[ _-]?id["' :=#]{1,4}[\w-]{1,64}/,
  /(?:p?pid|process|iteration|attempts|retries|poll|seq|nonce)["' :=#(]{1,4}\d+/,
  TRY_NUMBER,
]);

const NOISY_KEY =
  /^(p?pid|nonce|seq|attempts?|retry|retries|iteration|ts|now|took|timestamp|uptime|(created|updated|checked|started|finished|ended)at|(duration|elapsed|latency|(wall|execution|response)time)[a-z]*|time(ms)?|[a-z]+tokens|[a-z]+tokencount)$/;

const isNoise = ({ key, text }: Member): boolean =>
  key !== "" && /^[\d.:TZ+ -]+$/.test(text) && NOISY_KEY.test(key);

/** A result or a reply without its times, ids and counts of tries. */
export const withoutNoise = (members: readonly Member[]): string =>
  asLines(members.some(isNoise) ? members.filter((member) => !isNoise(member)) : members)
    .replace(NOISE, "#")
    .trim();

/** A time to the millisecond was read off a clock. A rounder one was chosen. */
const CLOCK_OR_TRY = anyOf([
  /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3,9}(?<!\.0+)/,
  /1[5-9]\d{11}(?<!000)\b/,
  TRY_NUMBER,
]);

/** Arguments without the times that were read off a clock, and without counts of tries. */
export const withoutClockTimes = (args: string): string => args.replace(CLOCK_OR_TRY, "#");
