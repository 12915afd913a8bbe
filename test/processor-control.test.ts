import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { tenantLimit, testAgents } from "./support/agents.ts";
import { eventually, startProcessor } from "./support/processor.ts";
import { agentRun, seeded } from "./support/spans.ts";

const TOP_UP = "api/control/top-up?per=tenant&name=acme&window=3650d&usd=5";
const admin = { "x-runledger-admin-token": "sesame" };

async function processorOver(policy, env = {}) {
  const agents = await testAgents(policy);
  const processor = await startProcessor({ env: { RUNLEDGER_CONFIG: agents.file, ...env } });
  const act = async (path, headers, method = "POST") =>
    (await fetch(`${processor.web}/${path}`, { method, headers })).status;
  return { ...agents, processor, act };
}

test("metrics show a limit's use, and follow a changed policy", async () => {
  const { run, processor, file } = await processorOver(tenantLimit(10));
  await run(`await acme(() => spend(4)); await withRun({ tenant: 'a"\\n' }, () => spend(1))`);
  const labels = '{per="tenant",window="3650d",task_class="",name="acme"}';
  const metrics = await processor.metrics();
  expect(metrics).toContain(`runledger_limit_spent_usd${labels} 4\n`);
  expect(metrics).toContain('name="a\\"\\n"} 9\n');
  expect(await processor.metric(`runledger_limit_reset_timestamp_seconds${labels}`)).toBeGreaterThan(
    Date.now() / 1000,
  );

  writeFileSync(file, JSON.stringify(tenantLimit(6)));
  await eventually(async () =>
    expect(await processor.metric(`runledger_limit_remaining_usd${labels}`)).toBe(2),
  );
});

test("the processor takes up a changed policy's prices and alerts, and keeps it through a bad edit", async () => {
  const { processor, file } = await processorOver({});
  const logged = (pattern) => eventually(() => expect(JSON.stringify(processor.logs())).toMatch(pattern));
  writeFileSync(
    file,
    "{ models: { gpt-4o: { input: 1e6, output: 1e6 } }, alerts: { spendPerHour: 100, minRuns: 1 } }",
  );
  await logged(/has changed/);
  writeFileSync(file, "classes: [");
  await logged(/last good policy stays/);
  await processor.send(agentRun(seeded(1), { dialect: "gen_ai" }).spans);
  await eventually(async () =>
    expect(await processor.metrics()).toMatch(/alert_firing\{.*spend_per_hour"\} 1/),
  );
});

test("an action needs the admin token, in a POST from the page's own site", async () => {
  const { act, json } = await processorOver(tenantLimit(10), { RUNLEDGER_ADMIN_TOKEN: "sesame" });
  expect([
    await act(TOP_UP, {}),
    await act(TOP_UP, { "x-runledger-admin-token": "wrong" }),
    await act(TOP_UP, { authorization: `Basic ${btoa("a:sesame")}` }),
    await act(TOP_UP, { ...admin, "sec-fetch-site": "cross-site" }),
    await act(TOP_UP, admin, "GET"),
    await act(TOP_UP, admin, "OPTIONS"),
    await act(TOP_UP.replace("usd=5", "usd=-5"), admin),
  ]).toEqual([403, 403, 403, 403, 405, 405, 400]);
  expect(await act(TOP_UP, admin)).toBe(200);
  expect(await json("limits")).toMatchObject([{ name: "acme", usd: 15 }]);
  expect(await json("runs", "--actions")).toMatchObject([
    { action: "top-up", usd: 5, origin: "page from 127.0.0.1" },
  ]);
});

test("without an admin token actions are off", async () => {
  const { act } = await processorOver(tenantLimit(10));
  expect([await act(TOP_UP, admin), await act(TOP_UP, { "x-runledger-admin-token": "" })]).toEqual([
    403, 403,
  ]);
});
