import type { Finding, Step } from "../trajectory.ts";
import { type Call, isCall } from "./call.ts";
import { type LoopDetector, type Sighting, withCost } from "./detector.ts";
import { NO_PROGRESS, NoProgress, type NoProgressLimits } from "./no-progress.ts";
import { ReflectionLoop } from "./reflection-loop.ts";
import { RepeatedCall } from "./repeated-call.ts";
import { RepeatedReply } from "./repeated-reply.ts";
import { RetryStorm } from "./retry-storm.ts";
import { RunawayReply } from "./runaway-reply.ts";
import { StalledCompaction } from "./stalled-compaction.ts";
import { WorkerHistory } from "./worker-history.ts";

const loopDetectors = (limits: NoProgressLimits): LoopDetector[] => [
  new RetryStorm(),
  new RepeatedCall(),
  new NoProgress(limits),
  new ReflectionLoop(),
  new RepeatedReply(),
  new StalledCompaction(),
  new RunawayReply(),
];

/** Everything sighted of one loop. Each step counts once, however often it is sighted. */
class Evidence {
  readonly #steps = new Set<number>();
  #calls = 0;
  #cost = 0;
  #latest: Sighting;

  constructor(first: Sighting) {
    this.#latest = first;
    this.add(first);
  }

  add(sighting: Sighting): void {
    this.#latest = sighting;
    for (const call of sighting.calls) {
      if (this.#count(call)) this.#calls++;
      if (call.askedBy) this.#count(call.askedBy);
    }
  }

  #count({ step, index }: Pick<Call, "step" | "index">): boolean {
    if (this.#steps.has(index)) return false;
    this.#steps.add(index);
    this.#cost += step.cost;
    return true;
  }

  toFinding(): Finding {
    const { kind, subject, describe } = this.#latest;
    const steps = [...this.#steps].sort((a, b) => a - b);
    return { kind, subject, steps, cost: this.#cost, message: withCost(describe(this.#calls), this.#cost) };
  }
}

/** Watches one run for loops, a step at a time, at a constant cost per step. */
export class LoopWatch {
  /** Whether the latest step was part of a loop. */
  looping = false;
  readonly #detectors: LoopDetector[];
  readonly #ownHistory = new WorkerHistory();
  #workerHistories: Map<number, WorkerHistory> | undefined;
  #evidence: Map<string, Evidence> | undefined;

  constructor(limits = NO_PROGRESS) {
    this.#detectors = loopDetectors(limits);
  }

  /** Takes a settled step and its place in the trajectory. Returns a finding when it first fires. */
  see(step: Step, index: number): Finding | undefined {
    this.looping = false;
    if (!isCall(step)) return undefined;
    const history = step.worker < 0 ? this.#ownHistory : this.#historyOf(step.worker);
    const call = history.add(step, index);
    let fired: Finding | undefined;
    for (const detector of this.#detectors) {
      const sighting = detector.see(call, history);
      const finding = sighting && this.#record(sighting);
      fired ??= finding;
      this.looping ||= sighting !== undefined;
    }
    return fired;
  }

  /** One finding for each kind and subject, with all of its steps so far. */
  findings(): Finding[] {
    return this.#evidence ? Array.from(this.#evidence.values(), (evidence) => evidence.toFinding()) : [];
  }

  #historyOf(worker: number): WorkerHistory {
    this.#workerHistories ??= new Map();
    const history = this.#workerHistories.get(worker) ?? new WorkerHistory();
    this.#workerHistories.set(worker, history);
    return history;
  }

  #record(sighting: Sighting): Finding | undefined {
    this.#evidence ??= new Map();
    const key = `${sighting.kind} ${sighting.subject}`;
    const known = this.#evidence.get(key);
    known?.add(sighting);
    if (known) return undefined;
    const evidence = new Evidence(sighting);
    this.#evidence.set(key, evidence);
    return evidence.toFinding();
  }
}
