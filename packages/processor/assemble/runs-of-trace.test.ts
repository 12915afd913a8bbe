import { describe, expect, test } from "vitest";
import { seeded, shuffled, toJson, toProtobuf } from "../../../test/support/spans.ts";
import { agent, chat, idOf, ourCall, ourRun, ours, span, T0, tool } from "../../../test/support/trace.ts";
import { definePolicy } from "../../core/index.ts";
import { readBatch } from "../read/index.ts";
import { detect } from "./detect.ts";
import { runsOfTrace } from "./runs-of-trace.ts";

/** Also checks that the spans give the same runs when shuffled and repeated. */
function runsOf(spans, settings = {}) {
  const policy = definePolicy(settings);
  const [runs, again] = [spans, shuffled([...spans, ...spans], seeded(1))].map((given) =>
    runsOfTrace(readBatch(toProtobuf(given), "protobuf").spans, policy).runs.map((assembled) => {
      detect(assembled, policy, undefined);
      return assembled.run;
    }),
  );
  expect(again).toEqual(runs);
  return runs;
}

const inputs = (spans) => runsOf(spans).map((run) => run.steps.map((step) => step.tokens.input));
const USD = 1e9;
const SERVER = { kind: 2 };
const OTHER = { scope: "other" };

describe("what makes a run", () => {
  test("each outermost agent is one, and the agents inside it are its workers", () => {
    const runs = runsOf([
      span("batch", [0, 100]),
      span("batch/a", [1, 50], agent("boss")),
      span("a/a1", [2, 3], chat(1)),
      span("a/b", [4, 40], agent("clerk")),
      span("b/c", [5, 30], agent("intern")),
      span("c/c1", [6, 7], chat(2)),
      span("batch/d", [60, 90], agent("boss")),
      span("d/d1", [61, 62], chat(4)),
    ]);
    expect(runs.map((run) => [run.spanId, run.taskClass, run.tokens.input])).toEqual([
      [idOf("a"), "boss", 3],
      [idOf("d"), "boss", 4],
    ]);
    expect(runs[0].workers).toEqual([
      { name: "clerk", parent: -1, startMs: 3, durationMs: 36 },
      { name: "intern", parent: 0, startMs: 4, durationMs: 25 },
    ]);
    expect(runs[0].steps.map((step) => step.worker)).toEqual([-1, 1]);
  });

  test("a request that takes steps of its own is one run with its agents", () => {
    const runs = runsOf([
      span("caller/http", [0, 99], { "http.route": "/ask", "http.request.method": "POST" }, SERVER),
      span("http/route", [1, 2], chat(1)),
      span("http/a", [3, 9], agent("expert")),
      span("a/a1", [4, 5], chat(2)),
    ]);
    expect(runs).toMatchObject([{ taskClass: "/ask", entryPoint: "POST /ask", status: "ok", modelCalls: 2 }]);
  });

  test.each([{}, { kind: 5 }])("each span that names a task class is one, with its agents: %j", (root) => {
    const job = (taskClass, tenant) => ({ "runledger.task_class": taskClass, "runledger.tenant": tenant });
    const runs = runsOf([
      span("batch", [0, 99], {}, root),
      span("batch/a", [1, 9], job("triage", "acme")),
      span("a/a1", [2, 3], chat(1)),
      span("batch/b", [10, 19], job("triage", "globex")),
      span("b/part", [11, 14], job("inner", "")),
      span("part/b1", [12, 13], chat(2)),
      span("b/bot", [15, 18], agent("bot")),
      span("bot/b2", [16, 17], chat(4)),
    ]);
    expect(runs.map((run) => [run.taskClass, run.tenant, run.tokens.input])).toEqual([
      ["triage", "acme", 1],
      ["triage", "globex", 6],
    ]);
  });

  test("a loop over labelled calls of the AI SDK is one run", () => {
    const outer = {
      "ai.operationId": "ai.generateText",
      "ai.telemetry.metadata.runledger.task_class": "loop",
    };
    const turn = (n) => [span(`main/g${n}`, [n, n + 1], outer), span(`g${n}/c${n}`, [n, n + 1], chat(n))];
    expect(inputs([span("main", [0, 9]), ...turn(1), ...turn(3)])).toEqual([[1, 3]]);
  });

  test("a graph whose nodes are agents is one run", () => {
    const kind = (name) => ({ "openinference.span.kind": name });
    const spans = [
      span("graph", [0, 99], kind("CHAIN")),
      span("graph/a", [1, 9], kind("AGENT")),
      span("a/x", [2, 3], chat(1)),
      span("graph/t", [10, 19], kind("TOOL")),
      span("graph/b", [20, 29], kind("AGENT")),
      span("b/y", [21, 22], chat(2)),
    ];
    expect(inputs(spans)).toEqual([[1, 0, 2]]);
  });

  test("an agent that a tool calls is a worker", () => {
    const spans = [
      span("main", [0, 9]),
      span("main/t", [1, 8], tool("ask")),
      span("t/a", [2, 7], agent("a")),
      span("a/x", [3, 4], chat(1)),
    ];
    expect(runsOf(spans)).toMatchObject([{ toolCalls: 1, modelCalls: 1, workers: [{ name: "a" }] }]);
  });

  test("a hand-written loop is one run, with a root span or with no parents at all", () => {
    const looped = [span("main", [0, 9]), span("main/a", [1, 2], chat(1)), span("main/b", [3, 4], chat(2))];
    expect(runsOf(looped)).toMatchObject([{ spanId: idOf("main"), taskClass: "agent", modelCalls: 2 }]);
    const bare = [span("a", [1, 2], chat(1)), span("b", [3, 4], chat(2))];
    expect(runsOf(bare)).toMatchObject([{ status: "ok", modelCalls: 2, durationMs: 3 }]);
  });

  test("steps whose parents are lost join the run that was going on", () => {
    const spans = [
      span("root", [0, 9000]),
      span("root/a", [0, 1000], agent("a")),
      span("root/b", [2000, 3000], agent("b")),
      span("lost/x", [10, 20], chat(1)),
      span("gone/y", [2010, 2020], chat(2)),
    ];
    expect(inputs(spans)).toEqual([[1], [2]]);
  });

  test("a supervisor that has not ended takes in the sub-agents that have", () => {
    const runs = runsOf([
      span("boss/x", [0, 5], chat(1)),
      span("boss/a", [6, 9], agent("a")),
      span("a/y", [7, 8], chat(2)),
    ]);
    expect(runs).toMatchObject([{ status: "incomplete", modelCalls: 2, workers: [{ name: "a" }] }]);
  });

  test("a supervisor that has not ended takes its class from its own steps, and never from a sub-agent", () => {
    const worker = [
      span("boss/a", [6, 9], agent("a", { "runledger.task_class": "reading", "runledger.tenant": "acme" })),
      span("a/y", [7, 8], chat(2)),
    ];
    const first = span("boss/x", [0, 5], chat(1), { resource: { "service.name": "planner" } });
    const later = span("boss/z", [10, 11], { ...chat(1), "runledger.task_class": "survey" });
    expect(runsOf([first, ...worker])).toMatchObject([{ taskClass: "planner", tenant: "acme" }]);
    expect(runsOf([first, ...worker, later])).toMatchObject([{ taskClass: "survey" }]);
    expect(runsOf(worker)).toMatchObject([{ taskClass: "reading" }]);
    const alike = { "runledger.task_class": "survey" };
    const workerAlike = [
      span("boss/a", [6, 9], agent("a", alike)),
      span("a/y", [7, 8], { ...chat(2), ...alike }),
    ];
    expect(runsOf([first, ...workerAlike, later])).toMatchObject([{ taskClass: "survey" }]);
  });

  test("a trace without agent work has none", () => {
    expect(
      runsOf([span("http", [0, 9], {}, SERVER), span("http/db", [1, 2]), span("http/a", [3, 4], agent("a"))]),
    ).toEqual([]);
  });

  test("a span may be its own ancestor, and a clock may run backwards", () => {
    expect(inputs([span("a/a", [0, 1], chat(1))])).toEqual([[1]]);
    const [run] = runsOf([
      span("b/a", [500, 100], agent("a")),
      span("a/b", [600, 700], agent("b")),
      span("b/c", [9, 2], chat(3)),
    ]);
    expect(run).toMatchObject({ modelCalls: 1, steps: [{ startMs: 0, durationMs: 0 }] });
  });

  test("spans that are each other's parent stand side by side under the root", () => {
    const root = span("root", [0, 9], agent("boss"));
    const calls = [span("b/a", [1, 2], chat(1)), span("a/b", [3, 4], chat(2))];
    expect(inputs(calls)).toEqual([[1, 2]]);
    expect(inputs([root, ...calls])).toEqual([[1, 2]]);
    const agents = [
      span("b/a", [1, 5], agent("a")),
      span("a/b", [1, 5], agent("b")),
      span("a/c", [2, 3], chat(1)),
    ];
    expect(runsOf([root, ...agents])).toMatchObject([{ taskClass: "boss", modelCalls: 1 }]);
  });

  test("fifty thousand agents may lie one inside the other", () => {
    const spans = Array.from({ length: 50_000 }, (_, i) => span(`${i - 1}/${i}`, [i, 1e6], agent("a")));
    const given = readBatch(
      toProtobuf([...spans, span("49999/call", [6e4, 6e4], chat(1))]),
      "protobuf",
    ).spans;
    const [{ run }] = runsOfTrace(given, definePolicy({})).runs;
    expect(run.workers).toHaveLength(49_999);
  });
});

describe("naming", () => {
  test.each(["root", "a", "x"])("a score may be on anybody's span: %s", (scored) => {
    const score = (name) =>
      name === scored ? { "runledger.run.success": true, "runledger.ceiling.usd": 2 } : {};
    const spans = [
      span("root", [0, 9], score("root")),
      span("root/a", [1, 8], agent("a", score("a"))),
      span("a/x", [2, 3], chat(4, 0, score("x"))),
    ];
    expect(runsOf(spans)).toMatchObject([{ success: 1, ceilings: { usd: 2 * USD }, cost: 10_000 }]);
  });

  const classOf = (onRoot, onStep, resource, settings) =>
    runsOf(
      [
        span("a", [0, 9], agent("bot", onRoot), { resource }),
        span("a/b", [1, 2], chat(1, 1, onStep), { resource }),
      ],
      settings,
    )[0].taskClass;
  const named = (name) => ({ "runledger.task_class": name });

  test("the class comes from the run, a step, the resource, a rule, the route and the agent, in that order", () => {
    const rules = { classes: { matched: { match: { agent: "bot" } } } };
    expect(classOf(named("run"), named("step"), named("resource"), rules)).toBe("run");
    expect(classOf({}, named("step"), named("resource"), rules)).toBe("step");
    expect(classOf({}, {}, named("resource"), rules)).toBe("resource");
    expect(classOf({ "http.route": "/ask" }, {}, {}, rules)).toBe("matched");
    expect(classOf({ "http.route": "/ask" }, {}, {}, {})).toBe("/ask");
    expect(classOf({}, {}, {}, {})).toBe("bot");
  });
});

describe("pricing other instrumentations' steps", () => {
  const stepOf = (attributes, settings, more) =>
    runsOf([span("a", [0, 9]), span("a/b", [1, 2], attributes, more)], settings)[0].steps[0];

  test("reasoning is part of the output", () => {
    expect(stepOf(chat(0, 1000, { "gen_ai.usage.reasoning.output_tokens": 800 })).cost).toBe(0.01 * USD);
  });

  test("an unknown model or missing usage is unpriced, but a rejected call is free", () => {
    const unknown = chat(5, 5, { "gen_ai.request.model": "home-made" });
    const silent = { "gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o" };
    expect(stepOf(unknown)).toMatchObject({ basis: "unpriced", cost: 0 });
    expect(stepOf({ ...unknown, "gen_ai.usage.cost": 0.5 })).toMatchObject({
      basis: "measured",
      cost: 0.5 * USD,
    });
    expect(stepOf(silent).basis).toBe("unpriced");
    expect(stepOf(silent, {}, { failed: true }).basis).toBe("measured");
  });

  test("a price found by a similar name is marked, whoever found it", () => {
    const similar = chat(5, 5, { "gen_ai.request.model": "claude-sonnet-4-5-ultra" });
    const ourOwn = ourCall("run", 1, { "runledger.price.match": "loose" });
    for (const [attributes, looseCalls] of [
      [similar, 1],
      [ourOwn, 1],
      [chat(5), 0],
    ]) {
      expect(runsOf([span("a", [0, 1], attributes)])).toMatchObject([{ looseCalls, estimatedCost: 0 }]);
    }
  });

  test("the model that was asked for prices a reply under an unknown name", () => {
    expect(stepOf(chat(4, 0, { "gen_ai.response.model": "deployment-7" })).cost).toBe(10_000);
  });

  test("a tool's stated price is its cost, unless it states that too", () => {
    const priced = { ...tool("search"), "runledger.tool.price_usd": 0.5 };
    expect(stepOf(priced, { tools: { search: { usd: 9 } } }).cost).toBe(0.5 * USD);
    expect(stepOf({ ...priced, "runledger.cost.usd": 0 }).cost).toBe(0);
  });

  test("a cost alone makes a step, and a total above such steps adds nothing", () => {
    const usd = (amount) => ({ "runledger.cost.usd": amount });
    expect(stepOf({ ...usd(2), "runledger.step.kind": "planning" })).toMatchObject({
      cost: 2 * USD,
      kind: "planning",
    });
    expect(runsOf([span("a", [0, 9], agent("a", usd(2)))])).toMatchObject([{ cost: 2 * USD }]);
    const parts = [span("top/a", [1, 2], usd(1)), span("top/b", [3, 4], usd(2))];
    for (const total of [usd(3), agent("a", usd(3))]) {
      expect(runsOf([span("top", [0, 9], total), ...parts])).toMatchObject([
        { spanId: idOf("top"), cost: 3 * USD },
      ]);
    }
  });

  test("a tool that fails three times and then works is four steps at four prices", () => {
    const tries = [0, 1, 2, 3].map((i) =>
      span(`a/t${i}`, [i * 10, i * 10 + 5], tool("fetch"), { failed: i < 3 }),
    );
    const [run] = runsOf([span("a", [0, 99]), ...tries], {
      tools: { fetch: { usd: 0.01, kind: "retrieval" } },
    });
    expect(run.steps.map((step) => step.attempt)).toEqual([1, 2, 3, 4]);
    expect(run).toMatchObject({ cost: 0.04 * USD, retries: 3, steps: Array(4).fill({ kind: "retrieval" }) });
  });

  test.each([
    ["pattern", "", ["repeated_call"]],
    ["", "same", ["repeated_call"]],
    ["pattern", undefined, []],
    ["", "", []],
  ])("arguments %j with the result %j, again and again, are %j", (args, result, kinds) => {
    const calls = Array.from({ length: 9 }, (_, i) =>
      span(`a/t${i}`, [i, i + 1], tool("grep", args, result)),
    );
    const spans = [span("a", [0, 99]), ...calls];
    expect(runsOf(spans)[0].pathologies.map(({ kind }) => kind)).toEqual(kinds);
    expect(readBatch(Buffer.from(toJson(spans)), "json")).toEqual(readBatch(toProtobuf(spans), "protobuf"));
  });

  test("Semantic Kernel's old token counts and OpenInference's parameters are read", () => {
    const kernel = { "gen_ai.request.model": "gpt-4o", "gen_ai.response.prompt_tokens": 4 };
    expect(stepOf({ ...kernel, "gen_ai.response.completion_tokens": 1 }).cost).toBe(20_000);
    const inference = (parameters) => ({
      ...{ "openinference.span.kind": "LLM", "llm.token_count.prompt": 4 },
      "llm.invocation_parameters": parameters,
    });
    expect(stepOf(inference('{"model": "gpt-4o"}'))).toMatchObject({ name: "gpt-4o", cost: 10_000 });
    for (const text of ['{"model": "gpt', "null", '{"model": 4}'])
      expect(stepOf(inference(text)).basis).toBe("unpriced");
  });

  test("the same arguments in another order are the same call", () => {
    const spellings = ['{"a":1,"b":2}', '{ "b": 2, "a": 1 }', { b: 2, a: 1 }];
    const calls = Array.from({ length: 9 }, (_, i) =>
      span(`a/t${i}`, [i * 10, i * 10 + 5], tool("t", spellings[i % 3], "same")),
    );
    expect(runsOf([span("a", [0, 99]), ...calls])[0].pathologies).toMatchObject([{ kind: "repeated_call" }]);
  });
});

describe("counting each call once", () => {
  const usage = { "gen_ai.usage.input_tokens": 30_000 };
  const children = [span("top/a", [1, 2], chat(10_000)), span("top/b", [3, 4], chat(20_000))];

  test.each([agent("a", usage), usage, chat(30_000)])(
    "a parent that repeats its children's usage: %j",
    (parent) => {
      expect(inputs([span("top", [0, 9], parent), ...children])).toEqual([[10_000, 20_000]]);
    },
  );

  test("an agent's usage counts when no step under it has any", () => {
    const parent = agent("a", { ...usage, "gen_ai.request.model": "gpt-4o" });
    expect(runsOf([span("top", [0, 9], parent)])).toMatchObject([{ cost: 0.075 * USD, workers: [] }]);
  });

  test("of a call inside a call, the one that tells the cache apart", () => {
    const cached = chat(100, 5, { "gen_ai.usage.cache_read.input_tokens": 60 });
    expect(inputs([span("a", [0, 9], cached), span("a/b", [1, 8], chat(100, 5), OTHER)])).toEqual([[40]]);
    expect(inputs([span("a", [0, 9], chat(100, 5)), span("a/b", [1, 8], cached, OTHER)])).toEqual([[40]]);
  });

  test("a call made by a tool inside a call is another call", () => {
    const spans = [span("a", [0, 9], chat(1)), span("a/t", [2, 8], tool("t")), span("t/b", [3, 4], chat(2))];
    expect(inputs(spans)).toEqual([[1, 0, 2]]);
  });

  test("a call made by a tool inside a call is another call, though both have the same usage", () => {
    const spans = [span("a", [0, 9], chat(2)), span("a/t", [2, 8], tool("t")), span("t/b", [3, 4], chat(2))];
    expect(inputs(spans)).toEqual([[2, 0, 2]]);
  });

  test("a span that only names a tool is a call, and both ends of an MCP call are one", () => {
    const mcp = { "mcp.method.name": "tools/call", "gen_ai.tool.name": "search" };
    const ends = [span("t/client", [2, 7], mcp), span("client/server", [3, 6], mcp, SERVER)];
    const under = (attributes) => runsOf([span("a", [0, 9]), span("a/t", [1, 8], attributes), ...ends]);
    expect(under({})).toMatchObject([{ toolCalls: 1, steps: [{ name: "search", startMs: 2 }] }]);
    expect(under(tool("search", "x"))).toMatchObject([{ toolCalls: 1, steps: [{ startMs: 1 }] }]);
  });

  test("equal calls in parallel from one instrumentation are all counted, and each has one twin", () => {
    const calls = (scope) =>
      [0, 1, 2].map((i) =>
        span(`top/${scope}${i}`, [1, 8], chat(7, 1, { "gen_ai.response.id": "same" }), { scope }),
      );
    expect(inputs([span("top", [0, 9]), ...calls("x")])).toEqual([[7, 7, 7]]);
    expect(inputs([span("top", [0, 9]), ...calls("x"), ...calls("y")])).toEqual([[7, 7, 7]]);
  });

  test.each([
    ["parent", [span("run/sdk", [1, 9], chat(100, 10)), span("sdk/us", [2, 8], ourCall("run", 1))]],
    ["child", [span("us/sdk", [3, 7], chat(100, 10)), span("run/us", [2, 8], ourCall("run", 1))]],
    ["sibling", [span("run/sdk", [1, 9], chat(100, 10)), span("run/us", [2, 8], ourCall("run", 1))]],
    ["sibling with no usage", [span("run/sdk", [1, 9], chat()), span("run/us", [2, 8], ourCall("run", 1))]],
    [
      "agent beside it",
      [span("run/sdk", [1, 9], agent("a", usage)), span("run/us", [2, 8], ourCall("run", 1))],
    ],
    ["stand-in for one not sampled", [span("run/sdk", [1, 9], chat(9e6, 10))]],
    ["stand-in outside the run's span", [span("app/sdk", [1, 9], chat(100, 10))]],
  ])("our call and another instrumentation's %s", (_name, spans) => {
    const runs = runsOf([span("run", [0, 10], ourRun("run", 1, 1)), ...spans]);
    expect(runs).toMatchObject([
      { cost: USD, modelCalls: 1, tokens: { input: 100 }, steps: [{ type: "model" }] },
    ]);
  });

  test("a call that went round the gate is added to our run", () => {
    const spans = [
      span("run", [0, 99], ourRun("run", 1, 1)),
      span("run/us", [2, 8], ourCall("run", 1)),
      span("run/x", [20, 30], chat(400)),
    ];
    expect(runsOf(spans)).toMatchObject([{ cost: USD + 1e6, modelCalls: 2 }]);
  });

  test("a tool seen by us and by a framework is one call", () => {
    const spans = [
      span("run", [0, 99], ourRun("run", 0, 0)),
      span("run/us", [2, 20], ours("tool", "run", tool("search"))),
      span("run/them", [3, 9], tool("search")),
    ];
    expect(runsOf(spans)).toMatchObject([{ toolCalls: 1 }]);
  });
});

describe("our own runs", () => {
  test("a run without its steps has its totals, outcome, events and findings", () => {
    const report = ourRun("run", 2.5, 3, {
      "runledger.run.status": "exhausted",
      "runledger.run.exceeded": "usd",
      "runledger.ceiling.usd": 2.5,
      "runledger.tenant": "acme",
      "runledger.run.pathologies": ["retry_storm"],
    });
    const events = [{ name: "runledger.final_answer", at: T0 + 7 }];
    expect(runsOf([span("run", [0, 9], report, { events, failed: true })])).toMatchObject([
      {
        ...{ cost: 2.5 * USD, modelCalls: 3, tokens: { input: 300 }, steps: [], tenant: "acme" },
        ...{ status: "exhausted", exceeded: "usd", ceilings: { usd: 2.5 * USD } },
        ...{ events: [{ name: "final_answer", atMs: 7 }], pathologies: [{ kind: "retry_storm" }] },
      },
    ]);
  });

  test("a refused step costs nothing and is no call", () => {
    const refused = ourCall("run", 1, { "runledger.step.refused": "usd" });
    const [run] = runsOf([span("run/a", [1, 1], refused)]);
    expect(run).toMatchObject({
      cost: 0,
      modelCalls: 0,
      refusals: 1,
      spanId: idOf("run"),
      status: "incomplete",
    });
  });

  test("a step that we could not price gives way to a span around it that has its usage", () => {
    const blind = { "runledger.cost.basis": "unpriced", ...chat(0, 0) };
    const around = [span("run/sdk", [1, 4], chat(1000), OTHER), span("run/b", [5, 6], ourCall("run", 1))];
    const whole = span("run", [0, 9], ourRun("run", 1, 2, { "runledger.run.unpriced_calls": 1 }));
    for (const rest of [around, [...around, whole]]) {
      expect(runsOf([...rest, span("sdk/a", [2, 3], ourCall("run", 0, blind))])).toMatchObject([
        { cost: 1.0025 * USD, modelCalls: 2, unpricedCalls: 0, steps: [{ cost: 2_500_000 }, { cost: USD }] },
      ]);
    }
    expect(runsOf([...around, span("sdk/a", [2, 3], ourCall("run", 2))])).toMatchObject([{ cost: 3 * USD }]);
  });

  test("a child run is a worker, and counts while the outermost run is open", () => {
    const child = [
      span("run/kid", [3, 8], ourRun("run/kid", 2, 2)),
      span("kid/b", [4, 5], ourCall("run/kid", 1)),
    ];
    const own = span("run/a", [1, 2], ourCall("run", 1));
    const expected = [
      { taskClass: "run", cost: 3 * USD, modelCalls: 3, workers: [{ name: "kid", parent: -1 }] },
    ];
    expect(runsOf([own, ...child])).toMatchObject(expected);
    expect(runsOf([span("run", [0, 9], ourRun("run", 3, 3)), own, ...child])).toMatchObject(expected);
  });

  test("a worker whose lease was settled is in its supervisor's totals already", () => {
    const spans = [
      span("run", [0, 9], ourRun("run", 2, 1)),
      span("run/lease", [1, 8], ours("lease", "run")),
      span("lease/kid", [2, 7], ourRun("run/kid", 2, 1, { "runledger.lease.id": idOf("lease") })),
    ];
    expect(runsOf(spans)).toMatchObject([{ cost: 2 * USD, modelCalls: 1, steps: [] }]);
  });

  test("what a worker drew from a pool without a receipt is counted once", () => {
    const spans = [
      span("run", [0, 9], ourRun("run", 3, 0, { "runledger.run.estimated_usd": 3 })),
      span("run/lease", [1, 8], ours("lease", "run"), { failed: true }),
      span("run/pool", [9, 9], ours("lease", "run", { "runledger.cost.usd": 3 }), { name: "lease pool" }),
      span("lease/kid", [2, 7], ourRun("run/kid", 2, 1)),
    ];
    expect(runsOf(spans)).toMatchObject([{ cost: 3 * USD, estimatedCost: USD, modelCalls: 1 }]);
  });

  describe("with a lease of $5 that was never settled", () => {
    const supervisor = [
      span("run", [0, 9], ourRun("run", 5, 0, { "runledger.run.estimated_usd": 5 })),
      span("run/lease", [1, 8], ours("lease", "run", { "runledger.cost.usd": 5 })),
    ];
    const step = span("kid/a", [3, 4], ourCall("run/kid", 2));

    test("it counts as spent", () => {
      expect(runsOf(supervisor)).toMatchObject([
        { cost: 5 * USD, estimatedCost: 5 * USD, steps: [{ type: "lease" }] },
      ]);
    });

    test.each([
      span("lease/kid", [2, 7], ourRun("run/kid", 2, 1)),
      span("lost/kid", [2, 7], ourRun("run/kid", 2, 1, { "runledger.lease.id": idOf("lease") })),
    ])("it gives way to the worker's own report", (worker) => {
      const expected = {
        cost: 2 * USD,
        estimatedCost: 0,
        modelCalls: 1,
        steps: [{ type: "model", worker: 0 }],
      };
      expect(runsOf([...supervisor, worker, step])).toMatchObject([expected]);
    });

    test("the steps of a worker that died are part of it", () => {
      expect(runsOf([...supervisor, step])).toMatchObject([
        { cost: 5 * USD, estimatedCost: 3 * USD, modelCalls: 1 },
      ]);
    });
  });
});
