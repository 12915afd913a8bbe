import { expect, test } from "vitest";
import { alwaysCalls } from "../support/loops.ts";
import { testProvider } from "../support/provider.ts";
import { node, runExec } from "./run-exec.ts";

/** A Node child asks `exec` for admission. Without `NODE_OPTIONS` it is like any program, and goes through the gate. */
const CHILDREN = [
  ["a Node child", node],
  ["any other program", (source) => ["env", "NODE_OPTIONS=", ...node(source)]],
];

const claudeLoop = (tokens, body) => `
  import Anthropic from "@anthropic-ai/sdk";
  const client = new Anthropic();
  const code = (tokens) => "if (row[i] !== null) { sum += f(row[i], 0x1f); }\\n".repeat(tokens * 4 / 49);
  const messages = [{ role: "user", content: code(${tokens}) }];
  const tools = [{ name: "search", input_schema: { type: "object" } }];
  for (;;) {
    const request = { model: "claude-sonnet-4-5", messages, tools, cache_control: { type: "ephemeral" } };
    const { content } = await client.messages.stream({ ...request, ...${JSON.stringify(body)} }).finalMessage();
    const use = content.find(({ type }) => type === "tool_use");
    if (!use) break;
    const result = { type: "tool_result", tool_use_id: use.id, content: code(100) };
    messages.push({ role: "assistant", content }, { role: "user", content: [result] });
  }
  console.log("answered");`;

test.each(CHILDREN)(
  "a thinking agent in %s uses most of its budget and answers, and a script can tell",
  async (_, child) => {
    const provider = await testProvider(
      alwaysCalls(["search"], { outputTokens: 800, reasoningTokens: 500, ignoresWords: true }),
    );
    const body = { max_tokens: 32_000, thinking: { type: "enabled", budget_tokens: 31_999 } };
    const { code, stdout, summary } = await runExec(
      ["--usd", "5", "--strict"],
      child(claudeLoop(135_000, body)),
      { env: provider.env },
    );
    const rewrites = provider.requests.slice(1).filter(({ tokens }) => tokens.cacheRead === 0);
    expect([code, stdout, summary.status, rewrites.length]).toEqual([123, "answered\n", "degraded", 1]);
    expect(provider.bill(({ toldToAnswer }) => !toldToAnswer).usd).toBeGreaterThan(4);
    expect(summary.usd).toBeCloseTo(provider.bill().usd, 8);
    expect(summary.usd).toBeLessThanOrEqual(5);
  },
);

test.each(CHILDREN)("the input of %s is counted where the estimate would refuse it", async (_, child) => {
  const provider = await testProvider();
  const command = child(claudeLoop(50_000, { max_tokens: 1000, tools: [] }));
  const { code, summary } = await runExec(["--usd", "0.22", "--strict"], command, { env: provider.env });
  expect([code, summary.status, provider.counts.length]).toEqual([0, "ok", 1]);
});

test.each(CHILDREN)("a background response that %s polls is charged once", async (_, child) => {
  const provider = await testProvider(() => ({ inputTokens: 40, outputTokens: 3000, polls: 2 }));
  const source = `
    import OpenAI from "openai";
    const { responses } = new OpenAI();
    const { id } = await responses.create({ model: "gpt-5", input: "Go", background: true });
    for (let n = 0; n < 5; n++) console.log((await responses.retrieve(id)).status);`;
  const { stdout, summary } = await runExec(["--usd", "2"], child(source), { env: provider.env });
  expect(stdout).toMatch(/(completed\n){3}$/);
  expect(summary).toMatchObject({ usd: 0.03005, estimatedUsd: 0, heldUsd: 0, modelCalls: 1 });
});
