import {
  asPartOfTask,
  type ClassPolicy,
  GENERATION,
  Ledger,
  type Place,
  toolKind,
  type Worker,
} from "../../../core/index.ts";
import type { RecordedStep, Recording } from "./recording.ts";

/** Admission looks at every ancestor, so a worker nested deeper than this is replayed as a part of its parent. */
const MAX_DEPTH = 16;

interface Role {
  taskClass: string;
  parent?: Actor;
  name?: string;
}

/** The run or one of its workers, in a replay. */
export class Actor {
  readonly ledger: Ledger;
  readonly taskClass: string;
  readonly depth: number;
  /** Whether a rung made it answer while its recording went on. */
  answeredEarly = false;
  /** The kind that the policy gives its steps, if it names this agent. */
  readonly #kind: string | undefined;
  /** It was started by a step that the replay left out. */
  readonly #absent: boolean;
  /** The kind of its latest model call, if that went out with tools off. */
  #toolsOffIn: string | undefined;
  #loopOver = false;

  constructor(ledger: Ledger, { taskClass, parent, name = "" }: Role) {
    this.ledger = ledger;
    this.taskClass = taskClass;
    this.depth = parent ? parent.depth + 1 : 0;
    this.#kind = ledger.policy.agentKinds.get(name) ?? (parent ? parent.#kind : undefined);
    this.#absent = parent !== undefined && (parent.#absent || parent.#loopOver);
  }

  placeOf({ type, name, kind }: RecordedStep): Place {
    const around = kind === GENERATION || kind === "tool" ? this.#kind : kind;
    return { kind: type === "tool" ? toolKind(this.ledger, name, around) : (around ?? GENERATION) };
  }

  sentModel(place: Place, toolsOff: boolean): void {
    this.#toolsOffIn = toolsOff ? place.kind : undefined;
    this.#loopOver = false;
  }

  /** A reply with tools off ends a tool loop. The recording takes up again at a model call of another kind. */
  reaches(step: RecordedStep, place: Place): boolean {
    if (this.#absent) return false;
    if (this.#toolsOffIn !== undefined && step.type === "tool") {
      this.#loopOver = true;
      this.answeredEarly = true;
    }
    return !this.#loopOver || (step.type === "model" && place.kind !== this.#toolsOffIn);
  }
}

/** A run and its workers. A worker gets its ledger at its first step. */
export class Cast {
  readonly lead: Actor;
  readonly #recording: Recording;
  readonly #actors = new Map<number, Actor>();

  constructor(policy: ClassPolicy, recording: Recording) {
    this.lead = new Actor(new Ledger({ policy, now: 0 }), { taskClass: recording.run.taskClass });
    this.#recording = recording;
  }

  actor(index: number, now: number): Actor {
    if (index < 0) return this.lead;
    const { workers } = this.#recording.run;
    const uncast: number[] = [];
    let at = index;
    for (; workers[at] && !this.#actors.has(at); at = (workers[at] as Worker).parent) uncast.push(at);
    let actor = this.#actors.get(at) ?? this.lead;
    for (const each of uncast.reverse()) {
      if (actor.depth < MAX_DEPTH) actor = this.#childOf(actor, workers[each] as Worker, now);
      this.#actors.set(each, actor);
    }
    return actor;
  }

  #childOf(parent: Actor, { name }: Worker, now: number): Actor {
    const whole = this.#recording.policy;
    // A worker is recorded by one name, which is its task class only if the policy has such a class.
    const taskClass = whole.names(name) ? name : parent.taskClass;
    const policy =
      taskClass === parent.taskClass ? asPartOfTask(parent.ledger.policy) : whole.forClass(taskClass);
    return new Actor(new Ledger({ policy, now, parent: parent.ledger }), { taskClass, parent, name });
  }

  /** Closes every ledger, the workers' before their parents'. What changed a worker counts as a change to the run. */
  close(now: number): void {
    const { outcome } = this.lead.ledger;
    for (const { ledger } of [...new Set(this.#actors.values())].reverse()) {
      ledger.close(now);
      for (const reason of ledger.outcome.reasons) {
        outcome.note(reason === "exhausted" ? "child_exhausted" : reason, now);
      }
    }
    this.lead.ledger.close(now);
  }
}
