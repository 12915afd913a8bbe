import { allInput, type Nanos } from "../../core/index.ts";
import type { Filter, GroupSummary, Runs } from "../store/index.ts";
import { type Purpose, splitCost } from "./cost-parts.ts";

/** The average run of a set. */
export interface Shape {
  /** How many runs the set has, and how many of them were read. */
  runs: number;
  sampled: number;
  cost: Nanos;
  steps: number;
  retries: number;
  fanOut: number;
  reflections: number;
  inputPerCall: number;
  /** The share of input tokens that were read from a cache. */
  cacheHitRate: number;
}

/** Each figure is per run. */
export interface PartComparison extends Purpose {
  dear: { count: number; cost: Nanos };
  usual: { count: number; cost: Nanos };
  /** Its share of the difference in cost. All parts' shares add up to 1; a part that shrank has a negative one. */
  share: number;
}

export interface ShapeComparison {
  dear: Shape;
  usual: Shape;
  /** Greatest share first. */
  parts: PartComparison[];
  /** Calls per run of each tool, retries included; the most used first. */
  tools: { name: string; dear: number; usual: number }[];
}

/** Reading a run's steps is the slow part of a query, so a larger set is sampled. */
const MAX_SAMPLE = 100;

/** Some runs, and how many they are. */
interface RunSet {
  filter: Filter;
  runs: number;
}

/** The runs at or above the tail (p99) against those around the median (p40 to p60). `all` sums up the filter's runs. */
export const tailAgainstMedian = (runs: Runs, filter: Filter, all: GroupSummary): Promise<ShapeComparison> =>
  compareShapes(runs, { dear: between(filter, all, 0.99, 1), usual: aroundMedian(filter, all) });

export const aroundMedian = (filter: Filter, all: GroupSummary): RunSet => between(filter, all, 0.4, 0.6);

function between(filter: Filter, all: GroupSummary, low: number, high: number): RunSet {
  const { runs, ...cost } = all.band(low, high);
  return { filter: { ...filter, cost }, runs };
}

/** Runs whose steps are gone say little, so they are read only when there are no others. */
async function sampleOf(runs: Runs, filter: Filter) {
  const withSteps = await runs.sample({ ...filter, stepsKept: true }, MAX_SAMPLE);
  return withSteps.length > 0 ? withSteps : runs.sample(filter, MAX_SAMPLE);
}

export async function compareShapes(
  runs: Runs,
  sets: Record<"dear" | "usual", RunSet>,
): Promise<ShapeComparison> {
  const parts = new Map<string, PartComparison>();
  const tools = new Map<string, ShapeComparison["tools"][number]>();

  const measure = async (side: "dear" | "usual"): Promise<Shape> => {
    const sample = await sampleOf(runs, sets[side].filter);
    const sampled = sample.length;
    const total = { cost: 0, steps: 0, retries: 0, fanOut: 0, reflections: 0, input: 0, cached: 0, calls: 0 };
    for (const run of sample) {
      total.cost += run.cost;
      total.steps += run.modelCalls + run.toolCalls;
      total.retries += run.retries;
      total.fanOut += run.fanOut;
      total.reflections += run.reflections;
      total.input += allInput(run.tokens);
      total.cached += run.tokens.cacheRead;
      total.calls += run.modelCalls;
      splitCost(run, (purpose, count, cost) => {
        const key = `${purpose.kind} ${purpose.subject}`;
        const part = parts.get(key) ?? { ...purpose, dear: nothing(), usual: nothing(), share: 0 };
        parts.set(key, part);
        part[side].count += count / sampled;
        part[side].cost += cost / sampled;
      });
      for (const { type, name, outcome } of run.steps) {
        if (type !== "tool" || outcome === "refused") continue;
        const tool = tools.get(name) ?? { name, dear: 0, usual: 0 };
        tools.set(name, tool);
        tool[side] += 1 / sampled;
      }
    }
    return {
      runs: sets[side].runs,
      sampled,
      cost: over(total.cost, sampled),
      steps: over(total.steps, sampled),
      retries: over(total.retries, sampled),
      fanOut: over(total.fanOut, sampled),
      reflections: over(total.reflections, sampled),
      inputPerCall: over(total.input, total.calls),
      cacheHitRate: over(total.cached, total.input),
    };
  };

  const dear = await measure("dear");
  const usual = await measure("usual");
  for (const part of parts.values())
    part.share = over(part.dear.cost - part.usual.cost, dear.cost - usual.cost);
  return {
    dear,
    usual,
    parts: [...parts.values()].sort((a, b) => b.share - a.share),
    tools: [...tools.values()].sort((a, b) => b.dear + b.usual - a.dear - a.usual),
  };
}

const nothing = () => ({ count: 0, cost: 0 });

const over = (amount: number, whole: number) => (whole > 0 ? amount / whole : 0);
