/** Long enough that a row of a table or a line of code has something of its own in it. */
const PIECE = 48;

/** A stretch of this length, and then seven times as much with nothing new. */
const SENTENCES = 1000;
/** For paragraphs that go round, and for figures and rules, which honest text repeats for longer. */
const PARAGRAPHS = 5000;
const ROUNDS = 8;

/** Whether a text has ended up saying the same things over and over, in any order. */
export const isRepeating = (text: string): boolean =>
  (goesRound(text, SENTENCES) && /\p{L}/u.test(text.slice(-SENTENCES))) || goesRound(text, PARAGRAPHS);

function goesRound(text: string, length: number): boolean {
  const start = text.length - length * ROUNDS;
  if (start < 0) return false;
  const first = text.slice(start, start + length);
  for (let end = text.length; end > start + length; end -= PIECE)
    if (!first.includes(text.slice(end - PIECE, end))) return false;
  return true;
}

/** Follows a text as it is streamed, at a cost that grows no faster than the text. */
export class RepetitionWatch {
  #checked = 0;

  /** Takes all of the text so far. True if it was time to look, and the text is repeating. */
  finds(text: string): boolean {
    if (text.length - this.#checked < Math.max(SENTENCES, this.#checked / 16)) return false;
    this.#checked = text.length;
    return isRepeating(text);
  }
}
