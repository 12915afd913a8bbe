import { allInput, allOutput, endOf, type Step } from "../../../core/index.ts";

/** Times are rounded, so a step may seem to start this long before the one that it follows has ended. */
const SLACK_MS = 1;

/** A worker's older conversations are not looked at again past this many. */
const MAX_OPEN = 64;

/** A step's place among the conversations of its run. */
export interface Turn extends Step {
  /** Which conversation a model call, or the reply that asked for a tool call, is in. -1 if none. */
  conversation: number;
  /** The tool calls that a model call's reply asked for. */
  toolCalls: number;
}

interface Latest {
  turn: Turn;
  /** Of its latest call that had usage. */
  input: number;
  /** When it and its tool calls had ended. */
  doneAt: number;
}

/** Spans hold no text, so which call continues which is told from their sizes and times. Gives each one's calls. */
export function findConversations<T extends Turn>(steps: readonly T[]): T[][] {
  const conversations: T[][] = [];
  const byWorker = new Map<number, Latest[]>();
  for (const step of steps) {
    const open = byWorker.get(step.worker) ?? [];
    byWorker.set(step.worker, open);
    if (step.type === "tool") joinAsker(open, step);
    if (step.type !== "model") continue;
    const before = turnBefore(open, step);
    if (before) open.splice(open.indexOf(before), 1);
    step.conversation = before?.turn.conversation ?? conversations.push([]) - 1;
    conversations[step.conversation]?.push(step);
    const input = allInput(step.tokens) || (before?.input ?? 0);
    if (open.push({ turn: step, input, doneAt: endOf(step) }) > MAX_OPEN) open.shift();
  }
  return conversations;
}

/** A tool call comes from the latest reply before it, or else from one that is still being streamed. */
function joinAsker(open: readonly Latest[], tool: Turn): void {
  const ended = (slackMs: number) =>
    highest(
      open.filter(({ turn }) => endOf(turn) <= tool.startMs + slackMs),
      ({ turn }) => endOf(turn),
    );
  const asker = open.length === 1 ? open[0] : (ended(0) ?? ended(SLACK_MS) ?? open.at(-1));
  if (!asker) return;
  tool.conversation = asker.turn.conversation;
  asker.turn.toolCalls++;
  asker.doneAt = Math.max(asker.doneAt, endOf(tool));
}

/**
 * The turn that a call continues. Best is a tool loop that is due to go on and whose prompt fits in the call's. Next is
 * any loop that is due, whose history was then trimmed. Last is a finished turn whose prompt and reply fit.
 */
function turnBefore(open: readonly Latest[], call: Turn): Latest | undefined {
  const input = allInput(call.tokens);
  const done = open.filter(({ doneAt }) => doneAt <= call.startMs + SLACK_MS);
  const due = done.filter(({ turn }) => turn.toolCalls > 0 || turn.outcome !== "ok");
  const grown = done.filter(
    ({ turn, input: was }) =>
      turn.gist?.sign === "summary" || (allOutput(turn.tokens) > 0 && was + turn.tokens.output <= input),
  );
  const longest = (some: Latest[]) => highest(some, (each) => each.input);
  return (
    longest(due.filter((each) => each.input <= input)) ??
    highest(due, ({ doneAt }) => doneAt) ??
    longest(grown)
  );
}

const highest = (some: readonly Latest[], by: (each: Latest) => number): Latest | undefined =>
  some.reduce<Latest | undefined>((best, each) => (best && by(best) > by(each) ? best : each), undefined);
