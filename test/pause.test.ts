import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { meteredTool, register, withRun } from "../packages/instrumentation/index.ts";
import { processRunledger } from "../packages/instrumentation/register.ts";
import { grant, openRunsIn } from "../packages/pool/index.ts";
import { tenantLimit } from "./support/agents.ts";
import { testProvider } from "./support/provider.ts";
import { tempFolder } from "./support/temp-folder.ts";

beforeEach(() => register({}));

const patiently = { timeout: 30_000 };
const spend = (usd) => meteredTool("spend", () => {}, { usd })();
const tools = [{ type: "function", function: { name: "look", parameters: { type: "object" } } }];

/** A hand-written loop of twelve turns at a cent each, which can be taken up again where it failed. */
async function testLoop(options = {}) {
  const provider = await testProvider(({ index, toolsOff }) =>
    index >= 11 || toolsOff
      ? "Done."
      : { toolCalls: [{ name: "look", arguments: { page: index } }], outputTokens: 1000 },
  );
  const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "scripted", ...options });
  const messages = [{ role: "user", content: `Research ${provider.url}` }];
  const loop = async (signal?) => {
    for (;;) {
      const { message } = (
        await openai.chat.completions.create({ model: "gpt-4o", messages, tools }, { signal })
      ).choices[0];
      if (!message.tool_calls) return message.content;
      messages.push(message, {
        role: "tool",
        tool_call_id: message.tool_calls[0].id,
        content: `page ${messages.length}`,
      });
    }
  };
  return { provider, loop };
}

async function pausedRun() {
  const { pools, runtime } = processRunledger();
  const { pool } = pools.of(runtime.policy);
  const paused = async () => (await openRunsIn(pool)).filter(({ state }) => state === "paused");
  await expect.poll(paused, patiently).toHaveLength(1);
  const [{ runId }] = await paused();
  return { runId, grant: (usd) => grant(pool, runId, usd * 1e9, "test") };
}

test("onCeiling is asked in place of the ladder, again at each new ceiling, also from a part of the task", async () => {
  const { provider, loop } = await testLoop();
  const onCeiling = vi.fn(() => ({ usd: 0.04 }));
  const result = await withRun({ ceilings: { usd: 0.06 }, onCeiling }, () => withRun({}, () => loop()));
  expect(result).toMatchObject({ status: "ok", value: { status: "ok", value: "Done." } });
  expect(provider.requests).toHaveLength(12);
  expect(onCeiling.mock.calls.length).toBeGreaterThan(1);
  expect(provider.bill().usd).toBeLessThanOrEqual(0.06 + 0.04 * onCeiling.mock.calls.length);
});

test("a run that fits is never asked, and takes no rung on the way", async () => {
  register({ tools: { look: { optional: true } } });
  const onCeiling = vi.fn();
  const { loop } = await testLoop();
  expect((await withRun({ ceilings: { usd: 0.36 }, onCeiling }, () => loop())).status).toBe("ok");
  expect(onCeiling).not.toHaveBeenCalled();
});

test.each([
  ["gives nothing", () => undefined],
  ["throws", () => Promise.reject(new Error("No."))],
  ["does not answer within askFor", () => new Promise(() => {})],
])("when onCeiling %s, the run takes the ladder within its ceiling", async (_, answer) => {
  register({ defaults: { askFor: 100 } });
  const { provider, loop } = await testLoop();
  const onCeiling = vi.fn(answer);
  const result = await withRun({ ceilings: { usd: 0.06 }, onCeiling }, () => loop());
  expect(result).toMatchObject({ status: "degraded", reasons: ["final_answer"], value: "Done." });
  expect([onCeiling.mock.calls.length, provider.bill().usd <= 0.06]).toEqual([1, true]);
});

test("a pause is not on the wall clock or maxWait, and aborted attempts are no retries and ask nothing again", async () => {
  register({ defaults: { maxWait: 50, loops: "stop" } });
  const { provider, loop } = await testLoop();
  let answer;
  const onCeiling = vi.fn(() => new Promise((resolve) => (answer = resolve)));
  const result = await withRun(
    { ceilings: { usd: 0.06, retries: 0, wallClock: "1h" }, onCeiling },
    async (run) => {
      const impatiently = async () => {
        const controller = new AbortController();
        const timer = setInterval(() => answer && controller.abort(), 100);
        await expect(loop(controller.signal)).rejects.toThrow("aborted");
        clearInterval(timer);
      };
      await impatiently();
      const left = run.remaining.ms;
      for (let attempt = 0; attempt < 6; attempt++) await impatiently();
      expect(run.remaining.ms).toBeCloseTo(left, 1);
      answer({ usd: 1 });
      return loop();
    },
  );
  expect(result).toMatchObject({ status: "ok", spent: { usd: expect.closeTo(provider.bill().usd, 9) } });
  expect([onCeiling.mock.calls.length, provider.requests.length, result.trajectory.length]).toEqual([
    1, 12, 23,
  ]);
});

test("a grant does not pass a tenant's limit, and a limit does not ask", async () => {
  register({ pool: "memory", ...tenantLimit(3) });
  const onCeiling = vi.fn(() => ({ usd: 100 }));
  const result = await withRun({ tenant: "asks", ceilings: { usd: 1 }, onCeiling }, async () => {
    for (;;) await spend(0.7);
  });
  expect(result).toMatchObject({ exceeded: "limits.tenant", spent: { usd: 2.8 } });
  expect(onCeiling).toHaveBeenCalledOnce();
});

test("a conversation whose caller gave up does not go idle, and its next call uses the grant", async () => {
  register({ pool: "memory", defaults: { ceilings: { usd: 0.06 }, atCeiling: "ask", idle: "1s" } });
  const { provider, loop } = await testLoop();
  const controller = new AbortController();
  const first = loop(controller.signal).catch(() => "gave up");
  const { runId } = await pausedRun();
  controller.abort();
  expect(await first).toBe("gave up");
  await sleep(1500);
  const again = await pausedRun();
  expect(again.runId).toBe(runId);
  const [sent, resumed] = [provider.requests.length, loop()];
  await sleep(100);
  expect(provider.requests).toHaveLength(sent);
  await again.grant(1);
  expect([await resumed, provider.requests.length]).toEqual(["Done.", 12]);
});

test("a job that gave up is still listed, and its next attempt uses the grant", async () => {
  register({ pool: "memory", defaults: { ceilings: { usd: 0.06 }, atCeiling: "ask" } });
  const { provider, loop } = await testLoop();
  const controller = new AbortController();
  const first = withRun({ id: "job" }, () => loop(controller.signal)).catch(() => "gave up");
  await pausedRun();
  controller.abort();
  await first;
  const ended = await pausedRun();
  const second = withRun({ id: "job" }, () => loop());
  await ended.grant(1);
  expect([(await second).status, provider.requests.length]).toEqual(["ok", 12]);
});

test.each([
  ["in memory", () => ({ pool: "memory" })],
  ["in a file", () => void vi.stubEnv("RUNLEDGER_DATA", tempFolder({}))],
])("a later attempt has what is left of an earlier grant %s, and no more", async (_, pool) => {
  onTestFinished(() => vi.unstubAllEnvs());
  register({ ...pool(), control: true, defaults: { ceilings: { usd: 0.1 } } });
  const attempt = (id, usd, answer) => {
    const onCeiling = vi.fn(() => answer);
    return withRun({ id, onCeiling }, () => spend(usd)).then(({ status }) => [
      status,
      onCeiling.mock.calls.length,
    ]);
  };
  expect(await attempt("granted", 0.2, { usd: 1 })).toEqual(["ok", 1]);
  expect(await attempt("granted", 0.5)).toEqual(["ok", 0]);
  expect(await attempt("granted", 0.5)).toEqual(["exhausted", 1]);
  expect(await attempt("another", 0.5)).toEqual(["exhausted", 1]);
});

test("the attempts at a conversation's first call join one pause", async () => {
  register({ pool: "memory", defaults: { ceilings: { usd: 0.001 }, atCeiling: "ask" } });
  const { loop } = await testLoop({ timeout: 300, maxRetries: 0 });
  await expect(loop()).rejects.toThrow("timed out");
  await expect(loop()).rejects.toThrow("timed out");
  await sleep(1000);
  await (await pausedRun()).grant(1);
  await expect.poll(() => loop().catch(String), patiently).toBe("Done.");
});
