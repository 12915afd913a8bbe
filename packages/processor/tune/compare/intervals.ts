/** An estimate with its confidence interval. `high` is `Infinity` where the sample cannot bound it. */
export interface Interval {
  value: number;
  low: number;
  high: number;
}

/** The standard normal value that a two-sided interval reaches to. Abramowitz and Stegun, formula 26.2.23. */
export function zOf(confidence: number): number {
  const t = Math.sqrt(-2 * Math.log((1 - confidence) / 2));
  return (
    t -
    (2.515517 + 0.802853 * t + 0.010328 * t * t) / (1 + 1.432788 * t + 0.189269 * t * t + 0.001308 * t ** 3)
  );
}

/** Student's t for the same confidence, by the first terms of its expansion in z. */
function studentOf(z: number, size: number): number {
  const freedom = Math.max(1, size - 1);
  return z + (z ** 3 + z) / (4 * freedom) + (5 * z ** 5 + 16 * z ** 3 + 3 * z) / (96 * freedom ** 2);
}

/** Wilson's interval, which stays right at rates near 0 and 1. */
export function shareInterval(value: number, size: number, z: number): Interval {
  const pull = (z * z) / size;
  const middle = (value + pull / 2) / (1 + pull);
  const half = Math.sqrt(pull * (value * (1 - value) + pull / 4)) / (1 + pull);
  return {
    value,
    low: Math.max(0, Math.min(value, middle - half)),
    high: Math.min(1, Math.max(value, middle + half)),
  };
}

/** For a mean or a ratio of sums, on a log scale since costs are skewed. `spread` is one run's relative variance. */
export function meanInterval(value: number, spread: number, size: number, z: number): Interval {
  const factor = Math.exp(studentOf(z, size) * Math.sqrt(spread / size));
  return { value, low: value / factor, high: value * factor };
}

/** Student's interval for the average of two or more values. */
export function averageInterval(values: number[], z: number): Interval {
  const size = values.length;
  const value = values.reduce((sum, each) => sum + each, 0) / size;
  const variance = values.reduce((sum, each) => sum + (each - value) ** 2, 0) / (size - 1);
  const half = studentOf(z, size) * Math.sqrt(variance / size);
  return { value, low: value - half, high: value + half };
}

/** The interval of `b - a`, from those of two independent samples (Zou and Donner's method of variance recovery). */
export function difference(a: Interval, b: Interval): Interval {
  const value = b.value - a.value;
  return {
    value,
    low: value - Math.hypot(b.value - b.low, a.high - a.value),
    high: value + Math.hypot(b.high - b.value, a.value - a.low),
  };
}
