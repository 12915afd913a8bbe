import { join } from "node:path";
import { expect, test } from "vitest";
import { meteredTool, register, withRun } from "../packages/instrumentation/index.ts";
import { asker, greedy, greedyProgram, twoCents } from "./support/greedy.ts";
import { testProvider } from "./support/provider.ts";
import { testRedis } from "./support/redis.ts";
import { runNode } from "./support/run-node.ts";
import { tempFolder } from "./support/temp-folder.ts";

// So long a window that no test straddles its end.
const tenantLimit = (usd) => ({ limits: [{ per: "tenant", usd, window: "3650d" }] });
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

test("eight processes sharing a tenant limit use it and never pass it", async () => {
  const [redis, provider] = await Promise.all([testRedis(), testProvider(twoCents)]);
  const ended = await inProcesses(
    8,
    'withRun({ tenant: "acme" }, work).then((result) => console.log(result.exceeded))',
    provider,
    redis,
    tenantLimit(5),
  );
  expect(ended.map(({ stdout, stderr }) => stdout + stderr)).toEqual(Array(8).fill("limits.tenant\n"));
  expect(provider.bill().usd).toSatisfy((usd) => usd >= 4.8 && usd <= 5);
});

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

test("a process that ends gives back what it drew and left", async () => {
  const [redis, provider] = await Promise.all([testRedis(), testProvider(twoCents)]);
  await inProcesses(1, 'withRun({ tenant: "acme" }, ask)', provider, redis, tenantLimit(100));
  const key = (await redis.command("KEYS", "*")).trim();
  expect(Number(await redis.command("HGET", key, "drawn")) / 1e9).toBeCloseTo(provider.bill().usd, 9);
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
  const draws = Number(/cmdstat_eval:calls=(\d+)/.exec(await redis.command("INFO", "commandstats"))[1]);
  expect(draws).toBeLessThan(200 / 20);
  expect(provider.requests.filter((request) => request.cap !== undefined)).toEqual([]);
});

test.each([
  ["refuse", "limits.tenant"],
  ["allow", "toolCalls"],
])(
  "with Redis down and whenDown: %s, a run finishes its chunk and is stopped by %s",
  async (whenDown, exceeded) => {
    const redis = await testRedis();
    register({ ...tenantLimit(1000), pool: { url: redis.url, whenDown } });
    const result = await withRun({ tenant: whenDown, ceilings: { toolCalls: 100 } }, async () => {
      await spend(0.01);
      await redis.kill();
      for (;;) await spend(0.01);
    });
    expect(result.exceeded).toBe(exceeded);
    expect(result.spent.toolCalls).toBeGreaterThan(30);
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
