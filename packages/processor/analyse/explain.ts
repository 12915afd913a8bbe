import { formatCount, formatPercent, formatUsd } from "../../core/index.ts";
import type { Purpose } from "./cost-parts.ts";
import type { PartComparison, ShapeComparison } from "./shape.ts";

const MAX_PARTS = 3;
const NOTABLE_SHARE = 0.1;
const NOTABLE_GROWTH = 1.5;
const NOTABLE_CACHE_LOSS = 0.15;

function describePurpose({ kind, subject }: Purpose): string {
  const phrases = {
    retries: subject ? `retries of \`${subject}\`` : "retries",
    reflection: "reflection passes",
    workers: subject ? `\`${subject}\` workers` : "workers",
    tool: subject ? `calls to \`${subject}\`` : "tool calls",
    model: subject ? `answers from \`${subject}\`` : "answers",
    unaccounted: "spend outside the recorded steps",
  };
  return phrases[kind];
}

/** Growth that is spread over many workers, tools or models, with none leading, is told as one part. */
function pooled(parts: PartComparison[]): PartComparison[] {
  const kinds = [...new Set(parts.map(({ kind }) => kind))];
  const told = kinds.flatMap((kind) => {
    const same = parts.filter((part) => part.kind === kind);
    const total = (of: (part: PartComparison) => number) => same.reduce((sum, part) => sum + of(part), 0);
    const side = (name: "dear" | "usual") => ({
      count: total((part) => part[name].count),
      cost: total((part) => part[name].cost),
    });
    const share = total((part) => part.share);
    const grown = same.filter((part) => part.share > 0);
    if (grown.length <= MAX_PARTS || grown.some((part) => part.share >= share / 2)) return same;
    return [{ kind, subject: "", dear: side("dear"), usual: side("usual"), share }];
  });
  return told.sort((a, b) => b.share - a.share);
}

/**
 * What makes the dear runs dear, weightiest first, such as
 * "retries of `fetch_page`: 14 a run in the tail, 0 at the median, 71% of the extra cost".
 */
export function explain(
  { dear, usual, parts }: ShapeComparison,
  where = { dear: "in the tail", usual: "at the median" },
): string[] {
  const contrast = (subject: string, high: string, low: string) =>
    `${subject}: ${high} ${where.dear}, ${low} ${where.usual}`;
  const describe = (part: PartComparison) => {
    // A part that grew in price and not in number is told in money.
    const more = part.dear.count > part.usual.count * NOTABLE_GROWTH;
    const figure = (side: PartComparison["dear"]) => (more ? formatCount(side.count) : formatUsd(side.cost));
    const share = part.share > 1.005 ? "all" : formatPercent(part.share);
    return `${contrast(describePurpose(part), `${figure(part.dear)} a run`, figure(part.usual))}, ${share} of the extra cost`;
  };

  const notable = pooled(parts).filter(
    (part, rank) => part.share >= NOTABLE_SHARE || (rank === 0 && part.share > 0),
  );
  const lines = notable.slice(0, MAX_PARTS).map(describe);
  if (usual.cacheHitRate - dear.cacheHitRate >= NOTABLE_CACHE_LOSS) {
    const [low, high] = [formatPercent(dear.cacheHitRate), formatPercent(usual.cacheHitRate)];
    lines.push(contrast("cache hits", `${low} of input`, high));
  }
  if (dear.inputPerCall > usual.inputPerCall * NOTABLE_GROWTH) {
    const [high, low] = [formatCount(dear.inputPerCall), formatCount(usual.inputPerCall)];
    lines.push(contrast("context", `${high} input tokens a call`, low));
  }
  return lines;
}
