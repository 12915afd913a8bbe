import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { flush, meteredTool, register, withRun } from "../packages/instrumentation/index.ts";
import { tenantLimit, testAgents } from "./support/agents.ts";
import { controlCases } from "./support/control-cases.ts";
import { asker, greedy, greedyProgram, twoCents } from "./support/greedy.ts";
import { limitCases } from "./support/limit-cases.ts";
import { testProvider } from "./support/provider.ts";
import { testRedis } from "./support/redis.ts";
import { repositoryRoot, runNode } from "./support/run-node.ts";
import { tempFolder } from "./support/temp-folder.ts";

const spend = (usd) => meteredTool("spend", () => {}, { usd })();

function inProcesses(count, program, provider, redis, policy = {}) {
  const config = join(tempFolder({ "policy.json": JSON.stringify(policy) }), "policy.json");
  const env = {
    ...provider.env,
    RUNLEDGER_REDIS_URL: redis.url,
    RUNLEDGER_CONFIG: config,
    OTEL_TRACES_EXPORTER: "none",
  };
  return Promise.all(Array.from({ length: count }, () => runNode(greedyProgram(program), { env })));
}

const onRedis = async () => ({ RUNLEDGER_REDIS_URL: (await testRedis()).url });
describe("limits on Redis", () => limitCases(onRedis));
describe("control through Redis", () => controlCases(onRedis));

test("the limit holds though Redis restarts with no data", async () => {
  const redis = await testRedis();
  const provider = await testProvider(async ({ index }) => {
    if (index === 100) await redis.kill().then(redis.start);
    return { outputTokens: 2000, delayMs: 30 };
  });
  const persistent =
    '(async () => { for (let n = 0; n < 12; n++) await withRun({ tenant: "acme" }, work).then(() => new Promise((go) => setTimeout(go, 400))) })()';
  await inProcesses(4, persistent, provider, redis, tenantLimit(5));
  expect(provider.bill().usd).toSatisfy((usd) => usd >= 4.5 && usd <= 5);
});

test("what 0.2.0 has counted still counts, and stays in the field that it reads", async () => {
  const redis = await testRedis();
  const key = `runledger:limit:tenant:315360000000:${Math.floor(Date.now() / 315_360_000_000)}:old`;
  await redis.command("HSET", key, "drawn", "4000000000", "holder:of-0.2.0", "4000000000");
  register({ ...tenantLimit(5), pool: { url: redis.url } });
  const attempt = async () => (await withRun({ tenant: "old" }, () => spend(0.6))).exceeded;
  expect([await attempt(), await attempt()]).toEqual([undefined, "limits.tenant"]);
  await flush();
  expect(await redis.command("HGET", key, "drawn")).toBe("4600000000\n");
});

test("an outage is logged and named, and is not told to the user as a spent budget", async () => {
  const redis = await testRedis();
  await redis.kill();
  const policy = { ...tenantLimit(5), defaults: { exhaustedMessage: "Over budget." } };
  const { start } = await testAgents(policy, { env: { RUNLEDGER_REDIS_URL: redis.url } });
  const agent = start(`const first = await acme(() => post({ model: "gpt-4o", stream: true }));
    console.log(first.exceeded);
    while ((await acme(cent)).exceeded) await sleep(100);`);
  await agent.waitFor(/^pool\.unavailable\n/);
  await redis.start();
  expect((await agent.exited).stderr).toMatch(
    /^runledger: pool.unavailable: .*ECONNREFUSED.*\n.*is available again.\n$/,
  );
});

test("a bundle of ES modules reaches Redis", async () => {
  const redis = await testRedis();
  const outfile = join(tempFolder(), "agent.mjs");
  const contents = `import { meteredTool, register, withRun } from "runledger";
    register(${JSON.stringify({ ...tenantLimit(5), pool: { url: redis.url } })});
    console.log((await withRun({ tenant: "acme" }, meteredTool("spend", () => {}, { usd: 1 }))).status);`;
  await build({
    stdin: { contents, resolveDir: repositoryRoot },
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
  });
  expect(await runNode([outfile])).toMatchObject({ stdout: "ok\n", stderr: "" });
});

test("a tenant's account does not keep the run that drew on it alive", async () => {
  const [redis, provider] = await Promise.all([testRedis(), testProvider()]);
  const program = `(async () => {
    const { setFlagsFromString } = await import("node:v8");
    setFlagsFromString("--expose-gc");
    const gc = (await import("node:vm")).runInNewContext("gc");
    const { meteredTool } = await import("runledger");
    const runs = [];
    for (let n = 0; n < 50; n++)
      await withRun({ tenant: "t" + n }, (run) => runs.push(new WeakRef(run)) && meteredTool("spend", () => {}, { usd: 0.01 })());
    await new Promise((go) => setTimeout(go, 10));
    gc();
    console.log(runs.filter((run) => run.deref()).length);
  })()`;
  const [{ stdout }] = await inProcesses(1, program, provider, redis, tenantLimit(100));
  expect(stdout).toMatch(/^[0-3]\n$/);
});

test("a job that is retried in other processes resumes its budget", async () => {
  const [redis, provider] = await Promise.all([testRedis(), testProvider(twoCents)]);
  const job = (body) => `withRun({ id: "job-7", ceilings: { usd: 1, tokens: 1e6 } }, ${body})`;
  await inProcesses(1, job("async () => { for (let n = 0; n < 20; n++) await ask(); }"), provider, redis);
  await inProcesses(2, job("work"), provider, redis);
  expect(provider.bill().usd).toSatisfy((usd) => usd >= 0.95 && usd <= 1);
});

test("a roomy pool is drawn on in chunks, and requests go out as written", async () => {
  const [redis, provider] = await Promise.all([testRedis(), testProvider(twoCents)]);
  register({ ...tenantLimit(1000), pool: { url: redis.url } });
  const ask = asker(provider);
  for (let run = 0; run < 100; run++) await withRun({ tenant: "roomy" }, () => Promise.all([ask(), ask()]));
  const draws = Number(/cmdstat_evalsha:calls=(\d+)/.exec(await redis.command("INFO", "commandstats"))[1]);
  expect(draws).toBeLessThan(200 / 5);
  expect(provider.requests.filter((request) => request.cap !== undefined)).toEqual([]);
});

test.each([
  ["refuse", "pool.unavailable"],
  ["allow", "toolCalls"],
])(
  "with Redis down and whenDown: %s, a run uses up its allowance and is stopped by %s",
  async (whenDown, exceeded) => {
    const redis = await testRedis();
    register({ ...tenantLimit(1000), pool: { url: redis.url, whenDown } });
    const result = await withRun({ tenant: whenDown, ceilings: { toolCalls: 100 } }, async () => {
      await spend(0.01);
      await redis.kill();
      for (;;) await spend(0.01);
    });
    expect(result.exceeded).toBe(exceeded);
    expect(result.spent.toolCalls).toBeGreaterThan(1);
  },
);

test("one worker can use nearly all of a supervisor's pool, which takes back what it needs", async () => {
  const [redis, provider] = await Promise.all([testRedis(), testProvider(twoCents)]);
  register({ pool: { url: redis.url } });
  const result = await withRun({ ceilings: { usd: 1 } }, async (run) => {
    const lease = await run.lease();
    await spend(0.2);
    const worker = await withRun({ lease: lease.carrier }, greedy(asker(provider)));
    lease.settle(worker.receipt);
  });
  expect(provider.bill().usd).toSatisfy((usd) => usd >= 0.5 && usd <= 0.8);
  expect(result.spent.usd).toBeCloseTo(provider.bill().usd + 0.2, 9);
});

test("a lease delivered to two processes cannot be spent twice", async () => {
  const [redis, provider] = await Promise.all([testRedis(), testProvider(twoCents)]);
  register({ pool: { url: redis.url } });
  const result = await withRun({ ceilings: { usd: 1 } }, async (run) => {
    const lease = await run.lease();
    const program = `withRun({ lease: ${JSON.stringify(lease.carrier)} }, work).then((result) => console.log(result.receipt))`;
    const [first] = await inProcesses(2, program, provider, redis);
    lease.settle(first.stdout);
  });
  expect(provider.bill().usd).toSatisfy((usd) => usd >= 0.8 && usd <= result.spent.usd + 1e-9);
  expect(result.spent.usd).toBeLessThanOrEqual(1);
});
