import type { Span } from "../dialects/index.ts";

/** Up to this many comparisons are quicker than making a `Map`. */
const FEW_PAIRS = 1000;

const keyOf = ({ role, id, parentId }: Span): string =>
  role === "crossReference" ? `${id} ${parentId}` : id;

/** The fresh spans that say something new. A batch that is sent again must not make the log grow, nor open a run again. */
export function withoutCopies(fresh: Span[], known: Span[]): Span[] {
  if (fresh.length === 0) return fresh;
  if (fresh.length * known.length <= FEW_PAIRS) {
    return fresh.filter((span) => !known.some((old) => old.end >= span.end && keyOf(old) === keyOf(span)));
  }
  const ends = new Map<string, number>();
  for (const span of known) ends.set(keyOf(span), Math.max(span.end, ends.get(keyOf(span)) ?? 0));
  return fresh.filter((span) => span.end > (ends.get(keyOf(span)) ?? -1));
}
