import { seededRandom } from "../../bench/measure.mjs";

export const system = (content) => ({ role: "system", content });
export const user = (content) => ({ role: "user", content });
export const model = (content) => ({ role: "assistant", content });
export const calls = (id, args = {}, name = "task") => ({
  role: "assistant",
  content: null,
  tool_calls: [{ id, type: "function", function: { name, arguments: JSON.stringify(args) } }],
});
export const result = (id, content = "done") => ({ role: "tool", tool_call_id: id, content });

const WORDS =
  `the a of and to in that is for it with as on be at by this from or have report budget file test change
  order customer river winter engine market letter garden window number reason answer morning history system`.split(
    /\s+/,
  );

/** Gives a function that writes a new text of any length each time. */
export function writer(seed) {
  const random = seededRandom(seed);
  return (length) => {
    let text = "";
    while (text.length < length) text += `${WORDS[Math.floor(random() * WORDS.length)]} `;
    return `${text.slice(0, length - 1).replace(/ $/, "s")}x`;
  };
}

/** A chat completion. Its input count is the call's `number`, by which the call can be found in a trajectory. */
export const completion = (message, number, id = `chatcmpl-${number}`) =>
  Response.json({
    id,
    model: "gpt-4o",
    choices: [{ index: 0, message, finish_reason: "stop" }],
    usage: { prompt_tokens: number, completion_tokens: 1 },
  });

/** Collects every run that a runtime starts from now on. */
export function runsOf(runtime) {
  const runs = [];
  const startRun = runtime.startRun.bind(runtime);
  runtime.startRun = (init) => {
    runs.push(startRun(init));
    return runs.at(-1);
  };
  return runs;
}

/** A clock that moves only when it is told to. */
export function manualClock() {
  let now = Date.UTC(2027, 0, 1);
  const timers = new Set();
  return {
    now: () => now,
    at(time, callback) {
      const timer = { time, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    pass(ms) {
      now += ms;
      for (const timer of timers) if (timer.time <= now && timers.delete(timer)) timer.callback();
    },
  };
}
