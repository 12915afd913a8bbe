/**
 * Shared timing for the benchmarks. It measures CPU time, which a busy machine disturbs far less than
 * wall time, and interleaves the contenders so that what disturbance is left falls on all alike.
 *
 * @example
 * const us = await sideBySide({ ours: () => price(usage), peer: () => calcPrice(usage) }, { calls: 5000 });
 * printRow({ work: "Pricing a step", ours: us.ours, beside: us.peer, unit: "µs", atLeast: 30 });
 */

/** Returns a function like `Math.random` that gives the same sequence for the same seed. */
export function seededRandom(seed = 1) {
  let state = seed | 0;
  // A Weyl sequence through MurmurHash3's 32-bit finaliser.
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** This process's CPU microseconds per call of `work(index)`, which may be async. */
export async function cpuPerCall(work, calls = 1) {
  const before = process.cpuUsage();
  for (let index = 0; index < calls; index++) {
    const result = work(index);
    // Awaiting costs more than the quickest work that we measure.
    if (result?.then) await result;
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / calls;
}

/**
 * The median figure of each contender, over rounds that each start with a different one.
 * @param {Record<string, () => number | Promise<number>>} samplers Each measures once, in any way.
 */
export async function interleave(samplers, { rounds = 7, warmUpRounds = 1 } = {}) {
  const names = Object.keys(samplers);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < warmUpRounds + rounds; round++) {
    for (let place = 0; place < names.length; place++) {
      const name = names[(round + place) % names.length];
      const sample = await samplers[name]();
      if (round >= warmUpRounds) samples[name].push(sample);
    }
  }
  return Object.fromEntries(names.map((name) => [name, median(samples[name])]));
}

const figure = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
const widths = [56, 13, 13, 14, 16];
const line = (cells) => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" ");
let headingPrinted = false;

/**
 * Prints one result. `ours` and `beside` are costs: less is better.
 * @param {object} row
 * @param {string} row.work What was measured, and beside what.
 * @param {number} row.ours
 * @param {number} [row.beside] The peer's or the baseline's cost.
 * @param {string} [row.unit]
 * @param {number} [row.atLeast] The target, as how many times faster than `beside` we must be.
 * @param {number} [row.atMost] The target, as a multiple of `beside`, or without one as a bound on `ours`.
 */
export function printRow({ work, ours, beside, unit = "µs", atLeast, atMost }) {
  if (!headingPrinted) console.log(line(["Work", "Runledger", "Beside", "Ratio", "Target"]).trimEnd());
  headingPrinted = true;

  const amount = (value) => `${figure(value)} ${unit}`;
  const compared = beside !== undefined;
  const cells = [work, amount(ours), compared ? amount(beside) : ""];
  if (!compared) cells.push("");
  else if (atMost === undefined) cells.push(`${figure(beside / ours)}× speed`);
  else cells.push(`${figure(ours / beside)}× cost`);

  const verdict = (met) => (met ? "met" : "MISSED");
  if (atLeast !== undefined) cells.push(`≥ ${atLeast}×`, verdict(beside >= ours * atLeast));
  if (atMost !== undefined) {
    cells.push(`≤ ${compared ? `${atMost}×` : amount(atMost)}`, verdict(ours <= atMost * (beside ?? 1)));
  }
  console.log(line(cells).trimEnd());
}
