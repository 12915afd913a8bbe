import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { meteredTool, register, withRun } from "../packages/instrumentation/index.ts";
import { asker, greedy, greedyProgram, twoCents } from "./support/greedy.ts";
import { testProvider } from "./support/provider.ts";
import { runNode } from "./support/run-node.ts";
import { asModule, runApp } from "./support/watched-app.ts";

beforeEach(() => register({}));

const dollar = { ceilings: { usd: 1 } };
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));
const spend = (usd) => meteredTool("spend", () => {}, { usd })();

describe("in one process", () => {
  test("5 × 3 greedy workers share their supervisor's ceiling", async () => {
    const provider = await testProvider(twoCents);
    const result = await withRun(dollar, () =>
      times(5, () => withRun({}, () => times(3, () => withRun({}, greedy(asker(provider)))))),
    );
    expect(provider.bill().usd).toSatisfy((usd) => usd >= 0.9 && usd <= 1);
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
  });

  test("bids are awarded by gain per cost, with a floor, and each worker is held to its award", async () => {
    const provider = await testProvider(twoCents);
    const { value } = await withRun(dollar, () =>
      times(3, (n) => withRun({ bid: { usd: 0.5, gain: [1, 9, 3][n] } }, greedy(asker(provider)))),
    );
    expect(value.map((worker) => worker.exceeded)).toEqual(["award", "award", "award"]);
    expect(value.map((worker) => Math.round(worker.spent.usd * 100))).toEqual([8, 50, 37]);
  });

  test("an award is safe from other steps, what is unspent returns, and a worker can bid again", async () => {
    const { value } = await withRun(dollar, async (supervisor) => {
      const worker = await withRun({ bid: { usd: 0.6, gain: 1 } }, async (run) => {
        const whileAwarded = supervisor.price({ tool: "spend", usd: 0.5 }).affordable;
        await spend(0.1);
        return [whileAwarded, await run.bid({ usd: 5, gain: 1 }), run.remaining.usd];
      });
      return [...worker.value, supervisor.price({ tool: "spend", usd: 0.9 }).affordable];
    });
    expect(value).toEqual([false, 0.35, 0.85, true]);
  });

  test("a worker that has run out can bid again and go on", async () => {
    const ask = asker(await testProvider(twoCents));
    const { value } = await withRun(dollar, () =>
      withRun({ bid: { usd: 0.1, gain: 1 } }, async (run) => {
        await greedy(ask)().catch(() => run.bid({ usd: 0.2, gain: 1 }));
        await ask();
      }),
    );
    expect(value).toMatchObject({ status: "degraded", spent: { usd: expect.closeTo(0.12, 2) } });
  });

  test("a bid and a lease wait for the calls in flight that hold the money", async () => {
    const provider = await testProvider(() => ({ delayMs: 200 }));
    const { value } = await withRun(dollar, async (run) => {
      const calls = times(12, asker(provider));
      await expect.poll(() => provider.requests.length, { timeout: 20_000 }).toBe(12);
      const worker = withRun({ bid: { usd: 0.4, gain: 1 } }, (awarded) => awarded.remaining.usd);
      const [lease] = await Promise.all([run.lease({ usd: 0.4 }), calls]);
      return [(await worker).value, lease.carrier.baggage];
    });
    expect(value).toEqual([0.4, expect.stringContaining("|usd:0.4|")]);
  });

  test("what a run spent before it learnt its tenant counts against that tenant", async () => {
    register({ pool: "memory", limits: [{ per: "tenant", usd: 1, window: "3650d" }] });
    await withRun({}, (run) => spend(0.8).then(() => run.set({ tenant: "late" })));
    expect((await withRun({ tenant: "late" }, () => spend(0.4))).exceeded).toBe("limits.tenant");
  });

  test("steps that were under way as a run learnt its tenant count against that tenant", async () => {
    register({ pool: "memory", limits: [{ per: "tenant", usd: 1, window: "3650d" }] });
    await withRun({}, async (run) => {
      await spend(0.1);
      await meteredTool("log_in", () => run.set({ tenant: "midway" }), { usd: 0.4 })();
      await spend(0.2);
    });
    expect((await withRun({ tenant: "midway" }, (run) => run.remaining.usd)).value).toBe(0.3);
  });

  test("a retried job resumes its budget", async () => {
    const job = () => withRun({ id: "job-7", ceilings: { usd: 1, toolCalls: 9 } }, () => spend(0.4));
    expect([(await job()).status, (await job()).status, (await job()).exceeded]).toEqual(["ok", "ok", "usd"]);
  });

  test("a tenant's limit holds across runs, spares other tenants, and starts afresh with its window", async () => {
    register({ pool: "memory", limits: [{ per: "tenant", usd: 1, window: "1d" }] });
    const job = async (tenant) => (await withRun({ tenant }, () => spend(0.4))).exceeded;
    vi.setSystemTime("2027-03-01T12:00:00Z");
    onTestFinished(() => void vi.useRealTimers());
    expect(await times(3, () => job("acme"))).toEqual([undefined, undefined, "limits.tenant"]);
    expect(await job("globex")).toBeUndefined();
    vi.setSystemTime("2027-03-02T00:00:01Z");
    expect(await job("acme")).toBeUndefined();
  });
});

test.each([
  [(run) => run.lease(0.5), 'run.lease takes { usd, to }, not "0.5".'],
  [(run) => run.lease({ amount: 1 }), 'not "amount"'],
  [(run) => run.set({ tennant: "acme" }), 'run.set takes { tenant, user, success }, not "tennant".'],
  [(run) => run.price("search"), "An action names a tool or a model"],
])("a mistaken argument is named: %#", (use, message) =>
  expect(withRun(dollar, use)).rejects.toThrow(message),
);

test("run.set takes an object that has other members too", async () => {
  const session = { tenant: "acme", plan: "pro" };
  expect(await withRun(dollar, (run) => run.set(session))).toMatchObject({ status: "ok" });
});

test("run.set records a success of false as a failure, and one of null as unknown", async () => {
  const { runs } = await runApp(
    asModule(`import { withRun } from "runledger";
      for (const success of [false, null]) await withRun({}, (run) => run.set({ success }));`),
  );
  expect(runs.map((run) => run["run.success"])).toEqual([0, undefined]);
});

describe("a lease in a carrier", () => {
  test("is taken out of the parent, holds the worker, and returns with its receipt", async () => {
    const result = await withRun(dollar, async (run) => {
      const lease = await run.lease({ usd: 0.3 });
      const whileLent = run.remaining.usd;
      const worker = await withRun({ lease: lease.carrier, ceilings: { usd: 9 } }, () =>
        spend(0.2).then(() => spend(0.2)),
      );
      lease.settle(worker.receipt);
      return [whileLent, worker.exceeded, run.remaining.usd];
    });
    expect(result).toMatchObject({
      value: [0.7, "usd", 0.8],
      reasons: ["child_exhausted"],
      spent: { usd: 0.2, toolCalls: 1 },
    });
  });

  test("is half of what is left when it takes the place of one that started with others", async () => {
    const { value } = await withRun(dollar, async (run) => {
      const [first] = await times(5, () => run.lease());
      first.settle((await withRun({ lease: first.carrier }, () => {})).receipt);
      return (await run.lease()).carrier.baggage;
    });
    expect(value).toContain("|usd:0.095|");
  });

  test("counts as spent if it never comes back", async () => {
    const result = await withRun(dollar, (run) => run.lease({ usd: 0.3 }));
    expect(result).toMatchObject({
      spent: { usd: 0.3 },
      trajectory: [{ type: "lease", basis: "estimated" }],
    });
  });

  test("can be taken up once", async () => {
    const { value } = await withRun(dollar, async (run) => {
      const { carrier } = await run.lease();
      return times(2, () => withRun({ lease: carrier }, () => spend(0.1)));
    });
    expect(value.map(({ exceeded, receipt }) => [exceeded, typeof receipt])).toEqual([
      [undefined, "string"],
      ["lease", "undefined"],
    ]);
  });

  test.each([
    ["inflated", (text) => text.replace("usd:0.1", "usd:1000"), "usd"],
    ["negative", (text) => text.replace("usd:0.1", "usd:-1"), "lease"],
    ["expired", (text) => text.replace(/exp:\d+/, "exp:1"), "lease"],
    ["missing", () => undefined, "lease"],
  ])("never raises the worker's budget when %s", async (_how, damage, exceeded) => {
    const { value } = await withRun(dollar, async (run) => {
      const { carrier } = await run.lease({ usd: 0.1 });
      return withRun({ lease: { baggage: damage(carrier.baggage) }, ceilings: { usd: 0.1 } }, () =>
        spend(0.2),
      );
    });
    expect(value).toMatchObject({ exceeded, spent: { usd: 0 } });
  });

  test("carries the time left", async () => {
    const { value } = await withRun({ ceilings: { wallClock: "1m" } }, async (run) =>
      withRun({ lease: (await run.lease()).carrier }, (worker) => worker.remaining.ms),
    );
    expect(value.value).toSatisfy((ms) => ms > 50_000 && ms <= 59_000);
  });

  test("holds child processes that have no code for it, though they die of the refusal", async () => {
    const provider = await testProvider(twoCents);
    const result = await withRun(dollar, (run) =>
      times(3, async () => {
        const lease = await run.lease();
        await runNode(greedyProgram(), {
          env: { ...provider.env, ...lease.env, OTEL_TRACES_EXPORTER: "none" },
        });
        lease.settle();
      }),
    );
    expect(provider.bill().usd).toSatisfy((usd) => usd >= 0.9 && usd <= 1);
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
  });
});
