import { describe, expect, test } from "vitest";
import { toUsd } from "../../packages/core/index.ts";
import { processor } from "../support/assembly.ts";
import { agent as agentSpan, chat, span, tool } from "../support/trace.ts";
import { times } from "./tool-cases.ts";
import { kindsOf, processed, watchedAgent } from "./watched-agent.ts";

const manual = (name) => times(2000, (n) => `${name} rule ${n}.`).join(" ");
const cached = { cache_control: { type: "ephemeral" } };
const toolNamed = (name) => ({ name, input_schema: { type: "object" } });

/** Five turns of a cached conversation with Claude. `change` is made before the fourth. */
async function converse(change) {
  const agent = await watchedAgent({ loops: "stop" }, ({ index }) => `Reply ${index}.`);
  const request = {
    model: "claude-sonnet-4-5",
    max_tokens: 1000,
    system: manual("House"),
    tools: [toolNamed("read"), toolNamed("write")],
    messages: [{ role: "user", content: manual("Task") }],
  };
  const { status } = await agent.run(async () => {
    for (let turn = 0; turn < 5; turn++) {
      if (turn === 3) change(request, agent);
      const last = {
        role: "user",
        content: [{ type: "text", text: request.messages.at(-1).content, ...cached }],
      };
      const { content } = await agent.anthropic.messages.create({
        ...request,
        messages: request.messages.with(-1, last),
      });
      request.messages.push({ role: "assistant", content }, { role: "user", content: `Question ${turn}?` });
    }
  });
  return { status, spans: agent.spans, usd: agent.billed() };
}

describe("in the agent", () => {
  test.each([
    ["the tools changed", (request) => request.tools.reverse()],
    ["the system prompt changed", (request) => (request.system += " It is noon.")],
    ["an early message changed", (request) => (request.messages[0].content += " Hurry.")],
    [
      "a pause outlasted the cache",
      (_, agent) => {
        agent.wait(6 * 60_000);
        agent.forgetCache();
      },
    ],
  ])("names the step, the loss on the bill, and that %s", async (cause, change) => {
    const [steady, { status, spans, usd }] = [await converse(() => {}), await converse(change)];
    const [finding, ...others] = processed(spans).pathologies;
    expect([status, others]).toEqual(["ok", []]);
    expect(finding).toMatchObject({
      kind: "cache_miss",
      steps: [3],
      message: expect.stringContaining(`at step 4, because ${cause}`),
    });
    expect(toUsd(finding.cost)).toBeCloseTo(usd - steady.usd, 3);
    expect(spans.at(-1).attributes["runledger.run.pathologies"]).toEqual(["cache_miss"]);
  });

  test("names another model, and keeps the finding in the store", async () => {
    const { spans } = await converse((request) => (request.model = "claude-haiku-4-5"));
    const { send, stored } = processor();
    send(spans);
    expect(stored()[0].pathologies).toMatchObject([
      { steps: [3], message: expect.stringContaining("another model") },
    ]);
  });

  test("finds a clock in the system prompt where the cache is automatic", async () => {
    const agent = await watchedAgent({}, ({ index }) => `Reply ${index}.`);
    await agent.run(async () => {
      const messages = [{ role: "user", content: manual("Task") }];
      for (let turn = 0; turn < 4; turn++) {
        const system = { role: "system", content: `It is 12:0${turn}.` };
        const reply = await agent.openai.chat.completions.create({
          model: "gpt-4.1",
          messages: [system, ...messages],
        });
        messages.push(
          { role: "assistant", content: reply.choices[0].message.content },
          { role: "user", content: "More." },
        );
      }
    });
    expect(processed(agent.spans).pathologies).toMatchObject([
      { steps: [1, 2, 3], message: expect.stringContaining("system prompt") },
    ]);
  });

  test.each([
    ["a steady conversation", () => {}],
    ["a pause that the cache outlasts", (_, agent) => agent.wait(4 * 60_000)],
    ["a new task", (request) => (request.messages = [{ role: "user", content: manual("Other") }])],
    [
      "a history that is compacted",
      (request) => (request.messages = [{ role: "user", content: "In short: rules." }]),
    ],
  ])("finds none in %s", async (_, change) => {
    expect(kindsOf(processed((await converse(change)).spans))).toEqual([]);
  });
});

describe("in another instrumentation's spans", () => {
  /** Calls of [input, of which cached, start in minutes], with a tool call after each. */
  const found = (calls) =>
    processed([
      span("a", [0, 1e7], agentSpan("coder")),
      ...calls.flatMap(([input, read, minute], n) => [
        span(
          `a/m${n}`,
          [minute * 6e4, minute * 6e4 + 1],
          chat(input, 10, { "gen_ai.usage.cache_read.input_tokens": read }),
        ),
        span(`a/t${n}`, [minute * 6e4 + 2, minute * 6e4 + 3], tool("read", `${n}`, `${n}`)),
      ]),
    ]).pathologies;
  const warm = [
    [20_000, 0, 0],
    [21_000, 20_000, 1],
  ];

  test("the counts show the step and the loss, and the clock a pause", () => {
    // gpt-4o reads its cache at $1.25 a million tokens less.
    expect(found([...warm, [22_000, 0, 2]])).toMatchObject([
      { kind: "cache_miss", steps: [4], cost: 21_000 * 1250 },
    ]);
    expect(found([...warm, [22_000, 0, 2]])[0].message).not.toContain("because");
    expect(found([...warm, [22_000, 0, 30]])[0].message).toContain("a pause outlasted the cache");
  });

  test("a small call on the side, and counts that show no cache at all, are no miss", () => {
    expect(found([...warm, [3000, 0, 2], [22_000, 21_000, 3]])).toEqual([]);
    expect(
      found([
        [20_000, 0, 0],
        [21_000, 0, 30],
      ]),
    ).toEqual([]);
  });
});
