import { afterAll, beforeAll, expect, test } from "vitest";
import { installedProject, pinned } from "./support/installed-project.ts";
import { alwaysSearches, asModule, runApp } from "./support/watched-app.ts";

let project;
beforeAll(async () => {
  project = await installedProject({
    packages: ["@strands-agents/sdk@^1.19.0", "@google/adk@^2.0.0", "openai@6", pinned("zod")],
  });
});
afterAll(() => project?.remove());

/** Each defines `answer(question)`, for an agent that would search for ever. */
const AGENTS = {
  Strands: `import { Agent, tool } from "@strands-agents/sdk";
    import { OpenAIModel } from "@strands-agents/sdk/models/openai";
    const search = tool({ name: "search", description: "Searches.", inputSchema: z.object({ query: z.string() }), callback: ({ query }) => query });
    const model = new OpenAIModel({ api: "chat", modelId: "gpt-4o" });
    const answer = async (question) => String(await new Agent({ model, tools: [search], printer: false }).invoke(question));`,
  "Google's ADK": `import { FunctionTool, InMemoryRunner, LlmAgent, setLogger } from "@google/adk";
    setLogger(null);
    const search = new FunctionTool({ name: "search", description: "Searches.", parameters: z.object({ query: z.string() }), execute: ({ query }) => ({ query }) });
    const runner = new InMemoryRunner({ agent: new LlmAgent({ name: "support", model: "gemini-2.5-pro", instruction: "Help.", tools: [search] }) });
    const answer = async (text) => {
      let last;
      for await (last of runner.runEphemeral({ userId: text, newMessage: { role: "user", parts: [{ text }] } }));
      return last.content?.parts[0].text ?? last.errorMessage;
    };`,
};

test.each(Object.entries(AGENTS))("each job of %s is one capped run, with no hook", async (_, agent) => {
  const questions = ["Why?", "How?"];
  const code = `import { z } from "zod"; ${agent}
    for (const text of await Promise.all(${JSON.stringify(questions)}.map(answer))) console.log(text.trim());`;
  const { stdout, stderr, runs, provider } = await runApp(asModule(code), {
    cwd: project.path,
    policy: { defaults: { ceilings: { usd: 0.25 } } },
    script: (request) =>
      alwaysSearches(1, { outputTokens: request.prompt === "Why?" ? 2000 : 3000 })(request),
  });
  expect(stdout, stderr).toBe("My answer.\n".repeat(2));
  const bills = questions.map((question) => provider.bill(({ prompt }) => prompt === question).usd).sort();
  expect(runs.map((run) => run["run.cost_usd"]).sort()).toEqual(bills.map((usd) => expect.closeTo(usd, 9)));
  expect(bills[0]).toBeGreaterThan(0.125);
  expect(bills[1]).toBeLessThanOrEqual(0.25);
});
