import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  admitModel,
  admitTool,
  CallHistory,
  definePolicy,
  Ledger,
  noTokens,
  settleModel,
  TOOL_CALLS,
  toUsd,
} from "../index.ts";

const policy = definePolicy({
  models: { claude: { input: 3, cacheRead: 0.3, cacheWrite: 3.75, output: 15, maxOutputTokens: 64_000 } },
  tools: { browse: { optional: true } },
});
const price = policy.prices.find({ model: "claude", provider: "", at: 0 });
const place = { kind: "generation" };
const moment = { now: 0, mayWait: true, contenders: 1 };

/** A tool loop on a provider that, like Claude, caches a conversation together with its settings. */
function loop(ceilings, { context, growth = 800, output = 200, turns = 500, misses = [], ...agent }) {
  const { obeys = true, thinking, widths = [1], tools = ["search"] } = agent;
  const ledger = new Ledger({ policy: policy.forClass("test", { ceilings }), now: 0 });
  const history = new CallHistory();
  const run = { billed: 0, ordinary: 0, changes: 0, answered: false, ledger, settings: [] };
  let cached = 0;
  let insists = false;
  for (let turn = 0; turn < turns; ) {
    const input = context + turn * growth;
    const call = {
      model: "claude",
      price,
      inputTokens: Math.ceil(cached + (input - cached) * (turn === 0 ? 1 : 1.5)),
      countedTokens: turn === 0 ? input : cached,
      cachedTokens: cached,
      cachesSettings: true,
      thinkingCap: thinking && thinking + 1,
      exposure: { cacheWrite: "5m" },
      maxOutputTokens: 32_000,
      leastOutputTokens: thinking ? 1025 : 1,
      choices: 1,
      reasons: thinking !== undefined,
      tools,
      history,
      insists,
    };
    const plan = admitModel(ledger, place, call, moment);
    if (plan.type !== "admit") break;

    const budget = thinking && (plan.outputTokens > thinking ? thinking : plan.outputTokens >> 1);
    const settings = JSON.stringify([
      plan.toolsOff,
      plan.oneTool,
      plan.keepCache ? [] : plan.dropTools,
      budget,
    ]);
    const changed = turn > 0 && settings !== run.settings.at(-1);
    if (changed || turn === 0) run.settings.push(settings);
    run.changes += Number(changed);
    const cacheRead = changed || misses.includes(turn) ? 0 : cached;
    const tokens = { ...noTokens(), cacheRead, cacheWrite: input - cacheRead, output };
    const cost = price.cost({ tokens }).total;
    const answers = plan.toolsOff || (plan.final && obeys) || turn === turns - 1;
    const toolCalls = answers ? 0 : plan.oneTool ? 1 : widths[turn % widths.length];
    const result = { cost, tokens, answered: true, measured: true, cut: false, toolCalls, durationMs: 0 };
    settleModel(ledger, place, plan, result, 0);
    run.billed += toUsd(cost);
    if (!plan.final && !changed) run.ordinary += toUsd(cost);
    cached = input;
    run.answered = answers;
    if (answers) break;
    insists = toolCalls > (plan.mostToolCalls ?? Infinity);
    if (insists) continue;
    for (let n = 0; n < toolCalls; n++) {
      const { hold } = admitTool(ledger, { kind: "tool" }, { name: "search", inReply: true }, moment);
      hold.settle(hold.amount);
    }
    turn++;
  }
  return run;
}

describe("a cached tool loop", () => {
  const seeded = { seed: 14, numRuns: 200 };
  const usd = fc.integer({ min: 5, max: 500 }).map((cents) => cents / 100);
  const agent = {
    context: fc.integer({ min: 1000, max: 150_000 }),
    growth: fc.integer({ min: 300, max: 3000 }),
    output: fc.integer({ min: 20, max: 300 }),
    obeys: fc.boolean(),
    thinking: fc.constantFrom(undefined, 4000, 31_999),
    tools: fc.constantFrom(["search"], ["search", "browse"]),
  };

  test("stays within its ceiling whichever turns miss the cache", () => {
    const missing = fc.record({ ...agent, misses: fc.array(fc.nat(40), { maxLength: 30, size: "max" }) });
    fc.assert(
      fc.property(usd, missing, (usd, shape) => {
        expect(loop({ usd }, shape).billed).toBeLessThanOrEqual(usd);
      }),
      seeded,
    );
  });

  test("ends in an answer if it has room for three cold turns, and never goes back to an earlier setting", () => {
    fc.assert(
      fc.property(usd, fc.record(agent), (usd, shape) => {
        fc.pre(usd > 3 * (shape.context + 10_000) * 3.75e-6);
        const { answered, settings } = loop({ usd }, shape);
        expect(answered).toBe(true);
        expect(new Set(settings).size).toBe(settings.length);
      }),
      seeded,
    );
  });

  test("is left alone under a ceiling a little over its floor", () => {
    const { ledger, billed } = loop({ usd: 1.49 }, { context: 100_000, turns: 12 });
    expect([ledger.outcome.status, billed]).toEqual(["ok", expect.closeTo(0.8, 1)]);
  });

  test.each([
    [true, 0],
    [false, 1],
  ])("is asked for its answer in words first (the model obeys: %s)", (obeys, changes) => {
    const run = loop({ usd: 5 }, { context: 100_000, obeys });
    expect(run).toMatchObject({ answered: true, changes });
    expect(run.ordinary).toBeGreaterThan(4);
  });

  test("with a large context and thinking budget keeps its cache to the end", () => {
    const run = loop({ usd: 5 }, { context: 120_000, growth: 500, thinking: 31_999 });
    expect(run).toMatchObject({ answered: true, changes: 0 });
    expect(run.ordinary).toBeGreaterThan(4);
  });

  test("keeps its thinking budget as written while that fits", () => {
    const { settings } = loop({ usd: 5 }, { context: 20_000, turns: 30, thinking: 31_999 });
    expect(settings).toEqual(["[false,false,[],31999]"]);
  });

  test("gives up a thinking budget that is worth far more than its cache, and goes on", () => {
    const run = loop({ usd: 0.6 }, { context: 2000, growth: 300, thinking: 31_999 });
    expect(run.answered).toBe(true);
    expect(run.ordinary).toBeGreaterThan(0.35);
  });

  test("keeps its cache under a tool ceiling that it stays within", () => {
    const run = loop({ toolCalls: 10 }, { context: 20_000, turns: 5, widths: [3, 3, 3, 1] });
    expect(run).toMatchObject({ answered: true, changes: 0 });
  });

  test("is held to one call at a time once it has asked for too many", () => {
    const { answered, ledger } = loop({ toolCalls: 10 }, { context: 20_000, widths: [4], obeys: false });
    expect([answered, ledger.account.spent[TOOL_CALLS]]).toEqual([true, 10]);
  });
});
