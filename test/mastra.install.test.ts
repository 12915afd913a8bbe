import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { installedProject, pinned } from "./support/installed-project.ts";
import {
  alwaysSearches,
  asCommonJs,
  asModule,
  callsInTurn,
  exampleText,
  ran,
  runApp,
} from "./support/watched-app.ts";

const env = { MASTRA_TELEMETRY_DISABLED: "1" };

const START = `import { openai } from "@ai-sdk/openai";
  import { Agent } from "@mastra/core/agent";
  import { createTool } from "@mastra/core/tools";
  import { createStep, createWorkflow } from "@mastra/core/workflows";
  import { z } from "zod";
  let searches = 0;
  const search = createTool({ id: "search", description: "Searches.", inputSchema: z.object({ query: z.string() }), execute: async () => "Page " + ++searches });
  const agent = (name, more) => new Agent({ id: name.toLowerCase(), name, description: name, instructions: "You are " + name, model: openai("gpt-4o"), ...more });
  const text = z.object({ text: z.string() });
  const workflow = (names) => names.reduce((flow, name) => flow.then(createStep({
    id: name, inputSchema: text, outputSchema: text,
    execute: async ({ inputData }) => ({ text: (await agent(name).generate(name + " on " + inputData.text.length)).text }),
  })), createWorkflow({ id: "report", inputSchema: text, outputSchema: text })).commit();
  const runOf = (flow) => (flow.createRunAsync ?? flow.createRun).call(flow);`;

const costOf = (runs) => runs.reduce((sum, run) => sum + run["run.cost_usd"], 0);

// npm picks version 0 on Node 20.
describe.each([
  ["1", ["@mastra/core@^1.85.0", pinned("@ai-sdk/openai"), pinned("zod")]],
  ["0", ["@mastra/core@0.24", "@ai-sdk/openai@2", pinned("zod")]],
])("Mastra %s", (major, packages) => {
  let project;
  beforeAll(async () => {
    project = await installedProject({ packages, files: { "agent.mjs": exampleText("mastra/agent.mjs") } });
  });
  afterAll(() => project?.remove());
  const run = (args, options) => runApp(args, { cwd: project.path, env, ...options });

  test.runIf(major === "1")(
    "the example is a run for each question, with five of its eight tool calls",
    async () => {
      const { stdout, stderr, runs, provider } = await run(["agent.mjs", "Why?", "How?"], {
        policy: exampleText("mastra/runledger.yaml"),
        script: alwaysSearches(8),
      });
      expect(stdout, stderr).toBe("My answer.\nMy answer.\n");
      expect(runs).toMatchObject(
        Array(2).fill({ "run.boundary": "agent", task_class: "support", "run.tool_calls": 5 }),
      );
      expect(costOf(runs)).toBeCloseTo(provider.bill().usd + 10 * 0.005, 9);
    },
  );

  test.each([
    ["ES modules", asModule],
    ["CommonJS", asCommonJs],
  ])("a workflow of four agent steps is one run under ten cents, in %s", async (_, as) => {
    const { stderr, runs, provider } = await run(
      as(
        `${START} await (await runOf(workflow(["A", "B", "C", "D"]))).start({ inputData: { text: "Why?" } });`,
      ),
      { policy: { defaults: { ceilings: { usd: 0.1 } } }, script: () => ({ outputTokens: 5700 }) },
    );
    expect(runs, stderr).toMatchObject([{ "run.boundary": "agent", task_class: "report" }]);
    expect(provider.bill().usd).toBeGreaterThan(0.05);
    expect(provider.bill().usd).toBeLessThanOrEqual(0.1);
    expect(costOf(runs)).toBeCloseTo(provider.bill().usd, 9);
  });

  test("an agent is matched by its name, whether it generates or streams, and the others are left alone", async () => {
    const { stdout, stderr, runs, provider } = await run(
      asModule(`${START}
        const options = { maxSteps: 4 };
        console.log((await agent("Researcher", { tools: { search } }).generate("Why?", options)).text, searches);
        let streamed = "";
        for await (const part of (await agent("Researcher", { tools: { search } }).stream("How?", options)).textStream) streamed += part;
        console.log(streamed, searches);
        await agent("Writer", { tools: { search } }).generate("Who?", options);
        console.log(searches);`),
      {
        policy: { classes: { research: { match: { agent: "Researcher" }, ceilings: { toolCalls: 2 } } } },
        script: alwaysSearches(3),
      },
    );
    expect(stdout.match(/^(My answer. )?\d+$/gm), stdout + stderr).toEqual([
      "My answer. 2",
      "My answer. 4",
      "16",
    ]);
    expect(runs).toMatchObject([
      { task_class: "research", "run.tool_calls": 2 },
      { task_class: "research", "run.tool_calls": 2 },
      { task_class: "Writer", "run.tool_calls": 12, "run.status": "ok" },
    ]);
    expect(costOf(runs)).toBeCloseTo(provider.bill().usd, 9);
  });

  test("a sub-agent is a worker, a kind follows an agent's name, and a stream ends its run, all with register() in code", async () => {
    const { stdout, stderr, runs, workers, models, tools } = await run(
      asModule(`${START}
        import { flush, register } from "runledger";
        register();
        const stream = await agent("Lead", { agents: { checker: agent("Checker") } }).stream("Lead on");
        console.log(await stream.text);
        await new Promise((done) => setTimeout(done, 100));
        await flush();
        process.kill(process.pid, "SIGKILL");`),
      {
        preload: false,
        policy: { defaults: { kinds: { verification: { agents: ["Checker"] } } } },
        script: (request) => callsInTurn({ name: request.tools[0], arguments: { prompt: "Check" } })(request),
      },
    );
    expect(stdout, stderr).toBe("My answer.\n");
    expect(runs).toMatchObject([{ task_class: "Lead", "run.model_calls": 3 }]);
    expect(workers).toHaveLength(1);
    expect(ran(tools)).toHaveLength(1);
    expect(models.map((step) => step["step.kind"])).toEqual(["generation", "verification", "generation"]);
  });
});
