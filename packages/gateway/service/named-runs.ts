import type { IncomingMessage } from "node:http";
import { type Context, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import type { Conversation, Leases, Run } from "../../instrumentation/internal.ts";
import type { RequestRun } from "../http/request-run.ts";
import { type Caller, callerOf, type RunName } from "./caller.ts";

/** The open runs that callers have named. Like a conversation, each ends when it has been idle. */
export class NamedRuns {
  readonly #leases: Leases;
  readonly #open = new Map<string, Conversation>();

  constructor(leases: Leases) {
    this.#leases = leases;
  }

  /** Finds or opens a request's run. For a model call that names none, the gate will look for its conversation. */
  find(request: IncomingMessage, path: string, model: string | undefined): RequestRun {
    const { runtime } = this.#leases;
    const { run: name, labels, kind, span } = callerOf(request, runtime, { route: path, model });
    const context = span ? trace.setSpanContext(ROOT_CONTEXT, span) : ROOT_CONTEXT;
    if (!name && model !== undefined)
      return { context: runtime.withScope({ kind }, context), run: undefined, labels, end() {} };

    const conversation = name
      ? this.#named(name, labels, context)
      : runtime.conversations.start({ boundary: "call", context, ...labels });
    const run = conversation.run as Run;
    conversation.callStarted();
    return {
      context: runtime.withScope({ run, kind }, context),
      run,
      end: (failed) => conversation.callEnded(failed),
    };
  }

  /** Ends the run with this id, of the request's tenant, once its calls in flight have settled. */
  async end(request: IncomingMessage, id: string): Promise<Run | undefined> {
    const { run: named, labels } = callerOf(request, this.#leases.runtime, {});
    const conversation = this.#open.get(keyOf(labels.tenant, named?.by === "lease" ? named.id : id));
    const run = conversation?.run;
    if (!run) return undefined;
    await new Promise<void>((resolve) => run.inFlight.whenNone(resolve));
    conversation.end();
    await run.settling;
    return run;
  }

  /** A run keeps the class and user of its first call. */
  #named(name: RunName, labels: Caller["labels"], context: Context): Conversation {
    const key = keyOf(labels.tenant, name.id);
    const open = this.#open.get(key);
    if (open) return open;
    const budget =
      name.by === "lease"
        ? { remoteParent: this.#leases.receive(name.text) }
        : { id: name.id, budgetId: key };
    // Only a coding agent's session waits for a person between its calls.
    const boundary = name.by === "session" ? "conversation" : "gate";
    const conversation = this.#leases.runtime.conversations.start({
      boundary,
      context,
      ...labels,
      ...budget,
    });
    this.#open.set(key, conversation);
    conversation.onEnd = () => this.#open.delete(key);
    return conversation;
  }
}

const keyOf = (tenant: string | undefined, id: string): string => JSON.stringify([tenant ?? "", id]);
