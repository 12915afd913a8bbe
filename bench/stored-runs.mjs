// A store of runs made from a seed: a million, or as many as the first argument says.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openStore } from "../dist/processor/store/index.js";
import { cpuPerCall, seededRandom } from "./measure.mjs";

export const RUNS = Number(process.argv[2] ?? 1_000_000);
const RUNS_PER_TRANSACTION = 512;
export const DAY_MS = 86_400_000;
export const END = Date.now();

const TOOLS = ["web_search", "fetch_page", "read_file", "run_query", "calculator", "send_email"];

const random = seededRandom(7);
const below = (limit) => Math.floor(random() * limit);
const hex = (words) =>
  Array.from({ length: words }, () =>
    below(2 ** 32)
      .toString(16)
      .padStart(8, "0"),
  ).join("");

function stepAt(index) {
  const model = index % 2 === 0;
  const tokens = {
    input: model ? 500 + below(4000) : 0,
    cacheRead: 0,
    cacheWrite: 0,
    output: model ? below(400) : 0,
    reasoning: 0,
  };
  return {
    type: model ? "model" : "tool",
    name: model ? ["gpt-4.1", "gpt-4.1-mini"][below(2)] : TOOLS[below(TOOLS.length)],
    kind: model ? "generation" : "retrieval",
    attempt: 1,
    startMs: index * 700 + random(),
    durationMs: random() * 700,
    outcome: "ok",
    cost: tokens.input * 2000 + tokens.output * 8000,
    basis: "measured",
    provider: model ? "openai" : undefined,
    tokens,
    held: model ? 50_000_000 : 0,
    worker: -1,
    args: hex(1),
    result: hex(1),
  };
}

// Steps come from a pool, or making them would take far longer than storing them.
const trajectories = Array.from({ length: 2000 }, (_, n) => {
  const steps = Array.from({ length: n % 50 === 0 ? 160 : 6 + 2 * below(8) }, (_, index) => stepAt(index));
  const total = (of) => steps.reduce((sum, step) => sum + of(step), 0);
  return { steps, cost: total((step) => step.cost), input: total((step) => step.tokens.input) };
});

/** A month of runs of 16 steps on average. Shadow mode would have stopped the one in fifty that is long. */
export function runAt(index, { runs, classOf }) {
  const { steps, cost, input } = trajectories[below(trajectories.length)];
  const user = below(50_000);
  return {
    traceId: hex(4),
    spanId: hex(2),
    taskClass: classOf(index),
    tenant: `tenant-${user % 200}`,
    user: `user-${user}`,
    entryPoint: `/route/${below(8)}`,
    service: "agent",
    serviceVersion: `1.${Math.floor((index / runs) * 10)}`,
    startedAt: END - 29 * DAY_MS * (1 - index / runs),
    durationMs: steps.length * 700 + random(),
    jobId: index % 4 === 0 ? `job-${index}` : undefined,
    status: { 1: "error", 2: "degraded" }[index % 50] ?? "ok",
    shadow: steps.length === 160 ? { outcome: "stopped", cause: "usd", atStake: 1e6 } : undefined,
    exceeded: "",
    success: 1,
    ceilings: { usd: 2e9 },
    cost: cost + below(1e6),
    estimatedCost: 0,
    unpricedCalls: 0,
    looseCalls: 0,
    unpricedTokens: 0,
    tokens: { input, cacheRead: 0, cacheWrite: 0, output: below(3000), reasoning: 0 },
    modelCalls: steps.length / 2,
    toolCalls: steps.length / 2,
    retries: 0,
    reflections: 0,
    refusals: 0,
    fanOut: 1,
    pathologies: [],
    steps,
    workers: [],
    events: [],
  };
}

/** Half the runs are of one class, so that its views have the most to do. */
export const usualClasses = () => (random() < 0.5 ? "research" : `class-${below(20)}`);

/** Calls `measure` with a store of `runs` runs, its folder and the CPU time that writing it took. */
export async function withStore({ runs = RUNS, classOf }, measure) {
  const dir = mkdtempSync(join(tmpdir(), "runledger-bench-"));
  let storedAt = 0;
  const store = openStore(dir, () => storedAt);
  try {
    let writeUs = 0;
    for (let from = 0; from < runs; from += RUNS_PER_TRANSACTION) {
      const batch = Array.from({ length: Math.min(RUNS_PER_TRANSACTION, runs - from) }, (_, i) =>
        runAt(from + i, { runs, classOf }),
      );
      storedAt = batch.at(-1).startedAt;
      writeUs += await cpuPerCall(() =>
        store.transaction(() => batch.map((run) => store.add(run, "bench")).length),
      );
    }
    await measure({ store, dir, writeUs });
  } finally {
    store.close();
    rmSync(dir, { recursive: true });
  }
}
