import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { processorWith, runOf, runsOf } from "./support/page-runs.ts";
import { eventually, startProcessor } from "./support/processor.ts";
import { cli, runNode } from "./support/run-node.ts";

const apiOf = (web: string) => async (path: string) => (await fetch(`${web}/api/${path}`)).json();
const total = (runs) => runs.reduce((sum, run) => sum + run.cost, 0);

test("the page and its assets come from the processor, under a policy that allows nothing else", async () => {
  const { web } = await startProcessor();
  const page = await fetch(`${web}/?class=research`);
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  const assets = [...(await page.text()).matchAll(/(?:src|href)="([^"]+)"/g)].map((match) => match[1]);
  expect(assets).toEqual(["icon.svg", "page.css", "page.js"]);
  for (const asset of assets) expect((await fetch(`${web}/${asset}`)).status).toBe(200);
  expect(await (await fetch(`${web}/page.js`)).text()).toMatch(
    /preact\s+The MIT License.*uplot\s+The MIT License/s,
  );
  expect((await fetch(`${web}/page.d.ts`)).status).toBe(404);
  expect((await fetch(`${web}/api/classes`, { method: "POST" })).status).toBe(405);
});

test("with a token, nothing is served without it", async () => {
  const { web } = await startProcessor({ env: { RUNLEDGER_TOKEN: "open-sesame-0123456789" } });
  const headers = { authorization: "Bearer open-sesame-0123456789" };
  for (const path of ["", "page.js", "api/live", "api/classes", "api/spend.csv"]) {
    expect((await fetch(`${web}/${path}`)).status).toBe(401);
    expect((await fetch(`${web}/${path}`, { headers })).status).toBe(200);
  }
});

test("classes are ranked, searched and filtered", async () => {
  const steady = runsOf(30, (i) => ({
    taskClass: "Steady",
    steps: 21,
    attributes: { "runledger.tenant": i % 2 ? "a&b" : "" },
  }));
  const spiky = runsOf(20, (i) => ({ taskClass: "spiky", steps: i ? 1 : 41, looping: true }));
  const old = runOf({ taskClass: "old", start: Date.now() - 3 * 86_400_000 });
  const api = apiOf((await processorWith([...steady, ...spiky, old])).web);
  const names = async (query) => (await api(`classes?${query}`)).classes.map(({ key }) => key.taskClass);

  expect(await names("")).toEqual(["spiky", "Steady", "old"]);
  expect(await names("order=spend&limit=2")).toEqual(["Steady", "spiky"]);
  expect(await names("find=+STEA")).toEqual(["Steady"]);
  expect(await names("until=1d")).toEqual(["old"]);
  expect(await api("classes?tenant=a%26b")).toMatchObject({
    runs: 15,
    cost: total(steady.filter((_, i) => i % 2)),
  });
  expect((await api("classes?tenant=&since=24h")).runs).toBe(35);
  expect((await api("filters?class=Steady")).tenant.values.sort()).toEqual(["", "a&b"]);

  const view = await api("class?class=spiky&pathology=retry_storm");
  expect(view).toMatchObject({
    runs: 20,
    cost: { max: spiky[0].cost },
    dearest: [{ traceId: spiky[0].traceId }],
  });
  expect(view.explanation[0]).toContain("retries of `search`");
  expect(await api("class?class=nothing")).toBeNull();
});

test("spend keeps unpriced calls apart, and its CSV is that of report", async () => {
  const priced = runsOf(4, (i) => ({ attributes: { "runledger.tenant": i ? "acme" : "=1+1" } }));
  const { web, data } = await processorWith([...priced, runOf({ dialect: "gen_ai", model: "house-llm" })]);
  const spend = await apiOf(web)("spend?by=model");
  expect(spend).toMatchObject({ runs: 5, cost: total(priced), unpricedCalls: 2 });
  expect(total(spend.days)).toBe(total(priced));
  expect(spend.groups[1]).toMatchObject({
    key: { model: "house-llm" },
    cost: { total: 0 },
    unpricedCalls: 2,
  });

  const csv = await (await fetch(`${web}/api/spend.csv?by=tenant,model`)).text();
  expect(csv).toContain("\n'=1+1,gpt-4o,");
  expect(csv).toBe((await runNode([cli, "report", "--data", data, "--by", "tenant,model", "--csv"])).stdout);
  expect(csv).toMatch(/^tenant,model,.*,price_version\n/);
});

test("the page's Until includes its day, report's --until ends before it, and the CSV names the last day", async () => {
  const starts = ["2025-11-30T23:59Z", "2025-12-01T00:00Z", "2025-12-31T23:59Z", "2026-01-01T00:00Z"];
  const { web, data } = await processorWith(starts.map((at) => runOf({ start: Date.parse(at) })));
  const december = /,since,through\nresearch,2,.*,2025-12-01,2025-12-31\n$/;
  for (const until of ["2025-12-31", "2026-01", "2026-01-01T00:00"]) {
    const csv = await fetch(`${web}/api/spend.csv?by=class&since=2025-12&until=${until}`);
    expect(await csv.text()).toMatch(december);
  }
  for (const until of ["2026-01-01", "2026-01"]) {
    const period = ["--since", "2025-12-01", "--until", until];
    expect((await runNode([cli, "report", "--data", data, ...period, "--csv"])).stdout).toMatch(december);
  }
});

test("a run has one address while it is open and after it ends", async () => {
  const { spans, traceId, cost } = runOf({ steps: 9 });
  const processor = await processorWith([{ spans: spans.slice(0, 4) }]);
  const api = apiOf(processor.web);
  const [open] = (await api("live")).dearestOpen;
  const address = `run?trace=${traceId.toUpperCase()}&span=${open.spanId}`;
  expect(await api(address)).toMatchObject({ status: "open", steps: { length: 4 } });
  expect((await api("live?class=other")).openCount).toBe(0);

  await processor.send(spans.slice(4));
  await eventually(async () =>
    expect(await api(address)).toMatchObject({ status: "ok", cost, steps: { length: 9 } }),
  );
});

test("a bad question gets its cause, and the next one its answer", async () => {
  const processor = await startProcessor();
  const { web, data } = processor;
  for (const [path, status, cause] of [
    ["classes?since=banana", 400, "Cannot read since=banana. Write a date"],
    ["classes?since=1h&until=2h", 400, "must be before the end"],
    ["classes?limit=1e9", 400, "from 1 to 1000"],
    ["spend?by=colour", 400, 'cannot be grouped by "colour"'],
    ["run?trace=abc", 404, 'No such run is stored for the trace "abc"'],
    ["constructor", 404, "no view named"],
  ]) {
    const response = await fetch(`${web}/api/${path}`);
    expect([response.status, (await response.json()).error]).toEqual([
      status,
      expect.stringContaining(cause),
    ]);
  }

  renameSync(join(data, "runs.db"), join(data, "moved"));
  expect((await fetch(`${web}/api/classes`)).status).toBe(500);
  renameSync(join(data, "moved"), join(data, "runs.db"));
  expect((await apiOf(web)("classes")).runs).toBe(0);
  expect((await processor.stop()).code).toBe(0);
});
