import type { ModelRequest, Reply } from "../formats/index.ts";
import type { Run } from "../runs/run.ts";
import { guarded } from "../warn.ts";

// Apart from their callers, whose whole scope a closure would keep alive.
const fixed = (text: string | undefined) => () => text || undefined;
const whenAsked = (reply: Reply) => () => reply.text() || undefined;

/**
 * Makes a reply's text the run's partial answer. A reply that only calls tools leaves that as it was.
 * A stream is some fifty times the size of its text, too much to keep for thousands of idle conversations.
 */
export function keepText(run: Run, { stream }: ModelRequest, reply: Reply): void {
  if (run.partialIsSet) return;
  const callsTools = reply.toolCalls.length > 0;
  if (stream && !callsTools && run.boundary !== "conversation") {
    run.partial = whenAsked(reply);
    return;
  }
  const text = guarded("reading a reply", reply.text);
  if (text || !callsTools) run.partial = fixed(text);
}
