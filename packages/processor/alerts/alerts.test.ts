import { beforeEach, describe, expect, it, vi } from "vitest";
import { modelStep, toolStep } from "../../../test/support/recorded-run.ts";
import { HOUR, MINUTE, NOW, runCosting, runOf, testStore, times } from "../../../test/support/stored-runs.ts";
import { startWebhook } from "../../../test/support/webhook.ts";
import { definePolicy } from "../../core/index.ts";
import { embeddedStore } from "../store/index.ts";
import { Alerts } from "./alerts.ts";

beforeEach(() => vi.spyOn(process.stderr, "write").mockReturnValue(true).mockRestore);

const ask = modelStep(1000, 100, { cost: 1e7 });
const healthy = (count, more = {}) => times(count, () => runOf([ask, toolStep("fetch_page"), ask], more));
const attempts = times(25, () => [ask, toolStep("fetch_page", { outcome: "error" })]).flat();
const looping = (count, more = {}) => times(count, () => runOf([...attempts, ask], more));
const heavyTail = (more = {}) => [...healthy(95, more), ...looping(5, more)];

async function setUp(runs, { alerts: settings = {}, classes = {}, open = [] } = {}) {
  const webhook = await startWebhook();
  const bench = testStore(runs);
  const policy = definePolicy({ alerts: { webhook: webhook.url, ...settings }, classes });
  const start = () => {
    const store = embeddedStore(bench.store);
    store.publish({ openRuns: () => open });
    return new Alerts({ store, policy, pageUrl: "http://127.0.0.1:4319" }, store.alertStore("a"));
  };
  let alerts = start();
  return {
    webhook,
    add: bench.add,
    open: () => alerts.open(),
    restart() {
      bench.restart();
      alerts = start();
    },
    /** Checks and delivers after this long, and gives all that the webhook has had. */
    async after(ms = 0) {
      bench.clock.now += ms;
      await alerts.claim();
      await alerts.check(bench.clock.now);
      await alerts.deliver(bench.clock.now);
      return webhook.received.map(({ status, kind, taskClass }) => `${status} ${kind} ${taskClass}`);
    },
  };
}

const FIRING = "firing tail_ratio research";
const RESOLVED = "resolved tail_ratio research";

describe("the tail ratio", () => {
  it("fires for the looping class alone, with the cause and example traces", async () => {
    const runs = heavyTail();
    const alerts = { traceUrl: "http://127.0.0.1:16686/trace/{traceId}" };
    const bench = await setUp([...runs, ...healthy(100, { taskClass: "extraction" })], { alerts });
    expect(await bench.after()).toEqual([FIRING]);
    const [{ text, ...alert }] = bench.webhook.received;
    const { traceId, spanId } = runs[95];
    expect(alert).toMatchObject({
      value: 13,
      threshold: 10,
      summary: "the tail costs 13.0× the median (p99 $0.26, median $0.02) over 100 runs in the last 1h",
      explanation: ["retries of `fetch_page`: 24 a run in the tail, 0 at the median, 100% of the extra cost"],
      url: "http://127.0.0.1:4319/?class=research&since=2026-01-15T11%3A00%3A00&until=2026-01-15T12%3A01%3A00&clock=end",
    });
    expect(alert.examples[0]).toEqual({
      ...{ traceId, spanId, usd: 0.26, traceUrl: `http://127.0.0.1:16686/trace/${traceId}` },
      url: `http://127.0.0.1:4319/?trace=${traceId}&span=${spanId}`,
    });
    for (const part of [alert.summary, alert.explanation[0], traceId]) expect(text).toContain(part);
    expect(bench.open()).toEqual([alert]);
  });

  it("fires at exactly the threshold", async () => {
    const bench = await setUp(times(100, (n) => runCosting(n < 98 ? 0.03 : 0.3)));
    expect(await bench.after()).toEqual([FIRING]);
  });

  it.each([
    ["a handful of runs", () => [...healthy(46), ...looping(3)]],
    ["a zero median", () => [...times(90, () => runCosting(0)), ...looping(10)]],
    ["runs that ended before the window", () => heavyTail({ startedAt: NOW - 2 * HOUR })],
    [
      "runs whose cost is unknown",
      () => [...healthy(10), ...looping(3), ...healthy(90, { costUnknown: true })],
    ],
    ["a class whose alerts are off", () => heavyTail({ taskClass: "quiet" })],
  ])("does not page for %s", async (_, runs) => {
    const bench = await setUp(runs(), { classes: { quiet: { alerts: "off" } } });
    expect(await bench.after()).toEqual([]);
  });

  it("follows a class's own window and minimum", async () => {
    const runs = [...healthy(4, { startedAt: NOW - 3 * HOUR }), ...looping(1)];
    const bench = await setUp(runs, { classes: { research: { alerts: { window: "1d", minRuns: 5 } } } });
    expect(await bench.after()).toEqual([FIRING]);
  });

  it("resolves though the sender's clock is a year ahead", async () => {
    const bench = await setUp(heavyTail({ startedAt: NOW + 365 * 24 * HOUR }));
    await bench.after();
    await bench.after(HOUR + 1);
    expect(await bench.after(5 * MINUTE)).toEqual([FIRING, RESOLVED]);
  });
});

describe("the other kinds", () => {
  it("finds a median lifted by a cache that stopped hitting", async () => {
    const cached = { ...ask, tokens: { ...ask.tokens, input: 100, cacheRead: 900 } };
    const before = times(60, () => runOf([cached], { startedAt: NOW - 5 * HOUR }));
    const bench = await setUp([...before, ...times(60, () => runCosting(0.03))]);
    expect(await bench.after()).toEqual(["firing median_shift research"]);
    expect(bench.open()[0].summary).toContain("rose 3.0×, from $0.01 to $0.03");
    expect(bench.open()[0].explanation).toContain("cache hits: 0% of input now, 90% before");
  });

  it("sees no shift from a handful of earlier runs, or from a zero median", async () => {
    const earlier = (count, usd, taskClass) =>
      times(count, () => runCosting(usd, { taskClass, startedAt: NOW - 2 * HOUR }));
    const now = ["few", "free"].flatMap((taskClass) => healthy(60, { taskClass }));
    const bench = await setUp([...earlier(45, 0.001, "few"), ...earlier(60, 0, "free"), ...now]);
    expect(await bench.after()).toEqual([]);
  });

  it("finds refusals where a ceiling has clipped the tail, and names the ceiling", async () => {
    const stopped = times(15, () => runOf(attempts.slice(0, 10), { status: "exhausted", exceeded: "usd" }));
    const bench = await setUp([...healthy(85), ...stopped]);
    expect(await bench.after()).toEqual(["firing refusal_rate research"]);
    expect(bench.open()[0]).toMatchObject({ value: 0.15, examples: times(3, () => ({ usd: 0.05 })) });
    expect(bench.open()[0].explanation[0]).toBe("stopped by the `usd` ceiling: 15 of 15");
    expect(bench.open()[0].explanation[1]).toMatch(
      /^retries of `fetch_page`: 4 a run when refused, 0 otherwise/,
    );
  });

  it("scales the window's spend to an hour", async () => {
    const bench = await setUp(healthy(60), { alerts: { window: "10m", spendPerHour: 7 } });
    expect(await bench.after()).toEqual(["firing spend_per_hour research"]);
    expect(bench.open()[0].value).toBe(7.2);
  });

  it("pages for one open run, and resolves when it has ended", async () => {
    const open = [runCosting(4.9, { taskClass: "other" }), runCosting(6)];
    const bench = await setUp([], { alerts: { openRunSpend: 5 }, open });
    expect(await bench.after()).toEqual(["firing open_run_spend research"]);
    expect(bench.open()[0].examples).toMatchObject([{ traceId: open[1].traceId, usd: 6 }]);
    open.pop();
    await bench.after(MINUTE);
    expect((await bench.after(5 * MINUTE)).at(-1)).toBe("resolved open_run_spend research");
  });
});

describe("the webhook", () => {
  it("hears once of the firing and once of the resolving, across restarts", async () => {
    const bench = await setUp(heavyTail());
    for (let check = 0; check < 8; check++) {
      await bench.after(check === 0 ? 0 : 10 * MINUTE);
      bench.restart();
    }
    await bench.after();
    expect(await bench.after(5 * MINUTE)).toEqual([FIRING, RESOLVED]);
    bench.restart();
    expect(await bench.after(HOUR)).toEqual([FIRING, RESOLVED]);
    expect(new Set(bench.webhook.received.map(({ id }) => id)).size).toBe(1);
    expect(bench.open()).toEqual([]);
  });

  it("hears nothing of a class that wavers around the threshold", async () => {
    const bench = await setUp([...healthy(98), ...looping(2)]);
    for (let round = 0; round < 6; round++) {
      await bench.after(2 * MINUTE);
      bench.add(healthy(101));
      await bench.after(2 * MINUTE);
      expect(bench.open()[0].value).toBe(1);
      bench.add(looping(1));
    }
    expect(await bench.after()).toEqual([FIRING]);
  });

  it("gets what it missed while it was down, in order, and is not hammered meanwhile", async () => {
    const bench = await setUp(heavyTail());
    bench.webhook.status = 503;
    for (let second = 0; second < 10; second++) await bench.after(1000);
    expect(bench.webhook.attempts).toBe(4);
    await bench.after(HOUR);
    await bench.after(5 * MINUTE);
    bench.restart();
    bench.webhook.status = 200;
    expect(await bench.after()).toEqual([FIRING, RESOLVED]);
  });

  it("is not held up by a message that it rejects", async () => {
    const bench = await setUp(heavyTail());
    bench.webhook.status = 400;
    await bench.after();
    bench.webhook.status = 200;
    bench.add(heavyTail({ taskClass: "next" }));
    expect(await bench.after()).toEqual(["firing tail_ratio next"]);
  });

  it("takes a class's own URL, with its credentials, and gets names as plain text", async () => {
    const own = await startWebhook();
    const taskClass = "<!channel>\n<a|b>";
    const classes = { [taskClass]: { alerts: { webhook: own.url.replace("//", "//me:p%40ss%@") } } };
    const bench = await setUp(heavyTail({ taskClass }), { classes });
    expect(await bench.after()).toEqual([]);
    expect(own.headers.authorization).toBe(`Basic ${btoa("me:p@ss%")}`);
    expect(own.received[0].text).toContain("`&lt;!channel&gt; &lt;a|b&gt;`");
  });
});
