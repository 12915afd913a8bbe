import { Conversation } from "./conversation.ts";
import type { Opening } from "./describe-run.ts";
import { Recent } from "./recent.ts";
import type { Run } from "./run.ts";
import { WireTools } from "./wire-tools.ts";

/** Past this many that are answered, or as many that await tools, those quiet for longest end early. */
const MAX_QUIET = 10_000;

const quietestFirst = () =>
  new Recent<Conversation, true>(MAX_QUIET, (quietest) => {
    if (quietest.isQuiet) quietest.end();
  });

/** The open conversations. */
export class Conversations {
  readonly #openRun: (opening: Opening) => Run;
  readonly #open = new Set<Conversation>();
  readonly #answered = quietestFirst();
  readonly #awaitingTools = quietestFirst();

  constructor(openRun: (opening: Opening) => Run) {
    this.#openRun = openRun;
  }

  /** @param parent Makes it a worker of that one. */
  start(opening: Opening, parent?: Conversation): Conversation {
    const run = this.#openRun({ ...opening, parent: parent?.run });
    const conversation = new Conversation(run, parent, this.#changed);
    this.#open.add(conversation);
    return conversation;
  }

  end(which: "all" | "answered"): void {
    for (const each of this.#open) if (which === "all" || each.isDone) each.end();
  }

  /**
   * The run of the hand-written loop that is due to call this tool: the one that was asked for these
   * arguments, else the latest that was asked for the tool at all.
   */
  expecting(tool: string, args: unknown): Run | undefined {
    const asked = [...this.#awaitingTools.keys()].flatMap(({ run }) =>
      run?.feature(WireTools).expects(tool) ? run : [],
    );
    const askedSo = (run: Run) => run.feature(WireTools).expects(tool, run.fingerprints.of(args));
    return asked.findLast(askedSo) ?? asked.at(-1);
  }

  readonly #changed = (conversation: Conversation): void => {
    this.#answered.delete(conversation);
    this.#awaitingTools.delete(conversation);
    if (!conversation.run) this.#open.delete(conversation);
    else (conversation.awaitsTools ? this.#awaitingTools : this.#answered).set(conversation, true);
  };
}
