import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { alwaysCalls } from "./support/loops.ts";
import { testProvider } from "./support/provider.ts";
import { repositoryRoot, runNode } from "./support/run-node.ts";
import { startSpanSink } from "./support/span-sink.ts";
import { tempFolder } from "./support/temp-folder.ts";

const example = join(repositoryRoot, "examples/hand-written-loop");

async function runAgent(script, args, { policy, env } = {}) {
  const provider = await testProvider(script);
  const sink = await startSpanSink();
  onTestFinished(sink.close);
  const config = join(policy ? tempFolder() : example, "runledger.yaml");
  if (policy) writeFileSync(config, policy);
  const ended = await runNode(["--import", "runledger/register", ...args], {
    env: { ...provider.env, ...sink.env, RUNLEDGER_CONFIG: config, ...env },
  });
  const ofType = (type) => sink.spans.filter((span) => span.attributes["runledger.type"] === type);
  return {
    ...ended,
    provider,
    spans: sink.spans,
    runs: ofType("run"),
    models: ofType("model"),
    tools: ofType("tool"),
  };
}

const agent = (...questions) => [join(example, "agent.mjs"), ...questions];

/** A loop with no tools, which only a refusal can stop. */
const endless = (load) => `${load}
  const messages = [{ role: "user", content: "Go on." }];
  const client = new Anthropic();
  (async () => {
    for (;;) {
      const { content } = await client.messages.create({ model: "claude-sonnet-4-5", max_tokens: 2000, messages });
      messages.push({ role: "assistant", content }, { role: "user", content: "More." });
    }
  })();`;
const esm = ["--input-type=module", "-e", endless('import Anthropic from "@anthropic-ai/sdk";')];
const cjs = ["--input-type=commonjs", "-e", endless('const { Anthropic } = require("@anthropic-ai/sdk");')];

describe("an agent that never imports Runledger", () => {
  test("is one run, held to its ceilings, and its spans are sent before it exits", async () => {
    const env = { RUNLEDGER_TASK_CLASS: "support" };
    const { stdout, stderr, provider, runs, models, tools, spans } = await runAgent(
      alwaysCalls(["search"]),
      agent("A secret question"),
      { env },
    );
    expect([stdout, stderr]).toEqual(["My answer.\n", ""]);
    expect([runs.length, models.length, tools.length]).toEqual([1, 21, 20]);
    expect(runs[0].attributes).toMatchObject({
      "runledger.task_class": "support",
      "runledger.entry_point": "agent.mjs",
      "runledger.run.boundary": "conversation",
      "runledger.run.status": "degraded",
      "runledger.run.tool_calls": 20,
      "runledger.run.cost_usd": expect.closeTo(provider.bill().usd + 0.1, 9),
      "runledger.ceiling.usd": 1,
    });
    expect(runs[0].events.map((event) => event.name)).toEqual(["runledger.final_answer"]);
    expect(models[0]).toMatchObject({
      name: "chat gpt-4o",
      parentSpanId: runs[0].spanId,
      attributes: {
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": provider.requests[0].tokens.input,
        "runledger.cost.usd": expect.closeTo(provider.requests[0].usd, 9),
      },
    });
    expect(tools[0].attributes).toMatchObject({
      "runledger.tool.price_usd": 0.005,
      "runledger.tool.latency_ms": expect.any(Number),
    });
    expect(JSON.stringify(spans)).not.toMatch(/secret|No page|My answer/);
  });

  test("has one run for each job, even for equal jobs at once", async () => {
    const { runs } = await runAgent(alwaysCalls(["search"]), agent("one", "two", "same", "same", "same"));
    expect(runs.map((run) => run.attributes["runledger.run.model_calls"])).toEqual([21, 21, 21, 21, 21]);
  });

  test("takes the same steps as ESM and as CommonJS, and dies of a refusal that names its boundary", async () => {
    const script = () => ({ outputTokens: 1000 });
    const both = await Promise.all([esm, cjs].map((args) => runAgent(script, args)));
    for (const { code, stderr, provider, runs } of both) {
      expect(code).toBe(1);
      expect(stderr).toMatch(/BudgetExceededError.*one conversation.*usd ceiling of \$1\.00/);
      expect(provider.bill().usd).toBeLessThanOrEqual(1);
      expect(provider.bill().usd).toBeGreaterThan(0.85);
      expect(runs.map((run) => run.attributes["runledger.run.exceeded"])).toEqual(["usd"]);
    }
    const costs = ({ models }) => models.map((span) => span.attributes["runledger.cost.usd"]);
    expect(costs(both[0])).toEqual(costs(both[1]));
  });

  test.each([
    [
      "repeats its history",
      `const reply = await client.chat.completions.stream({ model: "gpt-4o", messages }).finalMessage();
       messages.push({ role: "assistant", content: reply.content }, { role: "user", content: "More." });`,
    ],
    [
      "has the provider store it",
      `({ id } = await client.responses.stream({ model: "gpt-4o", input: "More.", previous_response_id: id }).finalResponse());`,
    ],
  ])("finds the last streamed answer on its refusal, when it %s", async (_, turn) => {
    const loop = `import OpenAI from "openai";
      const client = new OpenAI();
      const messages = [{ role: "user", content: "Go on." }];
      let id;
      try { for (;;) { ${turn} } } catch (error) { console.log((error.cause ?? error).partial); }`;
    const script = ({ index }) => ({ text: `Draft ${index}.`, outputTokens: 900 });
    const { stdout, provider } = await runAgent(script, ["--input-type=module", "-e", loop], {
      policy: "defaults: { ceilings: { usd: 0.2 } }",
    });
    expect(provider.requests.length).toBeGreaterThan(2);
    expect(stdout).toMatch(`Draft ${provider.requests.length - 1}.`);
  });

  describe("and whose calls carry no reply", () => {
    const batch = `import OpenAI from "openai";
      for (let item = 0; item < 30; item++)
        await new OpenAI().chat.completions.create({ model: "gpt-4o", messages: [{ role: "user", content: "Item " + item }] });`;
    const runBatch = (boundary) =>
      runAgent(() => ({ outputTokens: 1000 }), ["--input-type=module", "-e", batch], {
        policy: `${boundary}\ndefaults: { ceilings: { usd: 0.1 } }`,
      });

    test("is told once how to make them one run", async () => {
      const { code, stderr, runs } = await runBatch("");
      expect([code, runs.length]).toEqual([0, 30]);
      expect(stderr).toMatch(/^runledger: .*`boundary: process`.*\n$/);
    });

    test("is one run under `boundary: process`", async () => {
      const { stderr, provider, runs } = await runBatch("boundary: process");
      expect(stderr).toMatch(/BudgetExceededError.*one process/);
      expect(provider.bill().usd).toBeLessThanOrEqual(0.1);
      expect(runs.map((run) => run.attributes)).toMatchObject([
        {
          "runledger.run.boundary": "process",
          "runledger.run.cost_usd": expect.closeTo(provider.bill().usd, 9),
        },
      ]);
    });

    test("is no run under it if it makes no call", async () => {
      const { code, spans } = await runAgent(undefined, ["-e", "1"], { policy: "boundary: process" });
      expect([code, spans]).toEqual([0, []]);
    });
  });

  test("only has its run marked in shadow mode", async () => {
    const script = ({ turn }) =>
      turn < 25 ? { toolCalls: [{ name: "search", arguments: { query: `${turn}` } }] } : "Done.";
    const { stdout, runs } = await runAgent(script, agent("Why?"), { env: { RUNLEDGER_MODE: "shadow" } });
    expect(stdout).toBe("Done.\n");
    expect(runs[0].attributes).toMatchObject({
      "runledger.run.status": "ok",
      "runledger.run.tool_calls": 25,
      "runledger.run.shadow": expect.arrayContaining(["final_answer"]),
    });
  });

  test("does not start under a misspelt policy", async () => {
    const { code, stderr, provider } = await runAgent(undefined, agent("Why?"), {
      policy: "defaults:\n  celings: { usd: 1 }\n",
    });
    expect([code, provider.requests.length]).toEqual([2, 0]);
    expect(stderr).toMatch(/runledger\.yaml:2.*celings.*ceilings/s);
  });

  test("starts a new run when a conversation has been idle", async () => {
    const chat = `import OpenAI from "openai";
      const messages = [];
      for (const pause of [0, 0, 1500]) {
        await new Promise((resolve) => setTimeout(resolve, pause));
        messages.push({ role: "user", content: "And then?" });
        messages.push((await new OpenAI().chat.completions.create({ model: "gpt-4o", messages })).choices[0].message);
      }`;
    const { runs } = await runAgent(undefined, ["--input-type=module", "-e", chat], {
      policy: "defaults: { idle: 500ms }",
    });
    expect(runs.map((run) => run.attributes["runledger.run.model_calls"])).toEqual([2, 1]);
  });

  test("is told when a model call goes round the gate", async () => {
    const direct = `const { request } = require("node:http");
      const headers = { authorization: "Bearer scripted" };
      request(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", headers }, (reply) => reply.resume()).end("{}");`;
    const { stderr } = await runAgent(undefined, ["--input-type=commonjs", "-e", direct]);
    expect(stderr).toContain("went round the gate");
  });
});
