// A Mastra workflow in which one agent looks things up and another writes. It does not import Runledger:
//   npm install @mastra/core @ai-sdk/openai zod
//   node --import runledger/register agent.mjs "What changed in our refund policy?"
import { openai } from "@ai-sdk/openai";
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { createStep, createWorkflow } from "@mastra/core/workflows";
import { z } from "zod";

const search = createTool({
  id: "search",
  description: "Searches the help pages.",
  inputSchema: z.object({ query: z.string() }),
  execute: async ({ query }) => `No page matches ${JSON.stringify(query)}.`,
});

const model = openai("gpt-4o");
const researcher = new Agent({
  id: "researcher",
  name: "Researcher",
  instructions: "Find the facts.",
  model,
  tools: { search },
});
const writer = new Agent({ id: "writer", name: "Writer", instructions: "Answer from these notes.", model });

const text = z.object({ text: z.string() });
const stepOf = (agent) =>
  createStep({
    id: agent.id,
    inputSchema: text,
    outputSchema: text,
    execute: async ({ inputData }) => ({
      text: (await agent.generate(inputData.text, { maxSteps: 100 })).text,
    }),
  });

const support = createWorkflow({ id: "support", inputSchema: text, outputSchema: text })
  .then(stepOf(researcher))
  .then(stepOf(writer))
  .commit();

async function answer(question) {
  const run = await support.createRun();
  const { result, error } = await run.start({ inputData: { text: question } });
  return result?.text ?? error.message;
}

for (const reply of await Promise.all(process.argv.slice(2).map(answer))) console.log(reply);
