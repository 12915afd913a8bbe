import { asksForSummary, type Gist, gistOfReply } from "../../core/index.ts";
import type { ModelRequest, Reply } from "../formats/index.ts";
import type { Fingerprints } from "../run/fingerprint.ts";

interface Asked {
  request: ModelRequest;
  /** It adds to a turn that was really taken, and not to an example of one. */
  continues: boolean;
  /** False when the reply's tool call is structured output. */
  toolsAreSteps: boolean;
}

/** What the loop detectors need of a model call. One that asks for tools is judged by those. */
export function gistOfTurn(fingerprints: Fingerprints, asked: Asked, reply: Reply): Gist | undefined {
  const { request, continues, toolsAreSteps } = asked;
  // A whole reply that came to its own end has not run away.
  if (reply.repeats && (request.stream || reply.cut)) return { args: "", result: "", sign: "repetition" };
  const { transcript } = request;
  if (!transcript || reply.error || !reply.finished || (toolsAreSteps && reply.toolCalls.length > 0))
    return undefined;
  const summary = asksForSummary(transcript.lastText());
  const prompt = continues || summary ? transcript.lastTurnHash(transcript.length) : request.key;
  const said = reply.gist ?? gistOfReply(reply.text());
  return {
    args: fingerprints.of(prompt),
    result: fingerprints.of([said, ...reply.toolCalls.map(({ args }) => args)]),
    sign: summary ? "summary" : undefined,
  };
}
