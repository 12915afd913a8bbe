import { endOfString } from "../json/scan.ts";
import { latin1, parseEvent } from "./framing.ts";

/** What stands around the text in an event. After it, only up to the next string value, which may be padding. */
interface Frame {
  before: string;
  after: string;
}

const PROBE = "probe-f3a9";

/** Past this many frames that served no other event, a stream is not regular enough to look for more. */
const MAX_UNUSED_FRAMES = 4;

/**
 * Joins the text of a stream's events, which are given as Latin-1. Deltas differ in little but their text,
 * so once one has been parsed, that of the next is cut out from the same place.
 */
export function joinText(events: readonly string[], textOf: (event: string) => string): string {
  const pieces: string[] = [];
  /** JSON strings without their quotes, to be parsed as one. */
  let cut = "";
  let frame: Frame | undefined;
  let unusedFrames = 0;
  const parseCut = () => pieces.push(String(parseEvent(`"${cut}"`) ?? ""));

  for (const event of events) {
    const spelt = frame && cutFrom(event, frame);
    if (spelt !== undefined) {
      cut += spelt;
      unusedFrames = 0;
      continue;
    }
    const text = textOf(event);
    if (!text) continue;
    if (cut) parseCut();
    cut = "";
    pieces.push(text);
    if (unusedFrames++ < MAX_UNUSED_FRAMES) frame = frameOf(event, text, textOf);
  }
  if (cut) parseCut();
  return pieces.join("");
}

function cutFrom(event: string, { before, after }: Frame): string | undefined {
  if (event.slice(0, before.length) !== before) return undefined;
  const end = endOfString(event, before.length - 1) - 1;
  return event.slice(end, end + after.length) === after ? event.slice(before.length, end) : undefined;
}

function frameOf(event: string, text: string, textOf: (event: string) => string): Frame | undefined {
  const spelt = latin1(Buffer.from(JSON.stringify(text)));
  const at = event.indexOf(spelt);
  if (at < 0) return undefined;
  const before = event.slice(0, at + 1);
  const rest = event.slice(at + spelt.length - 1);
  // The same string may also be a key or another member's value.
  if (textOf(before + PROBE + rest) !== PROBE) return undefined;
  return { before, after: /^.*?:\s*"/s.exec(rest)?.[0] ?? rest };
}
