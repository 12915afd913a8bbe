import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { cutOff, launchChromium, openTab, region, rowsOf, says, shows } from "./support/browser.ts";
import { processorWith, runOf, runsOf } from "./support/page-runs.ts";
import { eventually } from "./support/processor.ts";

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

const DAY = 86_400_000;
const midnight = Date.now() - (Date.now() % DAY);
/** The date so many days ago. */
const date = (ago) => new Date(midnight - ago * DAY).toISOString().slice(0, 10);
const noon = (ago) => midnight - ago * DAY + DAY / 2;

const counts = (locator, count) => eventually(async () => expect(await locator.count()).toBe(count));
const parameter = (page, name) => new URL(page.url()).searchParams.get(name);
const whose = (tenant, user = "ada") => ({ "runledger.tenant": tenant, "runledger.user": user });
const stillOpen = (run) => ({ ...run, spans: run.spans.slice(0, -1) });
const tabWith = async (runs, search = "", options = {}) =>
  openTab(browser, `${(await processorWith(runs)).web}/${search}`, options);

async function enter(box, text) {
  await box.fill(text);
  await box.press("Enter");
}

test("one box finds a run by any of its ids, or the start of one, whatever the filters", async () => {
  const runs = runsOf(7, () => ({}));
  runs[5].spans.at(-1).attributes["runledger.run.key"] = "Invoice-2027-17";
  runs[6].spans.at(-1).attributes["runledger.run.key"] = "Invoice-2027-28";
  const open = stillOpen(runOf());
  const page = await tabWith([...runs, open], "?tenant=nobody");
  const box = page.getByLabel("Find a run");
  for (const [text, run] of [
    [runs[0].spans.at(-1).spanId, runs[0]],
    [` ${runs[1].traceId.toUpperCase()} `, runs[1]],
    [`traceparent: 00-${runs[2].traceId}-${runs[2].spans[0].spanId}-01`, runs[2]],
    [runs[3].traceId.slice(0, 6), runs[3]],
    [runs[4].spans.at(-1).spanId.slice(0, 10), runs[4]],
    ["Invoice-2027-17", runs[5]],
    ["invoice-2027-2", runs[6]],
    [open.traceId.slice(0, 9), open],
  ]) {
    await enter(box, text);
    await eventually(() => expect(parameter(page, "trace")).toBe(run.traceId));
  }
  await enter(box, "invoice");
  await counts(rowsOf(page, "Finished runs"), 2);
  await enter(box, "no-such-id");
  await says(page.locator("main"), "No run has an id that begins like this");
});

test("a search lists the open runs that match beside the finished ones", async () => {
  const runs = [runOf(), stillOpen(runOf()), stillOpen(runOf())];
  for (const { spans } of runs.slice(0, 2))
    for (const span of spans) span.traceId = `c0ffee${span.traceId.slice(6)}`;
  const page = await tabWith(runs, "?view=runs&id=c0ffee");
  await counts(rowsOf(page, "Open runs"), 1);
  await counts(rowsOf(page, "Finished runs"), 1);
});

test("a class shows its runs by status, and two versions side by side", async () => {
  const runs = runsOf(40, (i) => ({ steps: i < 20 ? 15 : 3, start: noon(i < 20 ? 2 : 1) }));
  for (const [i, { spans }] of runs.entries()) {
    for (const span of spans)
      span.resource = { "service.name": "agent", "service.version": i < 20 ? "1.0" : "1.1" };
    spans.at(-1).attributes["runledger.task_id"] = `task-${i % 20}`;
    if (i >= 30) spans.at(-1).attributes["runledger.run.status"] = "degraded";
  }
  const page = await tabWith(runs, "?class=research");
  await says(page.locator(".tiles"), "25% degraded");
  await says(
    region(page, "Two versions"),
    /Improvement[\s\S]*A: 1\.0\s+B: 1\.1[\s\S]*Degraded\s+0%\s+50%\s+\+50%\s+Mean cost\s+better/,
  );
  await says(region(page, "Two versions"), /Cost of the same task, over 20 paired tasks\s+better\s+−\d+%/);
  await page.getByLabel("Side A").selectOption("1.1");
  await says(region(page, "Two versions"), "Regression");
  await rowsOf(page, "Runs by status").filter({ hasText: "degraded" }).click();
  await counts(rowsOf(page, "Finished runs"), 10);
});

test("a tenant's spend leads to its runs, which span classes, filter, sort and page", async () => {
  const runs = runsOf(70, (i) => ({
    taskClass: i % 2 ? "support" : "research",
    steps: i === 7 ? 41 : 3,
    attributes: i < 60 ? whose("acme", `user-${i % 3}`) : whose("globex", "zoe"),
  }));
  runs[8].spans.at(-1).attributes["runledger.run.status"] = "exhausted";
  const page = await tabWith(runs, "?view=spend");
  await region(page, "Who spent what").getByRole("link", { name: "acme" }).click();
  await shows(page.getByLabel("User").locator("option"), ["All", "user-0", "user-1", "user-2"]);
  await region(page, "Dearest runs").getByRole("link", { name: "List all runs" }).click();
  const rows = rowsOf(page, "Finished runs");
  await counts(rows, 50);
  expect(await rows.first().getByRole("link").getAttribute("href")).toContain(runs[7].traceId);
  await page.getByRole("link", { name: "Next" }).click();
  await counts(rows, 10);
  await page.getByRole("link", { name: "Steps" }).click();
  await says(page.getByRole("navigation", { name: "Pages" }), "Page 1 of 2");
  await page.getByLabel("Task class").selectOption({ label: "research" });
  await counts(rows, 30);
  await page.getByRole("link", { name: "Exhausted (1)" }).click();
  await counts(rows, 1);
});

test("spend has its trend, subtotals and open runs, and every open run can be reached", async () => {
  const costing = (usd, ago, attributes) => {
    const run = runOf({ steps: 1, start: noon(ago), attributes });
    Object.assign(run.spans[0].attributes, { "runledger.cost.usd": usd });
    Object.assign(run.spans[1].attributes, { "runledger.run.cost_usd": usd });
    return run;
  };
  const finished = [
    costing(4, 3, whose("acme")),
    costing(5, 2, whose("acme")),
    costing(1, 1, whose("acme", "bo")),
    costing(2, 1, whose("globex")),
  ];
  const open = runsOf(55, () => ({ start: noon(1) })).map(stillOpen);
  const afterThePeriod = stillOpen(runOf({ start: Date.now() }));
  const page = await tabWith(
    [...finished, ...open, afterThePeriod],
    `?view=spend&thenBy=user&since=${date(2)}&until=${date(1)}`,
  );
  await says(page.locator(".tiles"), `+100%\nFrom $4.00 in ${date(4)} to ${date(3)}`);
  await says(page.locator(".tiles"), "55 open runs not counted yet");
  await shows(rowsOf(page, "Who spent what").locator(".lead"), ["acme", "ada", "bo", "globex", "ada"]);
  await says(rowsOf(page, "Who spent what").first(), /acme\s+\$6\.00\s+\+50%/);
  await page.getByRole("link", { name: "List all open runs" }).click();
  await counts(rowsOf(page, "Open runs"), 50);
  await page.getByRole("link", { name: "Last", exact: true }).click();
  await counts(rowsOf(page, "Open runs"), 5);
});

test("the chart has the period's own days, quiet ones too", async () => {
  const page = await tabWith([runOf({ start: noon(5) }), runOf({ start: Date.now() - 1000 })]);
  const firstOfMonth = `${date(0).slice(0, 8)}01`;
  for (const [period, first, last] of [
    [`since=${date(0).slice(0, 7)}`, firstOfMonth, date(0)],
    [`since=${date(7)}&until=${date(2)}`, date(7), date(2)],
  ]) {
    await page.goto(new URL(`?view=spend&${period}`, page.url()).href);
    await page.getByRole("figure", { name: "Spend per day" }).press("Home");
    await says(page.getByRole("status"), first);
    await page.keyboard.press("End");
    await says(page.getByRole("status"), last);
  }
});

test("a period includes its last day, Custom keeps it, and dates are read as people write them", async () => {
  const page = await tabWith(
    [3, 2, 1].map((ago) => runOf({ start: noon(ago) })),
    "?view=spend&since=7d",
  );
  await page.getByLabel("Time").selectOption({ label: "Custom" });
  expect(await page.getByLabel("From (UTC)").inputValue()).toBe("7d");
  await enter(page.getByLabel("From (UTC)"), ` ${new Date(noon(3)).toUTCString().slice(5, 16)} `);
  await enter(page.getByLabel("Until (UTC)"), date(2));
  await says(page.locator(".tiles"), "2 finished runs");
  await says(region(page, "Per day"), `${date(3)} to ${date(2)}`);
  await enter(page.getByLabel("Until (UTC)"), "this week");
  await says(page.locator(".tiles"), "3 finished runs");
  await enter(page.getByLabel("Until (UTC)"), "2099-02");
  await eventually(() => expect(parameter(page, "until")).toBe("2099-02-28"));
});

test("the CSV opens in Excel, and has the period and the filters in its name and its rows", async () => {
  const run = runOf({ start: noon(1), attributes: whose("Café/Nord", "Zoë") });
  const page = await tabWith([run], `?view=spend&by=user&tenant=Café/Nord&since=${date(2)}&until=${date(1)}`);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Download CSV").click(),
  ]);
  expect(download.suggestedFilename()).toBe(`spend-by-user_${date(2)}_to_${date(1)}_tenant-Café-Nord.csv`);
  const csv = readFileSync(await download.path(), "utf8");
  expect(csv).toMatch(/^\ufeffuser,.*,price_version,since,through,filter_tenant\nZoë,1,/);
  expect(csv).toContain(`,${date(2)},${date(1)},Café/Nord\n`);
});

test("a typed name is trimmed, and long names that begin alike stay apart", async () => {
  const long = (end) => "t".repeat(300) + end;
  const tenants = [long("a"), long("b"), long("b"), ...Array.from({ length: 201 }, (_, i) => `tenant-${i}`)];
  const page = await tabWith(
    tenants.map((tenant) => runOf({ attributes: whose(tenant) })),
    "?view=runs",
  );
  for (const [typed, runs] of [
    [" tenant-7 ", 1],
    [long("b"), 2],
    [long("a"), 1],
  ]) {
    await page.getByLabel("Tenant").selectOption({ label: "Type a name…" });
    await enter(page.getByPlaceholder("Its exact name"), typed);
    await counts(rowsOf(page, "Finished runs"), runs);
  }
});

test.each([390, 700, 1280])("a %i px window shows whole names and costs", async (width) => {
  const taskClass = "customer-support-escalation-triage";
  const attributes = whose("Northwind Traders International GmbH", "first.last@northwind-traders.example");
  const page = await tabWith(
    runsOf(3, () => ({ taskClass, attributes, looping: true, steps: 21 })),
    "",
    { viewport: { width, height: 800 } },
  );
  for (const [search, last] of [
    ["?", "Cost of a run"],
    [`?class=${taskClass}`, "Dearest runs"],
    ["?view=spend&thenBy=user&since=7d", "Dearest runs"],
    ["?view=runs", "Finished runs"],
  ]) {
    await page.goto(new URL(search, page.url()).href);
    await region(page, last).waitFor();
    expect(await cutOff(page), search).toEqual([]);
  }
});

test.each([390, 1280])("the labels of a cost axis over many decades stay apart at %i px", async (width) => {
  const costing = (tokens) => ({
    taskClass: `swebench-verified/mini-swe-agent/${tokens}-tokens`,
    dialect: "gen_ai",
    steps: 1,
    attributes: { "gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": 0 },
  });
  const runs = [10, 1_000_000].map((tokens) => runOf(costing(tokens)));
  const page = await tabWith(runs, "", { viewport: { width, height: 800 } });
  const labels = region(page, "Cost of a run").locator(".ticks span");
  await labels.first().waitFor();
  const boxes = await Promise.all((await labels.all()).map((label) => label.boundingBox()));
  expect(boxes.length).toBeGreaterThan(2);
  for (const [at, next] of boxes.slice(1).entries())
    expect(boxes[at].x + boxes[at].width).toBeLessThan(next.x);
});

test("the empty page shows how to start a run, with npx, and whole on a phone", async () => {
  const page = await tabWith([], "", { viewport: { width: 390, height: 800 } });
  await says(page.locator("main"), "npx runledger exec -- ");
  expect(await cutOff(page)).toEqual([]);
});
