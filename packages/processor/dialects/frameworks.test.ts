import { describe, expect, test } from "vitest";
import { runsOf, stepOf } from "../../../test/support/foreign-spans.ts";
import { agent, chat, span } from "../../../test/support/trace.ts";

const named = (name, path, times, attributes, more) => span(path, times, attributes, { name, ...more });

describe("Claude Code", () => {
  const request = (more) => ({
    ...{ model: "claude-sonnet-4-5", input_tokens: 12_000, output_tokens: 100 },
    ...{ cache_read_tokens: 10_000, cache_creation_tokens: 1000, success: true, attempt: 1, ...more },
  });
  const llm = { name: "claude_code.llm_request" };

  test("an interaction is a run with its calls, its tools and their failures", () => {
    const runs = runsOf([
      named("claude_code.interaction", "turn", [0, 99]),
      span("turn/ask", [1, 9], request(), llm),
      named("claude_code.tool", "turn/read", [10, 19], { tool_name: "Read" }),
      named("claude_code.tool.blocked_on_user", "read/wait", [10, 11], { tool_name: "Read" }),
      named("claude_code.tool.execution", "read/exec", [11, 19], { tool_name: "Read", success: false }),
      named("claude_code.tool", "turn/task", [20, 39], { tool_name: "Agent" }),
      named("claude_code.tool.execution", "task/exec2", [21, 39], { success: true }),
      span("exec2/sub", [22, 30], request({ attempt: 2 }), llm),
    ]);
    expect(runs).toMatchObject([
      { cost: 2 * 44_250_000, estimatedCost: 0, modelCalls: 2, toolCalls: 2, retries: 1 },
    ]);
    expect(runs[0].steps.filter(({ type }) => type === "tool")).toMatchObject([
      { name: "Read", outcome: "error" },
      { name: "Agent", outcome: "ok" },
    ]);
  });

  test.each([
    [
      {
        ...chat(23_000, 100),
        "gen_ai.request.model": "claude-sonnet-4-5",
        "gen_ai.usage.cache_read.input_tokens": 10_000,
      },
      0.04425,
    ],
    [{ cache_ttl: "1h" }, 0.0465],
    [{ model: "house", cost_usd: 0.5 }, 0.5],
  ])("a request with %j costs $%d", (more, usd) => {
    expect(stepOf(request(more), llm)).toMatchObject({ usd, basis: "measured" });
  });

  test("its short names mean nothing on anybody else's span", () => {
    expect(runsOf([span("other", [0, 1], request({ tool_name: "Read", call_id: "1" }))])).toEqual([]);
  });
});

describe("Codex", () => {
  const reply = {
    ...{ "gen_ai.usage.input_tokens": 9744, "gen_ai.usage.cache_read.input_tokens": 9600 },
    ...{ "gen_ai.usage.output_tokens": 100, "codex.usage.reasoning_output_tokens": 30 },
  };
  const totals = { input_tokens: 9744, cached_input_tokens: 9600, output_tokens: 100, total_tokens: 9844 };
  const turn = named("session_task.turn", "start/turn", [1, 99], {
    model: "gpt-5",
    ...Object.fromEntries(
      Object.entries(totals).map(([name, count]) => [`codex.turn.token_usage.${name}`, count]),
    ),
  });
  const start = named("turn/start", "start", [0, 5], {}, { kind: 2 });
  const tool = { tool_name: "exec_command", call_id: "call_1" };

  test("a reply is priced by the model of its turn, and a tool is counted once", () => {
    const runs = runsOf([
      start,
      turn,
      named("receiving_stream", "turn/stream", [2, 50]),
      named("handle_responses", "stream/item", [3, 4], { tool_name: "exec_command" }),
      named("exec_command", "item/exec", [4, 40], { ...tool, aborted: false }),
      named("guardian_scoring_observation", "exec/guard", [5, 6], tool),
      named("handle_responses", "stream/done", [7, 8], reply),
    ]);
    expect(runs).toMatchObject([
      { taskClass: "codex", cost: 2_380_000, estimatedCost: 0, modelCalls: 1, toolCalls: 1 },
    ]);
    expect(runs[0].steps[1]).toMatchObject({ name: "gpt-5", provider: "openai", tokens: { reasoning: 30 } });
  });

  test("a turn whose inner spans were filtered out has its own totals", () => {
    expect(runsOf([start, turn])).toMatchObject([{ cost: 2_380_000, estimatedCost: 0 }]);
  });

  test("for anybody else, the model above a call is a guess, and never replaces the call's own", () => {
    const above = span("a", [0, 9], agent("a", { "gen_ai.request.model": "gpt-5" }));
    expect(runsOf([above, span("a/call", [1, 2], reply)])).toMatchObject([{ estimatedCost: 2_380_000 }]);
    expect(runsOf([above, span("a/call", [1, 2], chat(1000))])).toMatchObject([
      { cost: 2_500_000, estimatedCost: 0 },
    ]);
  });
});

describe("Langfuse", () => {
  const observation = (type, more = {}) =>
    Object.fromEntries(
      Object.entries({ type, ...more }).map(([name, value]) => [`langfuse.observation.${name}`, value]),
    );
  const generation = (model, usage, more) =>
    observation("generation", { "model.name": model, usage_details: JSON.stringify(usage), ...more });
  const parts = { input_cached_tokens: 5888, output_reasoning_tokens: 30 };

  test.each([
    ["its own buckets", { input: 113, output: 70, total: 6101, ...parts }],
    ["buckets with no total", { input: 113, output: 70, ...parts }],
    ["buckets that the sender left inside", { input: 6001, output: 100, total: 6101, ...parts }],
    [
      "LangChain's names",
      { input: 113, output: 70, total: 6101, input_cache_read: 5888, output_reasoning: 30 },
    ],
    [
      "OpenAI's object",
      {
        ...{ prompt_tokens: 6001, completion_tokens: 100, total_tokens: 6101 },
        ...{
          prompt_tokens_details: { cached_tokens: 5888 },
          completion_tokens_details: { reasoning_tokens: 30 },
        },
      },
    ],
  ])("usage is read from %s", (_form, usage) => {
    expect(stepOf(generation("gpt-5", usage))).toMatchObject({
      usd: 0.00187725,
      basis: "measured",
      tokens: { input: 113, cacheRead: 5888, output: 70, reasoning: 30 },
    });
  });

  test.each([
    [{ input: 12_000, output: 100, cache_read_input_tokens: 10_000 }, 0.0405],
    [{ input: 12_000, output: 100, total: 12_100, cache_read_input_tokens: 10_000 }, 0.0405],
    [
      { input: 1, output: 100, total: 6151, input_cache_creation: 0, input_ephemeral_1h_input_tokens: 6050 },
      0.037803,
    ],
  ])("Claude's %j costs $%d", (usage, usd) => {
    expect(stepOf(generation("claude-sonnet-4-5", usage))).toMatchObject({ usd, basis: "measured" });
  });

  test("its cost stands in for a missing price, and usage that cannot be read is unpriced", () => {
    const cost_details = JSON.stringify({ input: 0.25, output: 0.5 });
    expect(stepOf(generation("house", { input: 5, output: 5 }, { cost_details })).usd).toBe(0.75);
    for (const usage of [{ input: null, output: 5 }, {}, "text", [1]]) {
      expect(stepOf(generation("gpt-5", usage)).basis).toBe("unpriced");
    }
  });

  test("a trace is a run, named by its root observation", () => {
    const runs = runsOf([
      span("research", [0, 9], { ...observation("span"), "user.id": "ann" }),
      span("research/ask", [1, 2], generation("gpt-4o", { input: 1000, output: 0 })),
      span("research/search", [3, 4], observation("tool", { level: "ERROR" })),
      span("research/note", [5, 5], observation("event")),
    ]);
    expect(runs).toMatchObject([
      {
        taskClass: "research",
        user: "ann",
        cost: 2_500_000,
        steps: [{}, { name: "search", outcome: "error" }],
      },
    ]);
  });
});

describe("Mastra", () => {
  const type = (name, more) => ({ "mastra.span.type": name, ...more });
  const claude = (input, more) => chat(input, 100, { "gen_ai.request.model": "claude-sonnet-4-5", ...more });

  test("the loop around a call adds nothing, and a write for an hour has its price", () => {
    const cache = {
      "gen_ai.usage.cache_creation.input_tokens": 6050,
      "gen_ai.usage.cache_creation.1h_input_tokens": 6050,
    };
    const runs = runsOf([
      span(
        "run",
        [0, 9],
        type("agent_run", agent("Researcher", { "mastra.metadata.runledger.tenant": "acme" })),
      ),
      span("run/loop", [1, 8], type("model_generation", { "gen_ai.operation.name": "model_generation" })),
      span("loop/step", [1, 7], type("model_step", { "gen_ai.operation.name": "agent_step" })),
      span("step/call", [2, 3], type("model_inference", claude(6051, cache))),
    ]);
    expect(runs).toMatchObject([
      { taskClass: "Researcher", tenant: "acme", cost: 37_803_000, estimatedCost: 0, modelCalls: 1 },
    ]);
  });

  test("before 1.0 it hides Claude's cache writes, so the cost is an estimate", () => {
    const old = { scope: "@mastra/otel" };
    const runs = runsOf([
      span("run", [0, 9], type("agent_run", { "gen_ai.operation.name": "agent.run" }), old),
      span(
        "run/call",
        [1, 8],
        type("model_generation", claude(12_000, { "gen_ai.usage.cached_input_tokens": 10_000 })),
        old,
      ),
      span("call/search", [2, 3], type("tool_call", { "gen_ai.operation.name": "tool.execute" }), old),
    ]);
    expect(runs).toMatchObject([{ estimatedCost: 40_500_000, toolCalls: 1 }]);
    expect(stepOf(chat(1000), old).basis).toBe("measured");
  });
});

test("CrewAI under OpenInference shows no model call, so its cost is unknown; a tool server's is known", () => {
  const kind = (name, more) => ({ "openinference.span.kind": name, ...more });
  const search = kind("TOOL", { "tool.name": "search", "runledger.tool.price_usd": 0.01 });
  const crew = [
    span("crew", [0, 9], kind("CHAIN")),
    span("crew/writer", [1, 8], kind("AGENT")),
    span("writer/t", [2, 3], search),
  ];
  expect(runsOf(crew)).toMatchObject([{ costUnknown: true, toolCalls: 1 }]);
  const server = [span("post", [0, 9], {}, { kind: 2 }), span("post/t", [2, 3], search)];
  expect(runsOf(server)).toMatchObject([{ costUnknown: undefined, cost: 10_000_000 }]);
});
