import { setImmediate as nextTurn } from "node:timers/promises";

/** An agent that has sent nothing for this many turns of the event loop is waiting for a reply. */
const QUIET_TURNS = 10;

/**
 * A `fetch` whose replies take as long as a model's would, on a simulated clock that `wait` moves. Parallel calls
 * then end in the same order on any machine.
 */
export function slowReplies(send, wait) {
  const due = [];
  let now = 0;
  let sending = 0;
  let delivering = false;

  async function deliver() {
    delivering = true;
    while (due.length > 0) {
      for (let quiet = 0; quiet < QUIET_TURNS; quiet = sending > 0 ? 0 : quiet + 1) await nextTurn();
      const { at, arrive } = due.sort((a, b) => a.at - b.at).shift();
      wait(Math.max(0, at - now));
      now = Math.max(now, at);
      arrive();
    }
    delivering = false;
  }

  return async (url, init) => {
    sending++;
    const response = await send(url, init);
    const reply = await response.json();
    sending--;
    const { usage } = reply;
    if (!usage) return Response.json(reply, { status: response.status });
    const at = now + 500 + init.body.length / 100 + 15 * (usage.output_tokens ?? usage.completion_tokens);
    await new Promise((arrive) => {
      due.push({ at, arrive });
      if (!delivering) void deliver();
    });
    return Response.json(reply);
  };
}
