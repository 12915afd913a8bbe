/**
 * An upper estimate of a text's tokens with no tokenizer. Each character costs by the one before it:
 * little inside a word that reads like English, and about a token wherever tokenizers tend to split.
 * Costs are in hundredths of a token, and fitted to OpenAI's and Google's tokenizers in some 400 languages.
 */

import { scriptCosts, UNSEEN_COST } from "./script-costs.ts";

/** For each letter, those that often follow it in English and in code. */
const COMMON_PAIRS =
  "abcdgilmnprstuvy baelouy caehiklortu daeiosu eacdeflmnpqrstvwx faefioru gaehiru haeiot iacdefglmnorstv " +
  "jeu kei ladeilostuy mabeimopu nacdegiostu obcdflmnoprstuvw paeloprtu qu radeimnorstuy sacehiopstu " +
  "taehiorstuy uacelmnprst vaei waehio xpt yops ze";

/** Letters are priced for languages that tokenizers serve badly. English shows itself by these and earns that back. */
const ENGLISH_PAIRS = { th: -240, he: -35, "d ": -12, "f ": -12, "s ": -12, "y ": -12 };

/** Few English words end in these vowels or double them, and few start with these consonants. */
const OPEN_VOWELS = "aiou";
const RARE_STARTS = "gjklmnyz";

/** Tokenizers join these. */
const JSON_MARKS = '{}[]:,"';

/** Few words past this length are one token, and in languages other than English many are several. */
const SHORT_WORD = 7;
const LONG_WORD_COST = 16;

/** Greek to Sinhala put spaces between words. Past this length, a run of their letters is no word that is known. */
const SPACED_SCRIPTS = { from: 0x370, to: 0xe00 };
const NO_WORD = 18;
const NO_WORD_COST = 200;

/** Stands for a character that a tokenizer has never seen, with which the space after it is not joined. */
const UNSEEN = 0x7f;

const BACKSLASH = 0x5c;
const isLower = (char: string) => char >= "a" && char <= "z";
const isLetter = (char: string) => isLower(char.toLowerCase());
const isDigit = (char: string) => char >= "0" && char <= "9";

function pairCost(before: string, char: string, followers: string): number {
  if (before === "%" || char === "%") return 100;
  if (isDigit(char)) return before === " " ? 195 : 100;
  if (char <= " ") {
    if (before.charCodeAt(0) === UNSEEN) return 100;
    return OPEN_VOWELS.includes(before) ? 85 : before <= " " ? 20 : 10;
  }
  if (!isLetter(char)) {
    if (before === char) return 40;
    if (JSON_MARKS.includes(before) && JSON_MARKS.includes(char)) return 25;
    if (isDigit(before)) return 100;
    return before === " " || isLetter(before) ? 90 : 75;
  }
  if (before === " ") return RARE_STARTS.includes(char) ? 110 : 85;
  if (!isLetter(before)) return isDigit(before) ? 100 : 70;
  if (isLower(before) && !isLower(char)) return 110;
  const common = followers.includes(char.toLowerCase(), 1);
  if (!isLower(char)) return common ? 35 : 80;
  if (before === char) return "aiukq".includes(char) ? 120 : 2;
  if (!common) return 100;
  return "aiu".includes(char) ? 19 : 4;
}

/** The costs of pairs of ASCII characters. */
let table: Int16Array | undefined;

function tabulate(): Int16Array {
  const costs = new Int16Array(128 * 128);
  const pairs = COMMON_PAIRS.split(" ");
  for (let first = 0; first < 128; first++) {
    const before = String.fromCharCode(first);
    const followers = pairs.find((letters) => letters[0] === before.toLowerCase()) ?? "";
    for (let code = 0; code < 128; code++) {
      costs[first * 128 + code] = pairCost(before, String.fromCharCode(code), followers);
    }
  }
  for (const [pair, cost] of Object.entries(ENGLISH_PAIRS)) {
    costs[pair.charCodeAt(0) * 128 + pair.charCodeAt(1)] = cost;
  }
  return costs;
}

function count(json: string, start: number, end: number, knowsScripts: boolean): number {
  table ??= tabulate();
  const costs = table;
  let sum = 0;
  let letters = 0;
  let foreign = 0;
  let late = 0;
  let before = json.charCodeAt(start - 1) & 127;
  for (let at = start; at < end; at++) {
    let code = json.charCodeAt(at);
    if (code === BACKSLASH) {
      code = json.charCodeAt(++at) & 127;
      if (code === 0x75) {
        code = Number.parseInt(json.slice(at + 1, at + 5), 16) & 0xffff;
        at += 4;
      } else if (code >= 0x61) {
        // A line break or a tab.
        sum += before === 0x0a ? 40 : 120;
        code = 0x0a;
      }
    }
    letters = code >= 0x61 && code <= 0x7a ? letters + 1 : 0;
    if (letters > SHORT_WORD) late++;
    foreign = code >= SPACED_SCRIPTS.from && code < SPACED_SCRIPTS.to ? foreign + 1 : 0;
    if (foreign > NO_WORD && knowsScripts) sum += NO_WORD_COST;
    if (code < 128) {
      sum += costs[before * 128 + code] as number;
      before = code;
    } else {
      const cost = scriptCosts(knowsScripts)[code] as number;
      sum += cost;
      before = cost < UNSEEN_COST ? 0x2e : UNSEEN;
    }
  }
  return (sum + late * LONG_WORD_COST) / 100;
}

const WINDOWS = 96;
const WINDOW = 32;
/** Covers the error of reading only a sample. */
const SAMPLE_MARGIN = 1.04;
const GOLDEN_RATIO = 0.618034;

/** No text counts for less than this, however plain. */
export const LEAST_TOKENS_PER_CHAR = 0.25;

/**
 * The tokens of a stretch of JSON text. A long stretch is sampled.
 *
 * @param knowsScripts The tokenizer has whole words of most scripts.
 */
export function textTokens(json: string, start: number, end: number, knowsScripts = false): number {
  const length = end - start;
  if (length <= WINDOWS * WINDOW) return count(json, start, end, knowsScripts);
  const stride = length / WINDOWS;
  let tokens = 0;
  for (let window = 0; window < WINDOWS; window++) {
    // Uneven offsets, so that the windows do not fall in step with a text that repeats.
    const at = start + Math.floor(window * stride + ((window * GOLDEN_RATIO) % 1) * (stride - WINDOW));
    tokens += count(json, at, at + WINDOW, knowsScripts);
  }
  return ((tokens * stride) / WINDOW) * SAMPLE_MARGIN;
}
