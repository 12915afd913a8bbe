import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { gatedFetch } from "../packages/instrumentation/adapters/fetch/fetch.ts";
import { Runledger } from "../packages/instrumentation/register.ts";
import { isBudgetError } from "../packages/instrumentation/run/budget-error.ts";
import { manualClock, model, runsOf, user, writer } from "./support/joining.ts";
import { testProvider } from "./support/provider.ts";

// Each test has a runtime of its own, which listens for the exit.
process.setMaxListeners(0);

const write = writer(1);

/** Real SDKs in a process that marks no boundary. */
async function setUp(ceilings, script) {
  const provider = await testProvider(script);
  const clock = manualClock();
  const runledger = new Runledger({ clock, env: {} });
  runledger.runtime.usePolicy({ defaults: { ceilings } });
  const options = { apiKey: "scripted", fetch: gatedFetch(runledger.gate, fetch) };
  const openai = new OpenAI({ ...options, baseURL: `${provider.url}/v1` });
  const anthropic = new Anthropic({ ...options, baseURL: provider.url, timeout: 60_000 });
  const ask = async (messages) =>
    model((await openai.chat.completions.create({ model: "gpt-4o", messages })).choices[0].message.content);
  return { provider, clock, ask, anthropic, runs: runsOf(runledger.runtime) };
}

const refusalOf = (work) =>
  work.then(
    () => expect.unreachable("it was never refused"),
    (error) => (isBudgetError(error) ? error : Promise.reject(error)),
  );

async function talk(ask, turns, { window = Infinity, between = () => {} } = {}) {
  const messages = [user("hi")];
  for (let turn = 0; turn < turns; turn++) {
    messages.push(await ask(messages.slice(-window)), user("More."));
    between();
  }
}

test.each(["Hello.", "Secret 0."])(
  'one user opens with "hi" and uses up the run; another, who was told "%s" elsewhere, has their own',
  async (greeting) => {
    const { provider, ask, runs } = await setUp({ usd: 0.05 }, ({ index }) => ({
      text: `Secret ${index}.`,
      outputTokens: 900,
    }));
    const { partial } = await refusalOf(talk(ask, 50));
    const first = provider.bill();
    expect(partial).toMatch(`Secret ${first.requests - 1}.`);
    expect(first.usd).toBeLessThanOrEqual(0.05);

    await ask([user("hi"), model(greeting), user("Where were we?")]);
    expect(runs.map((run) => run.spent.usd)).toEqual(
      [first.usd, provider.requests.at(-1).usd].map((usd) => expect.closeTo(usd, 9)),
    );
  },
);

test.each([80, 1200])(
  "a loop that keeps its last six messages, of %i characters, stops at $0.25",
  async (length) => {
    const { provider, ask, runs } = await setUp({ usd: 0.25 }, () => ({
      text: write(length),
      outputTokens: 1000,
    }));
    expect(await refusalOf(talk(ask, 300, { window: 6 }))).toMatchObject({ exceeded: "usd" });
    expect(runs).toHaveLength(1);
    expect(provider.bill().usd).toBeLessThanOrEqual(0.25);
    expect(provider.bill().usd).toBeGreaterThan(0.2);
  },
);

/** Reads files, hands a search to a sub-agent now and then, and sums its history up when that grows long. */
async function codingAgent(anthropic, task, { isMain = true, compactions = Infinity } = {}) {
  const tools = ["read", ...(isMain ? ["delegate"] : [])].map((name) => ({
    name,
    input_schema: { type: "object" },
  }));
  const create = (body) =>
    anthropic.messages.stream({ model: "claude-sonnet-4-5", max_tokens: 8000, ...body }).finalMessage();
  let messages = [user(task)];
  for (let compacted = 0; compacted < compactions; ) {
    const { content } = await create({ system: isMain ? "You code." : "You search.", messages, tools });
    const use = content.find(({ type }) => type === "tool_use");
    if (!use) return content[0]?.text;
    const output =
      use.name === "read"
        ? write(8000)
        : await codingAgent(anthropic, `Task: ${use.input.prompt}`, { isMain: false });
    messages.push(model(content), user([{ type: "tool_result", tool_use_id: use.id, content: output }]));
    if (messages.length < 12) continue;
    const summary = await create({ system: "You summarise.", messages: [...messages, user("Sum it up.")] });
    messages = [user(`This goes on from earlier work.\n\n${summary.content[0].text}`)];
    compacted++;
  }
}

function coder({ messages, turn, tools, toolsOff, toldToAnswer }) {
  const outputTokens = 4000;
  if (toolsOff || toldToAnswer || (messages[0].text === "You search." && turn === 2))
    return { text: write(900), outputTokens };
  const delegates = tools.includes("delegate") && turn === 2;
  const call = delegates
    ? { name: "delegate", arguments: { prompt: write(80) } }
    : { name: "read", arguments: { turn } };
  return { toolCalls: [call], outputTokens };
}

test("a coding agent that compacts its history and starts sub-agents is one run, of at most $5", async () => {
  const { provider, anthropic, runs } = await setUp({ usd: 5 }, coder);
  await codingAgent(anthropic, "Fix the build.", { compactions: 20 }).catch((error) =>
    expect(isBudgetError(error)).toBe(true),
  );
  const [main, ...workers] = runs;
  expect(workers.length).toBeGreaterThan(3);
  expect(workers.every(({ parent }) => parent === main)).toBe(true);
  expect(main.spent.usd).toBeCloseTo(provider.bill().usd, 9);
  expect(provider.bill().usd).toBeLessThanOrEqual(5);
  expect(provider.bill().usd).toBeGreaterThan(4);
});

test("two such agents whose work fits are left alone, and each pays for its own", async () => {
  const { provider, anthropic, runs } = await setUp({ usd: 5 }, coder);
  await Promise.all([1, 2].map((compactions) => codingAgent(anthropic, "Fix the build.", { compactions })));
  const mains = runs.filter(({ parent }) => !parent);
  expect(mains.map((run) => run.trajectory.totals.modelCalls).sort()).toEqual([10, 20]);
  expect(mains.flatMap((run) => run.ledger.outcome.reasons)).toEqual([]);
  expect(mains[0].spent.usd + mains[1].spent.usd).toBeCloseTo(provider.bill().usd, 9);
});

test("a person chats for ten minutes under a wall clock of five", async () => {
  const { provider, ask, clock, runs } = await setUp({ wallClock: "5m" }, () => void clock.pass(2000));
  await talk(ask, 12, { between: () => clock.pass(50_000) });
  expect([provider.bill().requests, runs.length, runs[0].spent.ms]).toEqual([12, 1, 24_000]);
  expect(runs[0].ledger.outcome.reasons).toEqual([]);
});

test("the model's own time still uses that clock up", async () => {
  const { provider, ask, clock } = await setUp({ wallClock: "5m" }, () => void clock.pass(70_000));
  const refusal = await refusalOf(talk(ask, 12, { between: () => clock.pass(50_000) }));
  expect([refusal.exceeded, provider.bill().requests]).toEqual(["wallClock", 4]);
});
