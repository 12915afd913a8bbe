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

export interface WorkerNode {
  index: number;
  name: string;
  depth: number;
  startMs: number;
  durationMs: number;
  /** These three include the workers under it. */
  cost: Nanos;
  steps: number;
  failures: number;
}

/** The run itself, whose index is -1, and then each worker after its parent. */
export function workerTree(run: RunRecord): WorkerNode[] {
  const children = new Map<number, number[]>();
  for (const [index, { parent }] of run.workers.entries()) {
    if (!children.get(parent)?.push(index)) children.set(parent, [index]);
  }
  const nodes = new Map<number, WorkerNode>();
  const root = { name: run.taskClass, startMs: 0, durationMs: run.durationMs };
  const pending = [{ index: -1, depth: 0 }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    nodes.set(next.index, { ...(run.workers[next.index] ?? root), ...next, cost: 0, steps: 0, failures: 0 });
    for (const index of children.get(next.index)?.reverse() ?? [])
      pending.push({ index, depth: next.depth + 1 });
  }
  const add = (to: number | undefined, part: Pick<WorkerNode, "cost" | "steps" | "failures">) => {
    const node = to === undefined ? undefined : nodes.get(to);
    if (!node) return;
    node.cost += part.cost;
    node.steps += part.steps;
    node.failures += part.failures;
  };
  for (const { worker, cost, outcome } of run.steps) {
    add(worker, { cost, steps: 1, failures: Number(outcome === "error") });
  }
  const tree = [...nodes.values()];
  for (const node of tree.toReversed()) add(run.workers[node.index]?.parent, node);
  return tree;
}

/** A worker's index and those of all the workers under it. */
export function branchOf(tree: WorkerNode[], top: WorkerNode): Set<number> {
  const from = tree.indexOf(top);
  const end = tree.findIndex(({ depth }, at) => at > from && depth <= top.depth);
  return new Set(tree.slice(from, end < 0 ? undefined : end).map(({ index }) => index));
}
