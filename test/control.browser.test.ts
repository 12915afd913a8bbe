import { afterAll, beforeAll, expect, test } from "vitest";
import { tenantLimit, testAgents } from "./support/agents.ts";
import { cutOff, launchChromium, openTab, region, rowsOf, says } from "./support/browser.ts";
import { eventually, startProcessor } from "./support/processor.ts";

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

async function pageOver(policy) {
  const agents = await testAgents(policy);
  const processor = await startProcessor({
    env: { RUNLEDGER_CONFIG: agents.file, RUNLEDGER_ADMIN_TOKEN: "sesame" },
  });
  agents.env.RUNLEDGER_ENDPOINT = processor.http;
  return { ...agents, processor, page: await openTab(browser, processor.web) };
}

async function act(within, label, fields) {
  await within.getByRole("button", { name: label, exact: true }).click();
  for (const [name, value] of Object.entries(fields)) await within.getByLabel(name).fill(value);
  await within.getByRole("button", { name: `Confirm ${label.toLowerCase()}` }).click();
}

test("an alert leads to a live runaway, and Stop ends it in another process", async () => {
  const { start, page, processor } = await pageOver({ control: true, alerts: { openRunSpend: 0.05 } });
  const agent = start("console.log((await acme(forever(() => cent().then(() => sleep(200))))).exceeded)");
  const example = region(page, "Open alerts").locator(".examples a").first();
  await example.waitFor({ timeout: 90_000 });
  await says(rowsOf(page, "Open runs"), /\sopen\s/);
  await example.click();
  const control = region(page, "Control");
  await act(control, "Stop", { "Admin token": "wrong" });
  await eventually(async () => expect(await control.innerText()).toContain("not the admin token"));
  await control.getByLabel("Admin token").fill("sesame");
  await control.getByRole("button", { name: "Confirm stop" }).click();
  expect((await agent.exited).stdout).toBe("stopped\n");
  const search = new URL(page.url()).search;
  await eventually(async () => {
    const { events } = await (await fetch(`${processor.web}/api/run${search}`)).json();
    expect(events.map(({ name }) => name)).toContain("stop");
  });
});

test("a paused run is granted $2 and finishes, and a limit is topped up", async () => {
  const { start, page } = await pageOver({
    ...tenantLimit(20),
    defaults: { ceilings: { usd: 0.05 }, atCeiling: "ask" },
  });
  const agent = start(`const work = async () => { for (let n = 0; n < 10; n++) await cent(); };
    console.log((await withRun({ tenant: "<b>acme" }, work)).status)`);
  await says(rowsOf(page, "Open runs"), "paused");
  await page.getByRole("link", { name: "Limits" }).click();
  const runs = region(page, "Live runs");
  await eventually(async () => expect(await runs.innerText()).toMatch(/<b>acme.*Paused/s));
  await page.setViewportSize({ width: 390, height: 800 });
  expect(await cutOff(page)).toEqual([]);
  await act(runs, "Grant", { "US dollars": "2", "Admin token": "sesame" });
  expect((await agent.exited).stdout).toBe("ok\n");
  await act(region(page, "Limits"), "Top up", { "US dollars": "$50" });
  await eventually(async () =>
    expect(await region(page, "Limits").innerText()).toMatch(/\$70\.00\s+\$0\.10/),
  );
  expect(await cutOff(page)).toEqual([]);
  expect(await region(page, "Latest actions").innerText()).toMatch(/Top-up.*\$50\.00.*Grant.*\$2\.00/s);
});
