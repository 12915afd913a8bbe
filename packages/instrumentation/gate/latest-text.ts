import type { ModelRequest, Reply } from "../formats/index.ts";
import type { Run } from "../runs/run.ts";
import { guarded } from "../warn.ts";

/**
 * Stands for a streamed answer in a conversation. Thousands may lie idle, a stream is some fifty times the
 * size of its text, and nothing can ask for the text before the next request, which repeats it.
 */
const IN_NEXT_REQUEST = () => undefined;

// Apart from their callers, whose whole scope a closure would keep alive.
const fixed = (text: string | undefined) => () => text || undefined;
const whenAsked = (reply: Reply) => () => reply.text() || undefined;

/** Makes a reply's text the run's partial answer. A reply that only calls tools leaves that as it was. */
export function keepText(run: Run, { stream, stored }: ModelRequest, reply: Reply): void {
  if (run.partialIsSet) return;
  const callsTools = reply.toolCalls.length > 0;
  if (stream && !callsTools && run.boundary !== "conversation") run.partial = whenAsked(reply);
  else if (stream && !callsTools && !stored && reply.usage) run.partial = IN_NEXT_REQUEST;
  else {
    const text = guarded("reading a reply", reply.text);
    if (text || !callsTools) run.partial = fixed(text);
  }
}

/** Takes from a request the text that `keepText` left to it. */
export function recoverText(run: Run, request: ModelRequest): void {
  if (run.partial === IN_NEXT_REQUEST) run.partial = fixed(request.lastAnswer());
}
