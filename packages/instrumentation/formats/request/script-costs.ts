// What each UTF-16 unit beyond ASCII costs, in hundredths of a token. Tokenizers differ most here, so there are
// two sets of costs: for those that have whole words of most scripts, and for the rest. Both were fitted to the
// Universal Declaration of Human Rights, with a margin.

/** A character that a tokenizer has never seen takes a token for each of its bytes. */
export const UNSEEN_COST = 300;

type Costs = readonly [knowsScripts: number, others: number];

/** From, to and cost. A later row overrides an earlier one. */
const RANGES: readonly (readonly [number, number, ...Costs])[] = [
  [0x80, 0x180, 130, 130], // Latin with accents
  [0x180, 0x530, 220, 220], // Rarer Latin and Cyrillic
  [0x370, 0x400, 130, 130], // Greek
  [0x3ac, 0x3cf, 58, 130],
  [0x400, 0x460, 80, 80], // Cyrillic
  [0x561, 0x588, 70, 300], // Armenian
  [0x590, 0x700, 130, 130], // Hebrew, Arabic
  [0x5d0, 0x5eb, 72, 130],
  [0x621, 0x64b, 58, 130],
  [0x900, 0xa00, 220, 220], // Devanagari, Bengali
  [0xb80, 0xe80, 220, 220], // Tamil to Thai
  [0x901, 0x94e, 50, 150], // The letters and vowel signs of Devanagari
  [0x981, 0x9ce, 56, 220], // Bengali
  [0xa01, 0xa4e, 80, 300], // Gurmukhi
  [0xa81, 0xace, 60, 300], // Gujarati
  [0xb82, 0xbce, 54, 220], // Tamil
  [0xc01, 0xc4e, 70, 220], // Telugu
  [0xc81, 0xcce, 62, 220], // Kannada
  [0xd01, 0xd4e, 54, 220], // Malayalam
  [0xd82, 0xddf, 84, 220], // Sinhala
  [0xe01, 0xe4e, 64, 220], // Thai
  [0x1000, 0x1040, 84, 300], // Burmese
  [0x10d0, 0x10f1, 60, 300], // Georgian
  [0x1780, 0x17d5, 86, 300], // Khmer
  [0x2010, 0x2028, 150, 150], // Dashes, quotes
  [0x3000, 0x3100, 110, 150], // Kana
  [0xff01, 0xff20, 110, 150], // Wide punctuation
  [0xd800, 0xdc00, 100, 100], // With the unit after it, the first of a pair makes four bytes
];

/** Russian's commonest letters. Languages that tokenizers serve worse have more of the others. */
const COMMON_CYRILLIC = { letters: "оеаинтсрвлдпя", costs: [34, 80] as Costs };

/**
 * Everyday characters are a few thousand of each script's many. The national encodings list them first,
 * so these are the first bytes under which they do.
 */
const EVERYDAY: readonly (readonly [encoding: string, from: number, to: number, ...Costs])[] = [
  ["big5", 0xa4, 0xc5, 150, 180],
  ["euc-jp", 0xb0, 0xcf, 130, 165],
  ["gbk", 0xb0, 0xd7, 122, 150],
  ["euc-kr", 0xb0, 0xc8, 120, 170],
];

function everydayIn(encoding: string, from: number, to: number): string {
  const bytes: number[] = [];
  for (let first = from; first <= to; first++) {
    for (let second = 0x40; second < 0xff; second++) {
      if (second > 0xa0 || (encoding === "big5" && second < 0x7f)) bytes.push(first, second);
    }
  }
  try {
    return new TextDecoder(encoding).decode(Uint8Array.from(bytes)).replace(/[^\u4e00-\ud7a3]/g, "");
  } catch {
    // A runtime without these encodings counts every character as a rare one.
    return "";
  }
}

function tabulate(column: 0 | 1): Int16Array {
  const table = new Int16Array(0x10000).fill(UNSEEN_COST);
  const price = (characters: string, cost: number) => {
    for (const character of characters) table[character.charCodeAt(0)] = cost;
  };
  for (const [from, to, ...costs] of RANGES) table.fill(costs[column], from, to);
  price(COMMON_CYRILLIC.letters, COMMON_CYRILLIC.costs[column]);
  for (const [encoding, from, to, ...costs] of EVERYDAY) price(everydayIn(encoding, from, to), costs[column]);
  return table;
}

const tables: Int16Array[] = [];

/** Built when it is first needed, since most requests are all ASCII. */
export function scriptCosts(knowsScripts: boolean): Int16Array {
  const column = knowsScripts ? 0 : 1;
  tables[column] ??= tabulate(column);
  return tables[column];
}
