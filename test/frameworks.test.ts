import { createOpenAI } from "@ai-sdk/openai";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import * as langchain from "langchain";
import OpenAI from "openai";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import {
  currentRun,
  isBudgetError,
  meteredTool,
  register,
  withRun,
} from "../packages/instrumentation/index.ts";
import { testProvider } from "./support/provider.ts";
import { alwaysSearches, callsInTurn } from "./support/watched-app.ts";

const schema = z.object({ query: z.string() });
const described = { name: "search", description: "Searches." };
const connection = ({ url }) => ({ baseURL: `${url}/v1`, apiKey: "scripted" });

const aiOptions = (provider, execute) => ({
  model: createOpenAI(connection(provider))("gpt-4o"),
  prompt: "Why?",
  stopWhen: ai.stepCountIs(50),
  tools: { search: ai.tool({ inputSchema: schema, execute: (args) => execute(args) }) },
});

function langChainAgent(provider, execute, more?) {
  const model = new ChatOpenAI({ model: "gpt-4o", apiKey: "scripted", configuration: connection(provider) });
  // It would download a tokenizer.
  model.getNumTokens = async () => 0;
  const tools = [langchain.tool((args) => execute(args), { ...described, schema })];
  return langchain.createAgent({ model, tools, ...more });
}

const openAiAgent = (provider, name, more?) =>
  new agents.Agent({
    name,
    instructions: name,
    model: new agents.OpenAIResponsesModel(new OpenAI(connection(provider)), "gpt-4o"),
    ...more,
  });
const searcher = (provider, execute, more?) =>
  openAiAgent(provider, "support", {
    tools: [agents.tool({ ...described, parameters: schema, execute: (args) => execute(args), ...more })],
  });

/** Each is an agent with the tool `search`, and gives its answer. */
const plain = {
  "AI SDK": async (...given) => (await ai.generateText(aiOptions(...given))).text,
  LangChain: async (...given) =>
    (await langChainAgent(...given).invoke({ messages: "Why?" })).messages.at(-1).text,
  "OpenAI Agents": async (...given) => (await agents.run(searcher(...given), "Why?")).finalOutput,
};
const streamed = {
  "AI SDK, streamed": (...given) => ai.streamText(aiOptions(...given)).text,
  async "LangChain, streamed through middleware"(...given) {
    const middleware = [
      langchain.createMiddleware({ name: "pass", wrapToolCall: (request, next) => next(request) }),
    ];
    const stream = await langChainAgent(...given, { middleware }).stream(
      { messages: "Why?" },
      { streamMode: "messages" },
    );
    let text = "";
    for await (const [chunk] of stream) if (chunk.type === "ai") text += chunk.text;
    return text;
  },
  async "OpenAI Agents, streamed"(...given) {
    let text = "";
    for await (const piece of (await agents.run(searcher(...given), "Why?", { stream: true })).toTextStream())
      text += piece;
    return text;
  },
};

const search = { name: "search", arguments: { query: "refunds" } };
const nothing = () => "Nothing.";
const usePolicy = (defaults) => register({ defaults, tools: { search: { usd: 0.01 } } });
const toolSteps = ({ trajectory }) => trajectory.filter((step) => step.type === "tool");

beforeEach(() => {
  vi.stubEnv("LANGSMITH_TRACING", "false").stubEnv("LANGCHAIN_TRACING_V2", "false");
  agents.setTraceProcessors([]);
  agents.setTracingDisabled(true);
  usePolicy({});
});

describe.each(Object.entries({ ...plain, ...streamed }))("%s", (_, answer) => {
  test("is a run by itself, is refused the tool calls past its ceiling before they run, and answers", async () => {
    usePolicy({ ceilings: { toolCalls: 3 } });
    const provider = await testProvider(alwaysSearches(5));
    const runs = [];
    expect(await answer(provider, () => String(runs.push(currentRun())))).toBe("My answer.");
    expect(runs).toHaveLength(3);
    await runs[0].done;
    expect(runs[0].spent.usd).toBeCloseTo(provider.bill().usd + 0.03, 9);
    expect(provider.requests[1].rawBody.match(/The budget does not allow this tool call/g)).toHaveLength(2);
    expect(provider.requests[1].rawBody).not.toContain("Runledger");
  });

  test("counts a metered tool once", async () => {
    const provider = await testProvider(callsInTurn(search));
    const result = await withRun({}, () => answer(provider, meteredTool("search", nothing)));
    expect(toolSteps(result)).toMatchObject([{ name: "search", usd: 0.01 }]);
  });
});

describe.each(Object.entries(plain))("%s", (_, answer) => {
  test("has a priced step for each attempt at a tool", async () => {
    const provider = await testProvider(callsInTurn(...Array(4).fill(search)));
    const busy = new Error("Busy.");
    const flaky = vi
      .fn(nothing)
      .mockRejectedValueOnce(busy)
      .mockRejectedValueOnce(busy)
      .mockRejectedValueOnce(busy);
    const result = await withRun({}, () => answer(provider, flaky));
    expect(toolSteps(result)).toMatchObject([1, 2, 3, 4].map((attempt) => ({ attempt, usd: 0.01 })));
  });

  test("may poll while the result changes, and is stopped as a loop when it does not", async () => {
    usePolicy({ loops: "stop" });
    const provider = await testProvider(callsInTurn(...Array(8).fill(search)));
    let polls = 0;
    expect((await withRun({}, () => answer(provider, () => `At step ${polls++}.`))).status).toBe("ok");
    expect((await withRun({}, () => answer(provider, nothing))).exceeded).toBe("loops.repeated_call");
  });

  test("fails with one refusal that is not retried", async () => {
    usePolicy({ ceilings: { usd: 0.0001 } });
    const error = await answer(await testProvider(), nothing).catch((error) => error);
    expect(isBudgetError(error) && [error.boundary, error.trajectory.length]).toEqual(["agent", 1]);
  });

  test("ends at its deadline though a tool never returns", async () => {
    usePolicy({ ceilings: { wallClock: "1s" } });
    const error = await answer(await testProvider(callsInTurn(search)), () => new Promise(() => {})).catch(
      (error) => error,
    );
    expect(isBudgetError(error) && error.exceeded).toBe("wallClock");
  });
});

test.each(Object.entries(streamed))(
  "%s ends with the policy's message when it is exhausted",
  async (_, answer) => {
    usePolicy({ ceilings: { usd: 0.25 }, exhaustedMessage: "Out of budget." });
    const provider = await testProvider(alwaysSearches(1, { inputTokens: 60_000 }));
    expect(await withRun({}, () => answer(provider, nothing))).toMatchObject({
      status: "exhausted",
      value: "Out of budget.",
    });
  },
);

test("a LangChain tool that interrupts its graph has not failed, so its resumption is no retry", async () => {
  const agent = langChainAgent(await testProvider(callsInTurn(search)), () => interrupt("May I?"), {
    checkpointer: new MemorySaver(),
  });
  const thread = { configurable: { thread_id: "1" } };
  const result = await withRun({}, async () => {
    await agent.invoke({ messages: "Why?" }, thread);
    return (await agent.invoke(new Command({ resume: "Yes." }), thread)).messages.at(-1).text;
  });
  expect(result.value).toBe("My answer.");
  expect(toolSteps(result)).toMatchObject([{ attempt: 1 }, { attempt: 1 }]);
});

describe("an agent that answers by calling a tool keeps that tool for its last call", () => {
  const verdict = z.object({ good: z.boolean() });
  const script = (request) => {
    const allowed =
      request.body.tool_choice.tools?.map((tool) => tool.name ?? tool.function.name) ?? request.tools;
    if (allowed.includes("search")) return alwaysSearches()(request);
    return { toolCalls: [{ name: allowed[0], arguments: { good: true } }] };
  };

  test.each(
    Object.entries({
      async "AI SDK"(provider) {
        const options = aiOptions(provider, nothing);
        const tools = { ...options.tools, answer: ai.tool({ inputSchema: verdict }) };
        return (await ai.generateText({ ...options, tools, toolChoice: "required" })).toolCalls.at(-1).input;
      },
      async LangChain(provider) {
        const agent = langChainAgent(provider, nothing, { responseFormat: langchain.toolStrategy(verdict) });
        return (await agent.invoke({ messages: "Why?" })).structuredResponse;
      },
    }),
  )("in %s", async (_, answer) => {
    const provider = await testProvider(script);
    expect(await withRun({ ceilings: { toolCalls: 2 } }, () => answer(provider))).toMatchObject({
      status: "degraded",
      value: { good: true },
      spent: { toolCalls: 2 },
    });
  });
});

describe("the AI SDK", () => {
  test.each([{ isEnabled: false }, { integrations: [] }, { recordInputs: false, recordOutputs: false }])(
    "is held to its tool ceiling with telemetry %j",
    async (telemetry) => {
      usePolicy({ ceilings: { toolCalls: 3 } });
      const execute = vi.fn(nothing);
      const { text } = await ai.generateText({
        ...aiOptions(await testProvider(alwaysSearches(2)), execute),
        telemetry,
      });
      expect([text, execute.mock.calls.length]).toEqual(["My answer.", 3]);
    },
  );

  describe("when it must call a tool and has no answer tool", () => {
    const inRun = async (call, more?) => {
      const options = {
        ...aiOptions(await testProvider(alwaysSearches()), nothing),
        toolChoice: "required",
        ...more,
      };
      return withRun({ ceilings: { toolCalls: 2 } }, async () => (await call(options)).text);
    };

    test.each([ai.generateText, ai.streamText].map((call) => [call.name, call]))(
      "gives the last answer from %s",
      async (_, call) => {
        const onError = vi.fn();
        expect(await inRun(call, { onError })).toMatchObject({ status: "degraded", value: "My answer." });
        expect(onError).not.toHaveBeenCalled();
      },
    );

    test("is exhausted, with that answer, where it is not hooked", async () => {
      expect(await inRun(ai.generateText, { telemetry: { isEnabled: false } })).toMatchObject({
        status: "exhausted",
        exceeded: "final_answer",
        partial: "My answer.",
      });
    });
  });

  test("still fails when a model with budget left ignores a required tool", async () => {
    const provider = await testProvider(() => "No.");
    const ignoring = (url, init) =>
      fetch(url, { ...init, body: init.body.replace('"tool_choice":"required"', '"tool_choice":"auto"') });
    const model = createOpenAI({ ...connection(provider), fetch: ignoring })("gpt-4o");
    const options = { ...aiOptions(provider, nothing), model, toolChoice: "required" };
    await expect(withRun({}, () => ai.generateText(options))).rejects.toThrow(ai.ToolChoiceViolationError);
  });

  test("charges calls in prepareStep and in tools to the run", async () => {
    const provider = await testProvider(callsInTurn(search));
    let run;
    const { model, ...options } = aiOptions(provider, async () => {
      run = currentRun();
      return (await ai.generateText({ model, prompt: "Look.", telemetry: { functionId: "scout" } })).text;
    });
    const prepareStep = async () => void (await ai.generateText({ model, prompt: "Compact." }));
    await ai.streamText({ ...options, model, prepareStep }).consumeStream();
    expect([provider.requests.length, run.spent.usd]).toEqual([
      5,
      expect.closeTo(provider.bill().usd + 0.01, 9),
    ]);
  });
});

describe("an agent of the kind reflection, at the rung that skips it", () => {
  const inRunAtRung = (work) => {
    usePolicy({ ceilings: { toolCalls: 10 }, kinds: { reflection: { agents: ["critic"] } } });
    return withRun({}, async () => {
      for (let n = 0; n < 8; n++) await meteredTool("search", nothing)(n);
      return work();
    });
  };
  const critics = {
    "AI SDK": (provider) =>
      ai.streamText({ ...aiOptions(provider, nothing), telemetry: { functionId: "critic" } }).text,
    LangChain: async (provider) =>
      (await langChainAgent(provider, nothing, { name: "critic" }).invoke({ messages: "Well?" })).messages.at(
        -1,
      ).text,
    "OpenAI Agents": async (provider) =>
      (await agents.run(openAiAgent(provider, "critic"), "Well?")).finalOutput,
  };

  test.each(Object.entries(critics))(
    "gives the draft back without a model call in %s",
    async (name, critic) => {
      const provider = await testProvider(() => "The draft.");
      const result = await inRunAtRung(async () => {
        await plain[name](provider, nothing);
        return critic(provider);
      });
      expect(result).toMatchObject({ status: "degraded", value: "The draft." });
      expect(provider.requests).toHaveLength(1);
    },
  );

  test("tells an agent that called it as a tool to answer", async () => {
    const provider = await testProvider(callsInTurn({ name: "review", arguments: { input: "It." } }));
    const review = openAiAgent(provider, "critic").asTool({
      toolName: "review",
      toolDescription: "Reviews.",
    });
    const { value } = await inRunAtRung(() =>
      agents.run(openAiAgent(provider, "writer", { tools: [review] }), "Why?"),
    );
    expect([value.finalOutput, provider.requests.length]).toEqual(["My answer.", 2]);
    expect(provider.requests[1].rawBody).toContain("The budget does not allow this review.");
  });

  test("runs if its caller needs structured output", async () => {
    const provider = await testProvider(({ prompt }) =>
      prompt === "Well?" ? '{"good":true}' : "The draft.",
    );
    const critic = openAiAgent(provider, "critic", { outputType: z.object({ good: z.boolean() }) });
    const { value } = await inRunAtRung(async () => {
      await agents.run(openAiAgent(provider, "writer"), "Why?");
      return agents.run(critic, "Well?");
    });
    expect(value.finalOutput).toEqual({ good: true });
  });

  test("runs if it has been handed the run", async () => {
    const provider = await testProvider(callsInTurn({ name: "transfer_to_critic" }));
    const writer = openAiAgent(provider, "writer", { handoffs: [openAiAgent(provider, "critic")] });
    expect((await inRunAtRung(() => agents.run(writer, "Why?"))).value.finalOutput).toBe("My answer.");
  });
});

describe("OpenAI Agents", () => {
  test("does not count a handoff as a tool call", async () => {
    const provider = await testProvider(
      callsInTurn([{ name: "transfer_to_Help_desk" }, search], { name: "escalate" }, search),
    );
    const escalate = agents.handoff(searcher(provider, nothing), { toolNameOverride: "escalate" });
    const desk = openAiAgent(provider, "Help desk", { handoffs: [escalate] });
    const triage = searcher(provider, nothing).clone({ handoffs: [desk] });
    const result = await withRun({ ceilings: { toolCalls: 2 } }, () => agents.run(triage, "Why?"));
    expect(result.value.finalOutput).toBe("My answer.");
    expect(toolSteps(result)).toMatchObject([{ name: "search" }, { name: "search" }]);
  });

  test.each([false, true])(
    "gives each agent its kind through a handoff and as a tool (stream: %s)",
    async (stream) => {
      usePolicy({ kinds: { routing: { agents: ["triage"] }, verification: { agents: ["checker"] } } });
      const turns = {
        triage: [{ name: "transfer_to_writer" }],
        writer: [undefined, { name: "check", arguments: { input: "It." } }],
      };
      const provider = await testProvider((request) =>
        callsInTurn(...(turns[request.messages[0].text] ?? []))(request),
      );
      const check = openAiAgent(provider, "checker").asTool({
        toolName: "check",
        toolDescription: "Checks.",
      });
      const triage = openAiAgent(provider, "triage", {
        handoffs: [openAiAgent(provider, "writer", { tools: [check] })],
      });
      const { trajectory } = await withRun(
        {},
        async () => await (await agents.run(triage, "Why?", { stream })).completed,
      );
      const kinds = trajectory.flatMap((step) => (step.type === "model" ? step.kind : []));
      expect(kinds).toEqual(["routing", "generation", "verification", "generation"]);
    },
  );

  test("keeps the identity by which the SDK knows a tool", async () => {
    const agent = searcher(await testProvider(callsInTurn([search, search], search)), nothing);
    const { invoke } = agent.tools[0];
    expect((await withRun({}, () => agents.run(agent, "Why?"))).spent.toolCalls).toBe(3);
    expect(agent.tools[0].invoke).toBe(invoke);
  });

  test("goes on after a tool with an output schema is refused", async () => {
    const agent = searcher(await testProvider(alwaysSearches(2)), () => ({ hits: 0 }), {
      outputSchema: z.object({ hits: z.number() }),
    });
    const { value } = await withRun({ ceilings: { toolCalls: 1 } }, () => agents.run(agent, "Why?"));
    expect(value.finalOutput).toBe("My answer.");
  });
});
