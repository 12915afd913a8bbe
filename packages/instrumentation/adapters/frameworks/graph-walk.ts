import { currentRung, skipsKind, VERIFICATION } from "../../../core/index.ts";
import { type BudgetExceededError, budgetErrorIn } from "../../run/budget-error.ts";
import type { Run } from "../../run/run.ts";
import type { Runtime } from "../../run/runtime.ts";
import { inStep } from "../../run/step.ts";
import { beginLoop, type LoopStart } from "./agent-loop.ts";
import { END, exitOf, type Graph, isToolNode, routes, wayOut } from "./graph-shape.ts";

/** One visit to a node. `proc` is a sequence: the node's own code, then the writes that follow its edges. */
interface Task {
  name: string;
  proc: { first?: object; invoke(input: unknown, config: unknown): Promise<unknown> };
  writes: [channel: string, value: unknown][];
}

export interface Loop {
  tasks: Record<string, Task>;
  step: number;
  /** The step at which the recursion limit ends the graph. */
  stop: number;
  /** Schedules a task of the functional API. */
  acceptPush?(...args: unknown[]): Promise<Task | undefined>;
}

/** The steps that a graph is given to finish in, once it has left a cycle. */
const STEPS_TO_FINISH = 4;

/** Whether it was the step's kind that was refused, while the run still has budget. */
const isLeftOut = ({ exceeded }: BudgetExceededError) =>
  /^(partitions\.|decay\.|skip_reflection)/.test(exceeded);

/** Runs a graph or a branch as a loop. An interrupt or a parent's `Command` is thrown, but is no failure. */
export async function inLoop<T>(
  runtime: Runtime,
  start: LoopStart,
  work: (run: Run) => Promise<T>,
): Promise<T> {
  const loop = beginLoop(runtime, start);
  try {
    const value = await runtime.telemetry.withContext(loop.context, () => work(loop.run));
    loop.end();
    return value;
  } catch (error) {
    loop.end((error as { is_bubble_up?: boolean } | undefined)?.is_bubble_up ? undefined : { error });
    throw error;
  }
}

/** One execution of a graph: gives its nodes their kinds, and leads it past those that it must do without. */
export class GraphWalk {
  readonly #runtime: Runtime;
  readonly #graph: Graph;
  readonly #loop: Loop;
  readonly #run: Run;
  readonly #hooked: boolean;
  readonly #visited = new Set<string>();
  /** The step at which each node was last passed over. */
  readonly #passed = new Map<string, number>();
  /** The latest refusal by a ceiling that was passed over, and the latest step in which a node succeeded. */
  #refused: { error: BudgetExceededError; step: number } | undefined;
  #succeededAt = -Infinity;

  constructor(
    runtime: Runtime,
    run: Run,
    { graph, loop, hooked }: { graph: Graph; loop: Loop; hooked: boolean },
  ) {
    this.#runtime = runtime;
    this.#graph = graph;
    this.#loop = loop;
    this.#run = run;
    this.#hooked = hooked;
  }

  /** Takes over the tasks that are about to run together. */
  prepareStep(): void {
    const tasks = Object.values(this.#loop.tasks).filter(({ writes }) => writes.length === 0);
    // An agent sends each of a reply's tool calls as a task. Those are steps, not branches.
    const branches = new Set(tasks.filter(({ name }) => !isToolNode(this.#graph.nodes[name])));
    for (const task of tasks) {
      const { proc } = task;
      const branch = branches.size > 1 && branches.has(task);
      const invoke = (input: unknown, config: unknown) =>
        this.#visit(task, branch, {
          whole: () => proc.invoke(input, config),
          edges: proc.first && (() => withoutNode(proc).invoke(input, config)),
        });
      task.proc = Object.assign(Object.create(proc), { invoke });
      this.#visited.add(task.name);
    }
  }

  /** Gives a task of the functional API its kind. Code waits for its value, so it is never passed over. */
  prepareCall(task: Task): void {
    const { proc, name } = task;
    const kind = this.#run.ledger.policy.nodeKinds.get(name);
    if (!kind) return;
    const invoke = (input: unknown, config: unknown) =>
      this.#runtime.inScope({ kind, round: {} }, () => proc.invoke(input, config));
    task.proc = Object.assign(Object.create(proc), { invoke });
  }

  /** Throws the refusal that the graph went on past, if the graph has then ended without an answer. */
  finish(): void {
    if (!this.#refused) return;
    const { exceeded, trajectory } = this.#run;
    if (exceeded || trajectory.totals.modelCalls === 0 || this.#succeededAt < this.#refused.step)
      throw this.#refused.error;
  }

  async #visit(task: Task, branch: boolean, { whole, edges }: Ways): Promise<unknown> {
    const { ledger } = this.#run;
    const kind = ledger.policy.nodeKinds.get(task.name);
    if (kind && edges && skipsKind(ledger, kind, this.#run.now()))
      return branch ? edges() : this.#pass(task, edges, false);

    const work = kind ? () => inStep(this.#runtime, kind, whole) : whole;
    try {
      const value = await (branch
        ? inLoop(this.#runtime, { agent: task.name, hooked: this.#hooked, branch }, work)
        : work());
      this.#succeededAt = this.#loop.step;
      return value;
    } catch (error) {
      const refusal = budgetErrorIn(error);
      if (!refusal || !edges || ledger.ended || !(branch || this.#canDoWithout(kind, refusal))) throw error;
      if (!isLeftOut(refusal)) this.#refused = { error: refusal, step: this.#loop.step };
      return branch ? edges() : this.#pass(task, edges, refusal.exceeded !== "skip_reflection");
    }
  }

  /** The answer cannot be left out. Other work can, if its share is spent or verification is still to come. */
  #canDoWithout(kind: string | undefined, refusal: BudgetExceededError): boolean {
    if (kind === VERIFICATION || kind === "synthesis") return false;
    const { reserve, nodeKinds } = this.#run.ledger.policy;
    const verifiesLater = (name: string) => nodeKinds.get(name) === VERIFICATION && !this.#visited.has(name);
    return (
      refusal.exceeded === "skip_reflection" ||
      (kind !== undefined && isLeftOut(refusal)) ||
      (reserve > 0 && Object.keys(this.#graph.nodes).some(verifiesLater))
    );
  }

  /**
   * Goes on from a node that wrote nothing, by its edges where that can work. But a cycle may wait for
   * what the node would have written, and is left before it uses up the budget or the recursion limit.
   */
  #pass(task: Task, edges: () => Promise<unknown>, refused: boolean): Promise<unknown> | undefined {
    const { name } = task;
    const { step, stop } = this.#loop;
    const before = this.#passed.get(name);
    this.#passed.set(name, step);
    const stuck =
      before !== undefined &&
      (routes(this.#graph, name) ||
        refused ||
        stop - step <= step - before + STEPS_TO_FINISH ||
        currentRung(this.#run.ledger, this.#run.now()) === "final_answer");
    const exit =
      exitOf(this.#graph, name, this.#visited) ?? (stuck ? wayOut(this.#graph, this.#visited) : undefined);
    if (exit === undefined) return edges();
    if (exit !== END) task.writes.push([`branch:to:${exit}`, name]);
    return undefined;
  }
}

/** The two ways through a node. */
interface Ways {
  /** Runs it, and then follows its edges. */
  whole(): Promise<unknown>;
  /** Follows the node's edges without running it. */
  edges: (() => Promise<unknown>) | undefined;
}

const withoutNode = (proc: Task["proc"]): Task["proc"] =>
  Object.assign(Object.create(proc), {
    first: Object.assign(Object.create(proc.first ?? null), { invoke: async () => undefined }),
  });
