import { beforeEach, expect, test, vi } from "vitest";
import { definePolicy, toUsd } from "../packages/core/index.ts";
import { Replayer } from "../packages/processor/tune/index.ts";
import { processed, watchedAgent } from "./loops/watched-agent.ts";
import { slowReplies } from "./support/slow-replies.ts";
import { seeded } from "./support/spans.ts";

const send = fetch;

beforeEach(() => {
  // The SDK warns of each call to an older model.
  vi.spyOn(console, "warn").mockImplementation(() => {});
  return () => vi.unstubAllGlobals();
});

const SEED = Number(process.env.REPLAY_SEED ?? 1);
const AGENTS = Number(process.env.REPLAY_AGENTS ?? 8);

const code = (tokens) => "if (row[i] !== null) { sum += f(row[i], 0x1f); }\n".repeat((tokens * 4) / 49);
const prose = (tokens) => "The harbour was quiet, and the boats lay still. ".repeat((tokens * 4) / 48);
const cache_control = { type: "ephemeral" };
const thinking = (budget_tokens) => ({ thinking: { type: "enabled", budget_tokens }, max_tokens: 32_000 });

const sonnet = { model: "claude-sonnet-4-5", max_tokens: 8192 };
const CACHED = [
  { ...sonnet, cache_control },
  { ...sonnet, cache_control, ...thinking(31_999) },
  { model: "claude-opus-4-5", max_tokens: 16_000, cache_control: { ...cache_control, ttl: "1h" } },
  { model: "gpt-4.1" },
  { model: "gpt-5" },
];
const UNCACHED = [sonnet, { model: "claude-opus-4-5", max_tokens: 32_000 }, { model: "gpt-4o-2024-05-13" }];
const CHEAPER = { claude: "claude-haiku-4-5", gpt: "gpt-4.1-mini" };

/** One turn on a real SDK. It adds the reply and its tools' results to `messages`, and says if there were any. */
const turns = {
  async claude({ anthropic }, request, result) {
    const tools = [{ name: "read", input_schema: { type: "object" } }];
    const { content } = await anthropic.messages.create({ ...request, tools });
    const uses = content.filter(({ type }) => type === "tool_use");
    const results = uses.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: result() }));
    request.messages.push({ role: "assistant", content }, { role: "user", content: results });
    return uses.length > 0;
  },
  async gpt({ openai }, request, result) {
    const tools = [{ type: "function", function: { name: "read", parameters: { type: "object" } } }];
    const { content, tool_calls = [] } = (await openai.chat.completions.create({ ...request, tools }))
      .choices[0].message;
    const results = tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: result() }));
    request.messages.push({ role: "assistant", content, tool_calls }, ...results);
    return results.length > 0;
  },
};

function someAgent(random, request, loops) {
  const between = (least, most) => Math.round(least * (most / least) ** random());
  const text = random() < 0.5 ? code : prose;
  const reasons = request.thinking || request.model === "gpt-5";
  const [length, output, growth] = [between(5, 16), between(150, 1500), between(200, 2500)];
  const replies = Array.from({ length }, (_, turn) => {
    const outputTokens = between(output / 2, output * 2);
    const width = turn === length - 1 ? 0 : random() < 0.2 ? 3 : 1;
    const toolCalls = Array.from({ length: width }, (_, n) => ({ name: "read", arguments: { turn, n } }));
    return { outputTokens, reasoningTokens: reasons ? outputTokens >> 1 : 0, toolCalls };
  });
  const results = replies.map(() => text(between(growth / 2, growth * 2)));
  const prompts = Array.from(
    { length: loops },
    (_, n) => `Task ${n}. ${text(between(4500, 60_000 / loops))}`,
  );
  return { request, maker: request.model.startsWith("claude") ? "claude" : "gpt", replies, results, prompts };
}

function somePolicy(random, { maker }, { cost, toolCalls }) {
  const ceilings = { usd: Number((toUsd(cost) * 0.4 * 6 ** random()).toFixed(4)) };
  const policies = [
    { ceilings },
    { ceilings, ladder: { finalAnswer: "70%" } },
    { ceilings, ladder: { cheaperModel: "40%", model: CHEAPER[maker] } },
    { ceilings, keepBack: false },
    { ceilings: { ...ceilings, toolCalls: Math.ceil(toolCalls * (0.5 + random())) } },
  ];
  return policies[Math.floor(random() * policies.length)];
}

/** Runs an agent against a provider of its own, and gives the bill and what became of the run. */
async function live({ request, maker, replies, results, prompts }, defaults) {
  vi.stubGlobal(
    "fetch",
    slowReplies(send, (ms) => agent.wait(ms)),
  );
  const agent = await watchedAgent(defaults, ({ turn }) => replies[turn]);
  const loop = async (content) => {
    const asked = { ...request, messages: [{ role: "user", content }] };
    let turn = 0;
    while (await turns[maker](agent, asked, () => results[turn])) turn++;
    return turn === replies.length - 1;
  };
  const { status, value } = await agent.run(() => Promise.allSettled(prompts.map(loop)));
  const finished = status !== "exhausted" && value.every((each) => each.value);
  const verdict = !finished ? "cut" : status === "ok" ? "untouched" : "degraded";
  await agent.provider.close();
  return { verdict, usd: agent.billed(), spans: agent.spans };
}

function replayed(run, defaults) {
  const replayer = new Replayer(definePolicy({ defaults }));
  replayer.add(run);
  return { verdict: replayer.touched[0]?.verdict ?? "untouched", usd: toUsd(replayer.total.cost) };
}

test.each([
  ["cached", CACHED, 1],
  ["uncached", UNCACHED, 1],
  ["parallel", [...CACHED, ...UNCACHED], 3],
])("replay says what a policy does to %s agents", { timeout: 600_000 }, async (name, requests, loops) => {
  const random = seeded(SEED);
  const pairs = [];
  for (let n = 0; n < AGENTS; n++) {
    const agent = someAgent(random, requests[n % requests.length], loops);
    const run = processed((await live(agent, {})).spans);
    for (let tried = 0; tried < 5; tried++) {
      const policy = somePolicy(random, agent, run);
      const { verdict, usd } = await live(agent, policy);
      pairs.push({ request: agent.request, policy, real: { verdict, usd }, said: replayed(run, policy) });
    }
  }
  const share = (holds) => pairs.filter(holds).length / pairs.length;
  const total = (side) => pairs.reduce((sum, pair) => sum + pair[side].usd, 0);
  const same = ({ real, said }) => real.verdict === said.verdict;
  const near = ({ real, said }) => Math.abs(said.usd - real.usd) <= real.usd * 0.1;
  const figures = {
    name,
    runs: pairs.length,
    same: share(same),
    near: share(near),
    cost: total("said") / total("real"),
  };
  const misses = pairs.filter((pair) => !same(pair) || !near(pair)).map((pair) => JSON.stringify(pair));
  const report = [JSON.stringify(figures), ...misses].join("\n");
  if (process.env.REPLAY_SEED) console.log(report);

  expect(new Set(pairs.map(({ real }) => real.verdict))).toEqual(new Set(["untouched", "degraded", "cut"]));
  expect(figures.same, report).toBeGreaterThanOrEqual(0.95);
  // Near the ceiling, a few tokens decide which of several loops gets one more turn.
  expect(figures.near, report).toBeGreaterThanOrEqual(loops > 1 ? 0.8 : 0.95);
  expect(Math.abs(figures.cost - 1), report).toBeLessThan(0.03);
});
