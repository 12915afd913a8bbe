/** Money as a whole number of billionths of a dollar: sums are exact up to nine million dollars. */
export type Nanos = number;

export const NANOS_PER_USD = 1e9;

export const toNanos = (usd: number): Nanos => Math.round(usd * NANOS_PER_USD);

export const toUsd = (nanos: Nanos): number => nanos / NANOS_PER_USD;

/** Cents from a dollar up, and three significant digits below: `$12.40`, `$0.25`, `$0.00412`. */
export function formatUsd(nanos: Nanos): string {
  if (nanos < 0) return `-${formatUsd(-nanos)}`;
  const usd = toUsd(nanos);
  const digits = usd > 0 && usd < 1 ? Math.min(9, 2 - Math.floor(Math.log10(usd))) : 2;
  return `$${usd.toFixed(digits).replace(/(\.\d\d\d*?)0+$/, "$1")}`;
}
