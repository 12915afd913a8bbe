import { describe, expect, test } from "vitest";
import { definePolicy } from "../../packages/core/index.ts";
import { Replayer } from "../../packages/processor/tune/index.ts";
import { processor } from "../support/assembly.ts";
import { agent as agentSpan, chat, span, tool } from "../support/trace.ts";
import { call, HEALTHY, LOOPS, times } from "./tool-cases.ts";
import { asText, kindsOf, processed, toolAgent } from "./watched-agent.ts";

/** The same calls, as another instrumentation records them. */
function foreignSpans(calls) {
  let now = 0;
  const next = (ms) => {
    now += ms + 1;
    return [now - ms, now];
  };
  const steps = calls.flatMap(({ name, args, result, ms, failed }, n) => [
    span(`a/m${n}`, next(6000), chat(100, 10)),
    span(`a/t${n}`, next(ms), tool(name, JSON.stringify(args), asText(result)), { failed }),
  ]);
  return [span("a", [0, now], agentSpan("coder")), ...steps];
}

describe("loops: stop", () => {
  test.each(LOOPS)("stops %s", async (_, kind, by, calls) => {
    const agent = await toolAgent({ loops: "stop" }, calls);
    const { status, exceeded } = await agent.run(agent.work);
    expect([status, exceeded]).toEqual(["exhausted", `loops.${kind}`]);
    expect(agent.provider.requests.length).toBeLessThanOrEqual(by);
    expect(processed(agent.spans).pathologies).toMatchObject([
      { kind, cost: expect.toSatisfy((cost) => cost > 0) },
    ]);
    expect(kindsOf(processed(foreignSpans(calls)))).toContain(kind);
  });

  test.each(HEALTHY)("leaves alone %s", async (_, calls) => {
    const agent = await toolAgent({ loops: "stop" }, calls);
    expect(await agent.run(agent.work)).toMatchObject({ status: "ok", value: "Finished." });
    expect(kindsOf(processed(agent.spans))).toEqual([]);
    expect(kindsOf(processed(foreignSpans(calls)))).toEqual([]);
  });
});

const noisy = times(20, (n) => call("status", { host: "hunter2" }, `swordfish is idle (pid ${n})`));

describe("loops: answer", () => {
  test("ends a loop with an answer", async () => {
    const agent = await toolAgent({ loops: "answer" }, noisy);
    const result = await agent.run(agent.work);
    expect(result).toMatchObject({
      status: "degraded",
      value: "Finished.",
      reasons: ["loop", "final_answer"],
    });
    expect(agent.provider.requests.map(({ toolsOff }) => toolsOff)).toEqual([...times(8, () => false), true]);
  });

  test("ends a child run's loop with an answer, even with the ladder's own final answer off", async () => {
    const agent = await toolAgent({ loops: "answer", ladder: { finalAnswer: false } }, noisy);
    const { status, value } = await agent.run(() => agent.run(agent.work));
    expect([status, value.status]).toEqual(["degraded", "degraded"]);
    expect(agent.provider.requests).toHaveLength(9);
  });

  test("leaves a healthy run alone", async () => {
    const agent = await toolAgent({ loops: "answer" }, HEALTHY[0][1]);
    expect(await agent.run(agent.work)).toMatchObject({ status: "ok", value: "Finished." });
  });
});

test.each([{}, { mode: "shadow", loops: "answer" }, { mode: "shadow", loops: "stop" }])(
  "under %j a loop is only reported, and none of its text is in a span",
  async (defaults) => {
    const agent = await toolAgent(defaults, noisy);
    expect((await agent.run(agent.work)).value).toBe("Finished.");
    expect(agent.provider.requests.filter(({ toolsOff }) => toolsOff)).toEqual([]);
    expect(agent.spans.at(-1).attributes["runledger.run.pathologies"]).toEqual(["repeated_call"]);
    expect(JSON.stringify(agent.spans)).not.toMatch(/hunter2|swordfish/);
  },
);

test("a stored run keeps what replay needs to see its loop", () => {
  const { send, stored } = processor();
  send(foreignSpans(noisy));
  const [run] = stored();
  expect(kindsOf(run)).toEqual(["repeated_call"]);
  const replayed = (loops) => {
    const replayer = new Replayer(definePolicy({ defaults: { loops } }));
    replayer.add(run);
    return replayer.touched[0];
  };
  expect(replayed("flag")).toBeUndefined();
  expect(replayed("stop")).toMatchObject({ verdict: "cut", exceeded: "loops.repeated_call", stepsSent: 16 });
  expect(replayed("answer")).toMatchObject({ verdict: "cut", status: "degraded", stepsSent: 17 });
});
