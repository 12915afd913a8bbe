/** Whole from 10 up, with thousands marked, and to one decimal below: `12,400`, `2.5`, `3`. */
export function formatCount(count: number): string {
  const rounded = count >= 10 ? Math.round(count) : Math.round(count * 10) / 10;
  return String(rounded).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** A share above zero never reads as `0%`. */
export const formatPercent = (share: number): string =>
  share > 0 && share < 0.0005 ? "<0.1%" : `${formatCount(share * 100)}%`;

export const formatRatio = (ratio: number | null): string =>
  ratio === null ? "n/a" : `${ratio.toFixed(1)}×`;

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

/** For a share near 100%, where whole percents would hide a loss. It rounds down. */
export const formatKept = (share: number): string => `${Math.floor(share * 10_000 + 1e-6) / 100}%`;
