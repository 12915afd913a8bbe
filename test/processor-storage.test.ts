import { join } from "node:path";
import Database from "libsql";
import { describe, expect, test } from "vitest";
import { lateCall, oldBatches, oldFolderFiles, smallRun } from "./support/old-folder.ts";
import { startHttpBackend } from "./support/otlp-backend.ts";
import { eventually, startProcessor } from "./support/processor.ts";
import { cli, runNode } from "./support/run-node.ts";
import { HOUR, runCosting, testStore, times } from "./support/stored-runs.ts";
import { tempFolder } from "./support/temp-folder.ts";
import { agent, chat, ourCall, ourRun, span, tool } from "./support/trace.ts";

const DAY = 24 * HOUR;

const command = (args: string[], policy?: object) =>
  runNode([cli, ...args], { cwd: tempFolder(policy && { "runledger.yaml": JSON.stringify(policy) }) });
const report = async (...args: string[]) => JSON.parse((await command(["report", "--json", ...args])).stdout);
const priced = (model: string, input: number) => ({ models: { [model]: { input, output: input } } });

/** A data folder with a run of $10 for each of these numbers of days ago, stored as it ended. */
function folderWithRuns(daysAgo: number[]) {
  const bench = testStore();
  for (const days of daysAgo) {
    bench.clock.now = Date.now() - days * DAY;
    bench.add([runCosting(10, { startedAt: bench.clock.now })]);
  }
  return bench;
}

async function serveOnce(data: string, policy?: object) {
  const processor = await startProcessor({ data, policy });
  await processor.stop();
  return processor.logs();
}

describe("retention", () => {
  test("a store kept for a year loses nothing when it is served with no policy", async () => {
    const { dir } = folderWithRuns([300, 100, 1]);
    await serveOnce(dir, { retention: "365d" });
    expect((await serveOnce(dir)).filter(({ msg }) => /deleted/.test(msg))).toEqual([]);
    const replay = await command(["replay", "--data", dir, "--json"], {
      defaults: { ceilings: { usd: 99 } },
    });
    expect(JSON.parse(replay.stdout).total.runs).toBe(3);
  });

  test("a store from 0.2.0, which did not record its retention, loses nothing", async () => {
    const data = tempFolder(oldFolderFiles());
    const db = new Database(join(data, "runs.db"));
    db.exec(`UPDATE chunks SET stored_at = ${Date.now() - 500 * DAY}`);
    db.close();
    const logs = (await serveOnce(data)).map(({ msg }) => msg).join();
    expect(logs).toMatch(/keeps all until the policy sets one/);
    expect(logs).not.toMatch(/deleted/);
    expect((await report("--data", data)).total.runs).toBe(4202);
  });

  test("by default last month is whole in the middle of this one", async () => {
    const { dir, store } = folderWithRuns(times(31, (n) => 45.5 - n));
    store.setState("retention", store.retention);
    expect(await serveOnce(dir)).toContainEqual(
      expect.objectContaining({ msg: "deleted the steps of old runs", runs: 16 }),
    );
    const month = await report("--data", dir, "--since", "46d", "--until", "15d", "--by", "model");
    expect(month).toMatchObject({ total: { usd: 310 }, groups: [{ model: "gpt-4o", usd: { total: 310 } }] });
    expect(month.runsDeletedBefore).toBeUndefined();
  });

  test("a report, its CSV and the page say when their period starts before what is kept", async () => {
    const { dir } = folderWithRuns([20, 2]);
    const { web, logs } = await startProcessor({ data: dir, policy: { retention: { totals: "1w" } } });
    expect(logs()).toContainEqual(expect.objectContaining({ msg: "deleted expired runs", runs: 1 }));
    const forms = async (since) => [
      (await command(["report", dir, "--since", since])).stdout,
      (await command(["report", dir, "--since", since, "--csv"])).stderr,
      await (await fetch(`${web}/api/spend.csv?since=${since}`)).text(),
      await (await fetch(`${web}/api/filters?since=${since}`)).text(),
    ];
    const warning = /starts before what is kept|runs_deleted_before|keptFrom/;
    for (const text of await forms("30d")) expect(text).toMatch(warning);
    for (const text of await forms("5d")) expect(text).not.toMatch(warning);
  });
});

test("report covers every data folder that it is given, and a run in two of them once", async () => {
  const shared = runCosting(4);
  const a = testStore([runCosting(1), { ...shared, cost: 9e9, status: "incomplete" }]).dir;
  const b = testStore([runCosting(2), shared]).dir;
  expect((await report("--data", a, "--data", b, "--data", a)).total).toMatchObject({ runs: 3, usd: 7 });
  expect((await report(b, a)).total).toMatchObject({ runs: 3, usd: 7 });
});

test("with a token for reading, the senders' token opens neither the page nor the metrics", async () => {
  const { web, http, post } = await startProcessor({
    env: { RUNLEDGER_TOKEN: "send", RUNLEDGER_READ_TOKEN: "read" },
  });
  const as = (token) => ({ authorization: `Bearer ${token}` });
  for (const url of [`${web}/`, `${web}/api/spend.csv`, `${web}/metrics`, `${http}/metrics`]) {
    const refused = await fetch(url, { headers: as("send") });
    expect([refused.status, await refused.text()]).toEqual([
      401,
      expect.stringContaining("RUNLEDGER_READ_TOKEN"),
    ]);
    expect((await fetch(url, { headers: as("read") })).status).toBe(200);
  }
  expect([(await post("", as("read"))).status, (await post("", as("send"))).status]).toEqual([401, 200]);
});

describe("prices", () => {
  test("a late span is priced on its own, and only reprice changes the rest of its run", async () => {
    const first = await startProcessor();
    await first.send(smallRun(0));
    await first.stop();
    const dearer = priced("gpt-4o", 10);
    const processor = await startProcessor({ data: first.data, policy: dearer });
    const usd = async () => (await processor.report()).total.usd;
    await processor.send([lateCall(0)]);
    await eventually(async () => expect(await usd()).toBe(0.0125));

    const reprice = async (...args) =>
      (await command(["reprice", "--data", first.data, ...args], priced("gpt-4o", 20))).stdout;
    expect(await reprice("--dry-run")).toBe("Would change 1 of 1 run, from $0.0125 to $0.04.\n");
    expect(await reprice("--since", "1h")).toBe("No cost changes in 0 runs.\n");
    expect(await usd()).toBe(0.0125);
    await reprice();
    expect(await usd()).toBe(0.04);

    // The running processor goes on from the new figures.
    await processor.send([{ ...lateCall(0), spanId: "ff".repeat(8), end: lateCall(0).end + 1 }]);
    await eventually(async () => expect(await usd()).toBe(0.05));
  });

  test("reprice gives a price to calls that had none, and keeps a cost that the agent measured", async () => {
    const processor = await startProcessor();
    const house = { "gen_ai.request.model": "house-llm", "runledger.cost.basis": "unpriced" };
    await processor.send([
      span("run/search", [0, 1], ourCall("run", 0.5)),
      span("run/house", [1, 2], ourCall("run", 0, house)),
      span("run", [0, 2], ourRun("run", 0.5, 2, { "runledger.run.unpriced_calls": 1 })),
    ]);
    await processor.stop();
    expect((await processor.report()).total).toMatchObject({ usd: 0.5, unpricedCalls: 1 });
    await command(["reprice", "--data", processor.data], priced("house-llm", 1000));
    expect((await processor.report()).total).toMatchObject({
      usd: 0.61,
      unpricedCalls: 0,
      unpricedTokens: 0,
    });
  });

  test("spend is grouped by provider, and a run with no model call has an unknown cost", async () => {
    const processor = await startProcessor();
    const crew = { traceId: "cd".repeat(16) };
    await processor.send([
      span("root/a", [0, 1], chat(1000, 0, { "gen_ai.provider.name": "openai" })),
      span("root", [0, 2], agent("seen")),
      span("root/tool", [0, 1], tool("search"), crew),
      span("root", [0, 2], agent("crew"), crew),
    ]);
    await processor.stop();
    const json = await report(processor.data, "--by", "provider");
    expect(json.groups).toMatchObject([{ provider: "openai", usd: { total: 0.0025 } }]);
    expect(json.classes[1]).toMatchObject({ taskClass: "crew", unknownCostRuns: 1, usd: { p50: null } });
    expect(json.runs).toContainEqual(expect.objectContaining({ usd: null, costUnknown: true }));
    const text = await command(["report", processor.data, "--class", "crew", "--max-total", "1"]);
    expect(text.stdout).toMatch(/^crew +1 +unknown.*1 run: cost unknown\./ms);
    expect([text.stdout.includes("$0.00"), text.code]).toEqual([false, 1]);
  });
});

test("a data folder of 0.2.0 opens whole, with the batches that were still in its spool", async () => {
  const data = tempFolder(oldFolderFiles());
  const before = await report("--data", data, "--by", "provider,model");
  expect(before).toMatchObject({ openRuns: 1, total: { runs: 4200, usd: 10.4975, unpricedCalls: 1 } });
  expect(before.groups).toMatchObject([
    { provider: "", model: "gpt-4o", runs: 4199 },
    { model: "house-llm" },
  ]);

  const forwarded = new Set();
  const backend = await startHttpBackend({
    onSpans: (spans) => spans.map(({ traceId, spanId }) => forwarded.add(traceId + spanId)),
  });
  const processor = await startProcessor({
    data,
    policy: { retention: "off" },
    args: ["--forward", backend.url],
  });
  await processor.settled();
  const sent = [...oldBatches.stored, ...oldBatches.spooled];
  expect(sent.filter(({ traceId, spanId }) => !forwarded.has(traceId + spanId))).toEqual([]);
  expect(await processor.report()).toMatchObject({ openRuns: 0, total: { runs: 4202, usd: 10.505 } });

  await command(["reprice", "--data", data], priced("house-llm", 1000));
  expect((await processor.report()).total).toMatchObject({ runs: 4202, usd: 11.505, unpricedCalls: 0 });
});
