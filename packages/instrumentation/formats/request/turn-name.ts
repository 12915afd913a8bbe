import type { TurnName } from "../contract/wire-format.ts";

export type { TurnName };

const TWO_32 = 2 ** 32;

export const mix = (hash: number, value: number): number => {
  const product = Math.imul(hash ^ value, 0x9e3779b1);
  return product ^ (product >>> 15);
};

const joined = (high: number, low: number): TurnName => (mix(high, low) >>> 11) * TWO_32 + (low >>> 0);

/** Names three 32-bit numbers. */
export const nameOfNumbers = (a: number, b: number, c: number): TurnName =>
  joined(mix(mix(mix(1, c), b), a), mix(mix(mix(2, a), b), c));

/** Names an id. One that recurs in other conversations can be told apart by the turn that it is `within`. */
export function nameOfId(id: string, within: TurnName = 0): TurnName {
  let high = (within / TWO_32) | 0;
  let low = within | 0;
  for (let at = 0; at < id.length; at++) {
    const code = id.charCodeAt(at);
    high = Math.imul(high ^ code, 0x01000193);
    low = mix(low + 1, code);
  }
  return joined(high, low);
}
