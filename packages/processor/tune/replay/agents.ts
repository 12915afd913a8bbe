import {
  asPartOfTask,
  type ClassPolicy,
  GENERATION,
  Ledger,
  type Place,
  toolKind,
  type Worker,
} from "../../../core/index.ts";
import { Conversation } from "./conversation.ts";
import type { RecordedStep, Recording } from "./recording.ts";

/** Admission looks at every ancestor, so a worker nested deeper than this is replayed as a part of its parent. */
const MAX_DEPTH = 16;

interface Origin {
  taskClass: string;
  parent?: Agent;
  name?: string;
}

/** The run or one of its workers, in a replay. */
export class Agent {
  readonly ledger: Ledger;
  readonly taskClass: string;
  readonly depth: number;
  /** The kind that the policy gives its steps, if it names this agent. */
  readonly #kind: string | undefined;
  /** It was started by a step that the replay left out. */
  readonly #absent: boolean;
  readonly #conversations = new Map<number, Conversation>();
  /** That of its latest step. */
  #latest: Conversation | undefined;

  constructor(ledger: Ledger, { taskClass, parent, name = "" }: Origin) {
    this.ledger = ledger;
    this.taskClass = taskClass;
    this.depth = parent ? parent.depth + 1 : 0;
    this.#kind = ledger.policy.agentKinds.get(name) ?? (parent ? parent.#kind : undefined);
    this.#absent = parent !== undefined && (parent.#absent || parent.#latest?.isOver === true);
  }

  placeOf({ type, name, kind }: RecordedStep): Place {
    const around = kind === GENERATION || kind === "tool" ? this.#kind : kind;
    return { kind: type === "tool" ? toolKind(this.ledger, name, around) : (around ?? GENERATION) };
  }

  conversationOf({ conversation }: RecordedStep): Conversation {
    const found = this.#conversations.get(conversation) ?? new Conversation();
    this.#conversations.set(conversation, found);
    return found;
  }

  /** Whether it would get to a recorded step. */
  reaches(step: RecordedStep, place: Place): boolean {
    if (this.#absent) return false;
    if (step.conversation < 0) return !this.#latest?.isOver;
    this.#latest = this.conversationOf(step);
    return this.#latest.reaches(step, place);
  }

  /** Whether one of its tool loops would have ended while its recording went on. */
  get endedEarly(): boolean {
    return [...this.#conversations.values()].some((each) => each.endedEarly);
  }
}

/** A run and its workers. A worker gets its ledger at its first step. */
export class Agents {
  readonly lead: Agent;
  readonly #recording: Recording;
  readonly #agents = new Map<number, Agent>();

  constructor(policy: ClassPolicy, recording: Recording) {
    this.lead = new Agent(new Ledger({ policy, now: 0 }), { taskClass: recording.run.taskClass });
    this.#recording = recording;
  }

  agent(index: number, now: number): Agent {
    if (index < 0) return this.lead;
    const { workers } = this.#recording.run;
    const unseen: number[] = [];
    let at = index;
    for (; workers[at] && !this.#agents.has(at); at = (workers[at] as Worker).parent) unseen.push(at);
    let agent = this.#agents.get(at) ?? this.lead;
    for (const each of unseen.reverse()) {
      if (agent.depth < MAX_DEPTH) agent = this.#childOf(agent, workers[each] as Worker, now);
      this.#agents.set(each, agent);
    }
    return agent;
  }

  #childOf(parent: Agent, { name }: Worker, now: number): Agent {
    const whole = this.#recording.policy;
    // A worker is recorded by one name, which is its task class only if the policy has such a class.
    const taskClass = whole.names(name) ? name : parent.taskClass;
    const policy =
      taskClass === parent.taskClass ? asPartOfTask(parent.ledger.policy) : whole.forClass(taskClass);
    return new Agent(new Ledger({ policy, now, parent: parent.ledger }), { taskClass, parent, name });
  }

  /** Closes every ledger, the workers' before their parents'. What changed a worker counts as a change to the run. */
  close(now: number): void {
    const { outcome } = this.lead.ledger;
    for (const { ledger } of [...new Set(this.#agents.values())].reverse()) {
      ledger.close(now);
      for (const reason of ledger.outcome.reasons) {
        outcome.note(reason === "exhausted" ? "child_exhausted" : reason, now);
      }
    }
    this.lead.ledger.close(now);
  }
}
