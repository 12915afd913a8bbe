import type { Nanos, RunRecord, Step } from "../../../core/index.ts";

export interface NumberedStep extends Step {
  /** Its index in the run's steps. */
  index: number;
  /** The run's cost up to and including it. */
  running: Nanos;
  /** The index of the first call of this tool with the same arguments, if that is an earlier one. */
  repeats: number | undefined;
}

export function numberSteps({ steps }: RunRecord): NumberedStep[] {
  let running = 0;
  const firsts = new Map<string, number>();
  return steps.map((step, index) => {
    running += step.cost;
    const call = `${step.args} ${step.name}`;
    const repeats = firsts.get(call);
    if (step.type === "tool" && step.args && repeats === undefined) firsts.set(call, index);
    return { ...step, index, running, repeats };
  });
}

const KIND_COLOURS = 7;
/** The kinds that are most often dear keep their colour from run to run. */
const USUAL_KINDS = ["generation", "retrieval", "reflection", "verification", "planning", "synthesis"];

export interface KindShare {
  name: string;
  cost: Nanos;
  tone: string;
  /** The kinds that it stands for: one, unless it is the last of too many. */
  kinds: Set<string>;
}

/** The step kinds that cost something, in order of first use. Only the dearest few have a colour each. */
export function kindShares(steps: Step[]): KindShare[] {
  const costs = new Map<string, Nanos>();
  for (const { kind, cost } of steps) if (cost > 0) costs.set(kind, (costs.get(kind) ?? 0) + cost);
  const ranked = [...costs].sort((a, b) => b[1] - a[1]);
  const rest = ranked.slice(KIND_COLOURS);
  const others = new Set(rest.map(([kind]) => kind));
  const own = [...costs].filter(([kind]) => !others.has(kind));
  const taken = own.map(([kind]) => USUAL_KINDS.indexOf(kind));
  const spare = Array.from({ length: KIND_COLOURS }, (_, at) => at).filter((at) => !taken.includes(at));
  const shares = own.map(([name, cost], at) => ({
    name,
    cost,
    tone: `kind-${taken[at] === -1 ? spare.pop() : taken[at]}`,
    kinds: new Set([name]),
  }));
  if (rest.length === 0) return shares;
  const cost = rest.reduce((sum, [, each]) => sum + each, 0);
  return [...shares, { name: "other kinds", cost, tone: "muted", kinds: others }];
}

export const toneOf = (shares: KindShare[], kind: string): string =>
  shares.find(({ kinds }) => kinds.has(kind))?.tone ?? "line";
