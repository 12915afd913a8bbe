import { existsSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { meteredTool, register, remainingFor, withRun } from "../packages/instrumentation/index.ts";
import { processRunledger } from "../packages/instrumentation/register.ts";
import { tenantLimit, testAgents } from "./support/agents.ts";
import { limitCases } from "./support/limit-cases.ts";
import { testProvider } from "./support/provider.ts";
import { startWebhook } from "./support/webhook.ts";

const spend = (usd) => meteredTool("spend", () => {}, { usd })();
const attempt = async (naming, usd) => (await withRun(naming, () => spend(usd))).exceeded;

describe("in a file", () => limitCases(async () => ({})));

describe("the file", () => {
  test("is beside the policy, and an agent says so", async () => {
    const { run, folder } = await testAgents(tenantLimit(1));
    expect((await run("")).stderr).toBe(`runledger: the pool is ${join(folder, "pool.db")}\n`);
  });

  test.each([
    ["in shadow mode", { ...tenantLimit(1), mode: "shadow" }],
    ["with pool: memory", { ...tenantLimit(1), pool: "memory" }],
    ["for an id alone", { defaults: { ceilings: { usd: 1 } } }],
  ])("is not made %s", async (_, policy) => {
    const { run, folder } = await testAgents(policy);
    const { stdout, stderr } = await run(
      'console.log((await withRun({ tenant: "a", id: "j" }, () => spend(0.1))).status)',
    );
    expect([stdout, stderr, existsSync(join(folder, "pool.db"))]).toEqual(["ok\n", "", false]);
  });

  test("that cannot be opened leaves limits per process, and start-up says so", async () => {
    const { run } = await testAgents(tenantLimit(1), {
      env: { RUNLEDGER_DATA: join(import.meta.filename, "data") },
    });
    const { stdout, stderr } = await run(
      "for (const n of [1, 2]) console.log((await acme(() => spend(0.6))).exceeded)",
    );
    expect(stdout).toBe("undefined\nlimits.tenant\n");
    expect(stderr).toMatch(/^runledger: limits are per process, since the pool .* cannot be opened: ENOTDIR/);
  });
});

test("several limits hold at once, and one within a class counts only that class", async () => {
  register({
    pool: "memory",
    limits: [
      { per: "tenant", usd: 3, window: "3650d" },
      { per: "user", usd: 2, window: "3650d" },
    ],
    classes: { coding: tenantLimit(1) },
  });
  const coding = { tenant: "many", taskClass: "coding" };
  expect([await attempt(coding, 0.8), await attempt(coding, 0.8)]).toEqual([undefined, "limits.tenant"]);
  const ada = { tenant: "many", user: "ada" };
  expect([await attempt(ada, 1.5), await attempt(ada, 0.6)]).toEqual([undefined, "limits.user"]);
  expect(await remainingFor({ tenant: "many" })).toMatchObject([
    { per: "tenant", window: "3650d", usd: 3, spentUsd: 2.3, remainingUsd: 0.7 },
    { taskClass: "coding", usd: 1, spentUsd: 0.8 },
  ]);
  await expect(remainingFor({ tennant: "many" })).rejects.toThrow("takes a tenant, user or taskClass");
});

test("a month ends at midnight in the time zone, and a refusal says when", async () => {
  register({
    pool: "memory",
    timezone: "Europe/Berlin",
    limits: [{ per: "tenant", usd: 1, window: "month" }],
  });
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime("2027-03-31T21:59:00Z");
  await attempt({ tenant: "monthly" }, 0.9);
  const { value } = await withRun({ tenant: "monthly" }, () => spend(0.2).catch((error) => error));
  expect(value.resetsAt).toBe("2027-03-31T22:00:00.000Z");
  expect(value.message).toContain(
    '$1.00 a month for tenant "monthly" has too little left. It resets at 2027-03-31T22:00',
  );
  vi.setSystemTime("2027-03-31T22:00:00Z");
  expect(await attempt({ tenant: "monthly" }, 0.9)).toBeUndefined();
});

test("a quote counts all that is left of a limit, drawn or not", async () => {
  register({ pool: "memory", ...tenantLimit(10) });
  await attempt({ tenant: "quoted" }, 4);
  const affordable = (run) => [5.9, 6.1].map((usd) => run.price({ tool: "spend", usd }).affordable);
  expect((await withRun({ tenant: "quoted" }, affordable)).value).toEqual([true, false]);
});

test("a hundred uncapped runs at once that fit a limit are all left whole", async () => {
  register({ pool: "memory", ...tenantLimit(20) });
  const provider = await testProvider(() => ({ outputTokens: 12_000, delayMs: 20 }));
  const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "scripted" });
  const ask = () =>
    openai.chat.completions.create({ model: "gpt-5", messages: [{ role: "user", content: "Hi" }] });
  const results = await Promise.all(Array.from({ length: 100 }, () => withRun({ tenant: "crowd" }, ask)));
  expect(new Set(results.map(({ status }) => status))).toEqual(new Set(["ok"]));
  expect(provider.bill().usd).toBeCloseTo(12, 1);
});

test("a limit alerts once it is used up to warnAt, and not below that", async () => {
  const webhook = await startWebhook();
  register({ pool: "memory", ...tenantLimit(1, { warnAt: "80%" }), alerts: { webhook: webhook.url } });
  await attempt({ tenant: "calm" }, 0.79);
  await attempt({ tenant: "busy" }, 0.8);
  await expect
    .poll(() => webhook.received, { timeout: 10_000 })
    .toMatchObject([{ kind: "limit_warning", name: "busy" }]);
});

test("exhaustedMessage can differ by cause", async () => {
  const exhaustedMessage = { default: "Too dear.", limits: "Back at {resetsAt}." };
  register({ pool: "memory", ...tenantLimit(0), defaults: { exhaustedMessage } });
  const openai = new OpenAI({ baseURL: `${(await testProvider()).url}/v1`, apiKey: "scripted" });
  const chat = () =>
    openai.chat.completions
      .stream({ model: "gpt-4o", messages: [{ role: "user", content: "Hi" }] })
      .finalContent();
  expect((await withRun({ tenant: "none" }, chat)).value).toMatch(/^Back at 20\d\d-.*Z\.$/);
  expect((await withRun({ ceilings: { usd: 0 } }, chat)).value).toBe("Too dear.");
});

test("a top-up names its limit where there are several", async () => {
  const { command, json } = await testAgents({
    limits: ["day", "month"].map((window) => ({ per: "tenant", usd: 1, window })),
  });
  const add = ["limits", "add", "--tenant", "new", "--usd", "2"];
  expect(await command(...add)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--window day, --window month"),
  });
  expect(await json(...add, "--window", "month")).toMatchObject([{ window: "month", usd: 3 }]);
});

test("only a tenant's first step waits for the pool, until its allowance has expired", async () => {
  register({ pool: "memory", ...tenantLimit(200) });
  const { pools, runtime } = processRunledger();
  const send = vi.spyOn(pools.of(runtime.policy).pool, "send");
  const waits = () => send.mock.calls.filter(([{ key, want }]) => key.endsWith(":steady") && want > 0).length;
  onTestFinished(() => void vi.useRealTimers());
  for (let n = 0; n < 200; n++) await attempt({ tenant: "steady" }, 0.01);
  expect(waits()).toBe(1);
  vi.setSystemTime(Date.now() + 15_000);
  await attempt({ tenant: "steady" }, 0.01);
  expect(waits()).toBe(2);
});
