import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { lateCall, oldFolderFiles, smallRun } from "./support/old-folder.ts";
import { startHttpBackend } from "./support/otlp-backend.ts";
import { testPostgres } from "./support/postgres.ts";
import { eventually, spawnProcessor, startProcessor } from "./support/processor.ts";
import { cli, runNode } from "./support/run-node.ts";
import { agentRun, inBatches, seeded, shuffled, toProtobuf } from "./support/spans.ts";
import { times } from "./support/stored-runs.ts";
import { tempFolder } from "./support/temp-folder.ts";
import { startWebhook } from "./support/webhook.ts";

const postgres = testPostgres();

const command = (args: string[], policy?: object) =>
  runNode([cli, ...args], { cwd: tempFolder(policy && { "runledger.yaml": JSON.stringify(policy) }) });
const report = async (...args) => JSON.parse((await command(["report", "--json", ...args])).stdout);
const replicaOn = (url: string, { args = [], ...more } = {}) =>
  startProcessor({ args: ["--store", url, ...args], ...more });
const api = async ({ web }, path: string) => (await fetch(`${web}/api/${path}`)).json();

test("any replica's page, and every command, covers the runs of all", async () => {
  const url = await postgres.database();
  const [a, b] = await Promise.all([replicaOn(url), startProcessor({ env: { RUNLEDGER_STORE: url } })]);
  const random = seeded(1);
  const runs = times(60, () => agentRun(random, { dialect: "gen_ai", start: Date.now() - 60_000 }));
  const spansOf = (some, version) =>
    some.flatMap((run) => run.spans).map((span) => ({ ...span, resource: { "service.version": version } }));
  await a.send(spansOf(runs.slice(0, 30), "1"));
  await b.send([...spansOf(runs.slice(30), "2"), ...smallRun(0).slice(0, 2)]);
  const cost = runs.reduce((sum, run) => sum + run.cost, 0);

  await eventually(async () => expect(await api(a, "classes")).toMatchObject({ runs: 60, cost }));
  expect(await api(b, "class?class=research")).toMatchObject({ runs: 60, tail: { sampled: 1 } });
  expect((await api(b, "filters")).serviceVersion.values.sort()).toEqual(["1", "2"]);
  expect(await api(b, `run?trace=${runs[0].spans[0].traceId}`)).toMatchObject({
    cost: runs[0].cost,
    steps: { length: 15 },
  });
  await eventually(async () => expect((await api(a, "live")).openCount).toBe(1));
  expect(await api(a, `run?trace=${smallRun(0)[0].traceId}`)).toMatchObject({
    status: "open",
    steps: { length: 2 },
  });
  expect(await report("--store", url)).toMatchObject({
    openRuns: 1,
    total: { usd: cost / 1e9 },
    runs: { length: 60 },
  });

  const json = async (...args) =>
    JSON.parse(
      (await command([...args, "--store", url, "--json"], { defaults: { ceilings: { usd: 9 } } })).stdout,
    );
  expect((await json("suggest")).classes).toMatchObject([{ taskClass: "research", runs: 60 }]);
  expect((await json("replay")).total.runs).toBe(60);
  expect((await json("compare", "1", "2")).overall.runs).toEqual({ a: 30, b: 30 });
  expect(await b.metric("runledger_runs_total")).toBe(30);

  await b.send([...smallRun(0).slice(2), lateCall(0)]);
  await b.stop();
  expect(await report("--store", url)).toMatchObject({ openRuns: 0, total: { runs: 61 } });
});

test("while Postgres is down a replica starts, receives and forwards, and afterwards it catches up", async () => {
  const url = await postgres.database();
  let forwarded = 0;
  const backend = await startHttpBackend({ onSpans: (spans) => (forwarded += spans.length) });
  const args = ["--forward", backend.url];
  const first = await replicaOn(url, { args });
  await first.send(smallRun(0));
  await eventually(async () => expect((await api(first, "classes")).runs).toBe(1));

  postgres.kill();
  let second: typeof first;
  try {
    await first.send([lateCall(0), ...smallRun(1)]);
    await first.settled();
    expect((await first.stop()).code).toBe(0);
    second = await replicaOn(url, { args, data: first.data });
    await second.send(smallRun(2));
    await second.settled();
    expect([forwarded, (await fetch(`${second.web}/readyz`)).status]).toEqual([13, 200]);
    expect(await second.metric("runledger_store_lag_seconds")).toBeGreaterThan(0);
    for (const view of ["classes", "live"])
      expect((await api(second, view)).error).toMatch(/cannot be reached/);
    const down = await command(["report", "--store", url]);
    expect(down).toMatchObject({ code: 2, stderr: expect.stringMatching(/cannot be reached/) });
    expect(JSON.stringify([second.logs(), down])).not.toContain("secret");
  } finally {
    postgres.start();
  }
  await eventually(async () =>
    expect(await api(second, "classes")).toMatchObject({ runs: 3, cost: 4 * 2_500_000 }),
  );
});

test("a store that refuses stops serve at once, and a bad URL is not printed", async () => {
  const missing = await spawnProcessor({ args: ["--store", `${await postgres.database()}_typo`] }).exited;
  expect(missing).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/database "\w+_typo" does not exist/),
  });
  const bad = await command(["report", "--store", "mysql://me:secret@127.0.0.1/x"]);
  expect([bad.code, bad.stderr.includes("secret"), bad.stderr]).toEqual([
    2,
    false,
    expect.stringMatching(/must look like/),
  ]);
});

test("an alert is judged over all replicas' runs, and sent once though its judge dies", async () => {
  const url = await postgres.database();
  const webhook = await startWebhook();
  webhook.status = 503;
  const policy = { alerts: { webhook: webhook.url } };
  const replicas = await Promise.all(times(3, () => replicaOn(url, { policy })));
  const random = seeded(1);
  const runs = times(60, (n) => agentRun(random, { steps: n < 3 ? 201 : 5, looping: n < 3 }));
  for (const [at, some] of inBatches(runs, 20).entries())
    await replicas[at].send(some.flatMap((run) => run.spans));
  await eventually(() => expect(webhook.attempts).toBeGreaterThan(0));

  const judged = (replica) => replica.logs().some(({ msg }) => msg === "Alert firing");
  const [judge, ...others] = replicas.toSorted((a, b) => judged(b) - judged(a));
  await judge.kill();
  webhook.status = 200;
  await eventually(() => expect(webhook.received).toHaveLength(1), 60_000);
  await sleep(3000);
  expect(webhook.received).toMatchObject([
    { kind: "tail_ratio", summary: expect.stringContaining("over 60 runs") },
  ]);
  for (const other of others)
    expect([judged(other), (await api(other, "live")).alerts.length]).toEqual([false, 1]);
});

test("copy moves a data folder of 0.2.0 whole, as often as it is asked, and only reads it", async () => {
  const url = await postgres.database();
  const data = tempFolder(oldFolderFiles());
  const figures = (...source) =>
    report(...source, "--by", "model", "--no-runs").then(({ openRuns, ...rest }) => rest);
  const before = await figures("--data", data);
  const bytes = readFileSync(join(data, "runs.db"));
  for (let again = 0; again < 2; again++) {
    expect((await command(["copy", "--data", data, "--store", url])).stdout).toContain("has the 4,200 runs");
    expect(await figures("--store", url)).toEqual(before);
  }
  expect(readFileSync(join(data, "runs.db")).equals(bytes)).toBe(true);

  await command(["reprice", "--store", url], { models: { "house-llm": { input: 1000, output: 1000 } } });
  await replicaOn(url, { data, policy: { retention: "off" } });
  await eventually(async () =>
    expect((await figures("--store", url)).total).toMatchObject({
      runs: 4202,
      usd: 11.505,
      unpricedCalls: 0,
    }),
  );
});

test("three replicas, through kills and a restart of Postgres, total a million spans as one processor does", async () => {
  const url = await postgres.database();
  const random = seeded(9);
  const bodies = times(4, () => []);
  for (let made = 0; made < 62_500; made += 2500) {
    const spans = times(
      2500,
      (n) => agentRun(random, { dialect: n % 2 ? "gen_ai" : "runledger", taskClass: `class-${n % 3}` }).spans,
    ).flat();
    const sent = shuffled([...spans, ...spans.filter(() => random() < 0.1)], random);
    for (const to of [0, 1, 2]) {
      const own = sent.filter(({ traceId }) => Number.parseInt(traceId.slice(-4), 16) % 3 === to);
      const batches = inBatches(own, 512).map(toProtobuf);
      bodies[to].push(...batches);
      bodies[3].push(...batches);
    }
  }

  const lone = await startProcessor();
  for (const body of bodies[3]) while (!(await lone.post(body)).ok) await sleep(20);
  await lone.settled(300_000);

  const feed = async (to: number) => {
    let replica = await replicaOn(url);
    for (const [part, some] of inBatches(bodies[to], Math.ceil(bodies[to].length / 5)).entries()) {
      if (to === 0 && part === 2) postgres.kill();
      if (to === 0 && part === 3) postgres.start();
      for (const body of some) while (!(await replica.post(body)).ok) await sleep(20);
      // Some kills land while runs are being stored, and some while they are being published.
      await sleep(random() * 3000);
      await replica.kill();
      replica = await replicaOn(url, { data: replica.data });
    }
    await replica.settled(300_000);
  };
  await Promise.all([0, 1, 2].map(feed));

  const totals = async (...source) => {
    const { total, openRuns, classes, groups } = await report(...source, "--by", "model", "--no-runs");
    const sums = (group) => [
      group.taskClass ?? group.model,
      group.runs,
      group.usd.total,
      group.tokensByClass,
      group.steps.total,
    ];
    return { total, openRuns, groups: [...classes, ...groups].map(sums) };
  };
  const expected = await totals("--data", lone.data);
  expect(expected).toMatchObject({ openRuns: 0, total: { runs: 62_500 } });
  await expect.poll(() => totals("--store", url), { timeout: 300_000, interval: 3000 }).toEqual(expected);
});

test("on any replica, a run's first address and an alert's period lead to a long run once it has ended", async () => {
  const url = await postgres.database();
  const [a, b] = await Promise.all([replicaOn(url), replicaOn(url)]);
  const { spans, cost } = agentRun(seeded(2), { dialect: "gen_ai", start: Date.now() - 7_200_000 });
  const [{ traceId, spanId }, whole] = [spans[0], { ...spans.at(-1), end: Date.now() }];
  const address = `run?trace=${traceId}&span=${spanId}`;
  await a.send(spans.slice(0, 1));
  await eventually(async () => expect(await api(b, address)).toMatchObject({ status: "open" }));
  await a.send([...spans.slice(1, -1), whole]);
  for (const replica of [a, b]) {
    await eventually(async () => expect(await api(replica, address)).toMatchObject({ status: "ok", cost }));
  }
  expect(await api(b, "class?class=research&since=1h&clock=end")).toMatchObject({ runs: 1 });
  expect(await api(b, "class?class=research&since=1h")).toBeNull();
});
