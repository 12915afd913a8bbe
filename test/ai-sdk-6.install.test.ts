import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { installedProject, pinned } from "./support/installed-project.ts";
import { alwaysSearches, asCommonJs, asModule, ran, runApp } from "./support/watched-app.ts";

const agent = (call) => `
  import { openai } from "@ai-sdk/openai";
  import { Experimental_Agent, generateText, stepCountIs, streamText, tool } from "ai";
  import { z } from "zod";
  const toolOf = (execute) => ({ search: tool({ inputSchema: z.object({ query: z.string() }), execute }) });
  const settings = {
    model: openai("gpt-4o"),
    tools: toolOf(async () => "Nothing."),
    stopWhen: stepCountIs(50),
    experimental_telemetry: { functionId: "support" },
  };
  const options = { ...settings, prompt: "Why?" };
  ${call}`;

const calls = {
  generateText: "console.log((await generateText(options)).text);",
  streamText: "console.log(await streamText(options).text);",
  "an agent": 'console.log((await new Experimental_Agent(settings).generate({ prompt: "Why?" })).text);',
  "a streamed response": "console.log(await streamText(options).toTextStreamResponse().text());",
};

describe.each([
  [6, "@ai-sdk/openai@3"],
  [5, "@ai-sdk/openai@2"],
])("AI SDK %i", (major, provider) => {
  let project;
  beforeAll(async () => {
    project = await installedProject({ packages: [`ai@${major}`, provider, pinned("zod")] });
  }, 300_000);
  afterAll(() => project.remove());
  const policy = { defaults: { ceilings: { toolCalls: 5 } }, tools: { search: { usd: 0.01 } } };
  const run = (args, options?) =>
    runApp(args, { cwd: project.path, policy, script: alwaysSearches(8), ...options });

  describe.each([
    ["an ES module", asModule],
    ["CommonJS", asCommonJs],
  ])("as %s", (_, as) => {
    test.each(Object.entries(calls))("is one run with single tool calls refused, in %s", async (_, call) => {
      const { stdout, stderr, runs, tools, provider } = await run(as(agent(call)));
      expect([stdout, stderr]).toEqual(["My answer.\n", ""]);
      expect(runs).toMatchObject([{ "run.boundary": "agent", task_class: "support", "run.tool_calls": 5 }]);
      expect(runs[0]["run.cost_usd"]).toBeCloseTo(provider.bill().usd + 0.05, 9);
      expect(ran(tools)[0]["tool.latency_ms"]).toBeTypeOf("number");
      expect(provider.requests[1].rawBody.match(/The budget does not allow/g)).toHaveLength(3);
    });
  });

  test("keeps a tool's preliminary results", async () => {
    const code = agent(`const tools = toolOf(async function* () { yield "a"; yield "b"; });
      for await (const part of streamText({ ...options, tools }).fullStream)
        if (part.type === "tool-result") console.log(part.output, part.preliminary ?? false);`);
    const { stdout } = await run(asModule(code), { script: alwaysSearches(1) });
    expect(stdout).toBe("a true\nb true\nb false\n".repeat(5));
  });

  test("gives the last answer, as a result or on a refusal, when a tool is required", async () => {
    const code = agent(`import { isBudgetError } from "runledger";
      const partialOf = (error) => ({ text: isBudgetError(error) && error.partial });
      console.log((await generateText({ ...options, toolChoice: "required" }).catch(partialOf)).text);`);
    const { stdout, runs } = await run(asModule(code));
    expect([stdout, runs[0]["run.status"]]).toEqual(["My answer.\n", major === 6 ? "exhausted" : "degraded"]);
  });

  test("ends the run of a stream that is refused", async () => {
    const code = agent(
      "await streamText({ ...options, onError: ({ error }) => console.log(error.exceeded) }).consumeStream();",
    );
    const { stdout, runs } = await run(asModule(code), {
      policy: { defaults: { ceilings: { usd: 0.00001 } } },
    });
    expect(stdout).toBe("usd\n");
    expect(runs).toMatchObject([{ "run.boundary": "agent", "run.status": "exhausted" }]);
  });

  test.runIf(major === 6)(
    "has single tool calls refused in withRun, when it was imported first",
    async () => {
      const code = agent(`import { withRun } from "runledger";
      for (const call of [generateText, streamText]) console.log((await withRun({}, async () => (await call(options)).text)).value);`);
      const { stdout, runs } = await run(asModule(code), { preload: false });
      expect(stdout).toBe("My answer.\n".repeat(2));
      expect(runs).toMatchObject(Array(2).fill({ "run.tool_calls": 5 }));
    },
  );
});
