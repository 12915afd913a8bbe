import { connect } from "node:net";
import { refusal } from "../../../core/index.ts";
import { BudgetExceededError } from "../../run/budget-error.ts";
import type { RunLabels } from "../../run/identity.ts";
import type { Run } from "../../run/run.ts";
import type { Scope } from "../../run/scope.ts";
import type { CallMessage, FetchedMessage, SentRefusal, SharedScope, ToolMessage } from "./messages.ts";
import { LOOPBACK, type Routes, upstreamOf } from "./routes.ts";
import { type Channel, Tunnel } from "./tunnel.ts";

/** What `RUNLEDGER_EXEC` holds, as JSON. */
export interface ExecLink extends Routes {
  labels: RunLabels;
  /** For an `exec` inside another: the outer one, whose gate the inner one's provider addresses lead to. */
  outer?: ExecLink | undefined;
}

/** The `runledger exec` that started this process. */
export class ExecParent {
  readonly link: ExecLink;
  readonly #roundNumbers = new WeakMap<object, number>();
  #rounds = 0;
  #tunnel: Tunnel | undefined;

  constructor(link: ExecLink) {
    this.link = link;
  }

  /** The provider's own address, for one that leads to it through the gate of `exec`. */
  directUrl(url: string): string {
    let direct = url;
    for (let link: ExecLink | undefined = this.link; link; link = link.outer)
      direct = upstreamOf(direct, link) ?? direct;
    return direct;
  }

  /** Whether a request with this path is on its way to the gate of `exec`. */
  serves(path: string): boolean {
    return path.startsWith(`/${this.link.token}/`);
  }

  /** Asks it to admit a step. */
  ask(
    scope: Scope,
    first: Omit<CallMessage, "scope"> | Omit<ToolMessage, "scope"> | Omit<FetchedMessage, "scope">,
  ): Channel {
    if (!this.#tunnel?.isOpen) {
      const { port, token } = this.link;
      const socket = connect(port, LOOPBACK);
      socket.write(`CONNECT ${token}:${port} HTTP/1.1\r\n\r\n`);
      this.#tunnel = new Tunnel(socket);
    }
    return this.#tunnel.open({ ...first, scope: this.#shared(scope) });
  }

  #shared({ kind, round, branch, optional, hooked, retry }: Scope): SharedScope {
    if (round && !this.#roundNumbers.has(round)) this.#roundNumbers.set(round, ++this.#rounds);
    return { kind, round: round && this.#roundNumbers.get(round), branch, optional, hooked, retry };
  }
}

const GONE = "the runledger exec that started this process has ended, or is of another version";

/** The error for a step that `exec` has refused, or has left with no reason. It counts for the run here too. */
export function refusedByExec(run: Run, sent: SentRefusal | undefined): BudgetExceededError {
  if (!sent) return run.refuse(refusal("ends", "exec", GONE), "a step");
  const { message, severity, facts } = sent;
  const refused = { ...refusal(severity, facts.exceeded, message), resetsAt: facts.resetsAt };
  run.ledger.outcome.refused(refused, run.now());
  if (severity === "ends") run.stop(refused);
  return new BudgetExceededError(message, { ...facts, partial: run.partial.value });
}
