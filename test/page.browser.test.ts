import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startProvider } from "../examples/scripted-provider/index.mjs";
import { launchChromium, openTab, region, rowsOf, says, shows } from "./support/browser.ts";
import { processorWith, runOf, runsOf } from "./support/page-runs.ts";
import { eventually, startProcessor } from "./support/processor.ts";
import { runNode } from "./support/run-node.ts";

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

const AGENT = `
import OpenAI from "openai";
import { flush, meteredTool, withRun } from "runledger";

const openai = new OpenAI();
const tools = [{ type: "function", function: { name: "fetch_page" } }];
const fetchPage = meteredTool("fetch_page", async () => { throw new Error("503 ".repeat(400)); });

async function answer(question) {
  const messages = [{ role: "user", content: question }];
  for (;;) {
    const [{ message }] = (await openai.chat.completions.create({ model: "gpt-4.1", messages, tools })).choices;
    if (!message.tool_calls?.length) return;
    messages.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: await fetchPage().catch(String) });
  }
}
for (let n = 0; n < 24; n++) {
  await withRun({ taskClass: "research", ceilings: { usd: 0.2 } }, async () => {
    await withRun({ taskClass: "reader" }, () => answer("easy"));
    await answer(n === 9 ? "hard" : "easy");
  });
}
await flush();`;

test("from the alert to the looping tool in three clicks", async () => {
  const alerts = { minRuns: 20, traceUrl: "http://127.0.0.1:1/trace/{traceId}" };
  const processor = await startProcessor({ policy: { alerts } });
  const provider = await startProvider({
    script: ({ prompt }) => (prompt === "hard" ? { toolCalls: [{ name: "fetch_page" }] } : "Done."),
  });
  onTestFinished(() => provider.close());
  const page = await openTab(browser, processor.web);
  await says(page.locator("main"), `RUNLEDGER_ENDPOINT=${processor.http}`);

  const env = { ...provider.env, RUNLEDGER_ENDPOINT: processor.http };
  const agent = await runNode(["--import", "runledger/register", "--input-type=module", "-e", AGENT], {
    env,
  });
  expect(agent).toMatchObject({ code: 0 });

  await region(page, "Open alerts").getByRole("link", { name: "research" }).first().click();
  await says(region(page, "Tail against median"), "retries of fetch_page");
  await rowsOf(page, "Dearest runs").first().click();
  await region(page, "Pathologies").locator("article", { hasText: "Retry storm" }).getByRole("link").click();

  await says(region(page, "Steps"), "in the retry storm of fetch_page");
  await says(rowsOf(page, "Steps").nth(3), /fetch_page\s+error\s+attempt 2/);
  await eventually(async () => expect((await region(page, "Steps").boundingBox()).y).toBeLessThan(100));
  await says(page.locator(".facts"), "Final answer");
  await says(region(page, "Cumulative cost"), /Ceiling\s+\$0\.20/);
  await shows(region(page, "Workers").getByRole("link"), ["Whole run", "research, its own steps", "reader"]);
  const trace = new URL(page.url()).searchParams.get("trace");
  expect(await page.getByText("Open the trace").getAttribute("href")).toBe(
    `http://127.0.0.1:1/trace/${trace}`,
  );
});

test("filters live in the URL, carry across views, and the back button undoes them", async () => {
  const runs = runsOf(6, (i) => ({
    taskClass: i < 2 ? "support" : "research",
    attributes: { "runledger.tenant": i < 2 ? "acme & sons" : "globex", "runledger.user": `user-${i}` },
  }));
  const page = await openTab(browser, `${(await processorWith(runs)).web}/?order=spend`);
  const classes = rowsOf(page, "Cost of a run").getByRole("link");
  await shows(classes, ["research", "support"]);
  await page.getByLabel("Tenant").selectOption({ label: "acme & sons" });
  await shows(classes, ["support"]);
  await page.reload();
  await shows(classes, ["support"]);

  await page.getByRole("navigation", { name: "Views" }).getByText("Spend").click();
  const groups = rowsOf(page, "Who spent what").getByRole("link");
  await shows(groups, ["acme & sons"]);
  await groups.click();
  await eventually(async () => expect((await groups.allInnerTexts()).sort()).toEqual(["user-0", "user-1"]));
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Download CSV").click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toMatch(
    /^\ufeffuser,runs,total_usd.*\n(user-[01],1,.*\n){2}$/,
  );

  for (let steps = 0; steps < 3; steps++) await page.goBack();
  await shows(classes, ["research", "support"]);
  await page.getByLabel("Time").selectOption({ label: "Last month" });
  await says(page.locator("main"), "No finished runs pass these filters");
});

test("the keyboard alone reaches a run and reads its curve", async () => {
  const page = await openTab(browser, (await processorWith([runOf()])).web);
  async function tabTo(locator) {
    await locator.waitFor();
    for (let presses = 0; presses < 30; presses++) {
      await page.keyboard.press("Tab");
      if (await locator.evaluate((element) => element === document.activeElement)) return;
    }
    throw new Error(`Tab does not reach ${locator}`);
  }
  for (const table of ["Cost of a run", "Dearest runs"]) {
    await tabTo(rowsOf(page, table).getByRole("link"));
    await page.keyboard.press("Enter");
  }
  await tabTo(page.getByRole("figure", { name: "Cumulative cost by step kind" }));
  for (const step of ["Step 1: gpt-4o", "Step 2: search", "Step 3: gpt-4o"]) {
    await page.keyboard.press("ArrowRight");
    await says(page.getByRole("status"), step);
  }
});

test("markup and long names stay text, and fit a narrow, dark screen", async () => {
  const name = `<img src=x onerror=alert(1)>"'\`&${"x".repeat(200)}`;
  const attributes = { "runledger.tenant": name, "runledger.user": name, "runledger.entry_point": name };
  const runs = runsOf(20, (i) => ({
    taskClass: name,
    tool: name,
    steps: i ? 1 : 61,
    looping: true,
    attributes,
  }));
  const { web } = await processorWith(runs, { policy: { alerts: { minRuns: 20 } } });
  const page = await openTab(browser, web, { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
  await region(page, "Open alerts").waitFor();
  for (const [query, last] of [
    [{}, "Cost of a run"],
    [{ class: name, tenant: name }, "Dearest runs"],
    [{ view: "spend", class: name, thenBy: "user" }, "Who spent what"],
    [{ trace: runs[0].traceId, finding: "0" }, "Steps"],
  ]) {
    await page.goto(`${web}/?${new URLSearchParams(query)}`);
    await region(page, last).waitFor();
    await says(page.locator("main"), "<img src=x onerror=alert(1)>");
    expect(await page.locator("main img").count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  }
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(15, 18, 24)");
});

test("long, open, unsampled and unpriced runs, among hundreds of classes", async () => {
  const long = runOf({ steps: 10_000 });
  const open = runOf({ steps: 5 });
  const unsampled = runOf();
  const unpriced = runOf({ taskClass: "local", dialect: "gen_ai", model: "house-llm" });
  const many = runsOf(300, (i) => ({ taskClass: `route-${i}` }));
  const parts = [{ spans: open.spans.slice(0, -1) }, { spans: unsampled.spans.slice(-1) }];
  const processor = await processorWith([long, unpriced, ...parts, ...many]);
  const page = await openTab(browser, processor.web);
  const main = page.locator("main");

  await says(main, "50 of 302");
  await page.getByLabel("Find a task class").pressSequentially("route-299");
  await shows(rowsOf(page, "Cost of a run").getByRole("link"), ["route-299"]);

  await rowsOf(page, "Open runs").click();
  await says(main, "This run has not ended");
  await processor.send(open.spans.slice(-1));
  await says(page.locator(".facts"), /Status\s+ok/);

  await page.goto(`${processor.web}/?trace=${long.traceId}`);
  await page.getByRole("link", { name: "Last" }).click();
  await says(rowsOf(page, "Steps").last(), /^10,000\s/);
  await page.goto(`${processor.web}/?trace=${unsampled.traceId}`);
  await says(main, "Only this run's totals are known");
  await page.goto(`${processor.web}/?class=local`);
  await says(main, "leave out 2 calls with no known price");
});

test("one slow answer does not hold up the next refresh, and two do", async () => {
  const { web } = await processorWith([runOf()]);
  const page = await openTab(browser, `${web}/icon.svg`);
  await page.clock.install();
  let asked = 0;
  await page.route("**/api/classes*", async (route) => {
    asked++;
    await page.clock.fastForward(2000);
    await route.continue();
  });
  const answer = () => page.waitForResponse("**/api/classes*");
  await Promise.all([answer(), page.goto(web)]);
  await (await answer()).finished();
  await page.clock.runFor(10_000);
  expect(asked).toBe(2);
});

test("errors are told, and what was loaded stays", async () => {
  const processor = await processorWith([runOf()]);
  const page = await openTab(browser, `${processor.web}/?since=banana`);
  await says(page.getByRole("alert"), "Cannot read since=banana");
  await page.getByLabel("From (UTC)").fill("2 days ago");
  await page.keyboard.press("Enter");
  await shows(rowsOf(page, "Cost of a run").getByRole("link"), ["research"]);
  await processor.stop();
  await says(page.getByRole("alert"), "The processor does not answer");
  expect(await rowsOf(page, "Cost of a run").count()).toBe(1);
});

test("the token is given as the browser's password, or in the address", async () => {
  const token = "open-sesame-0123456789";
  const { web } = await processorWith([runOf()], { env: { RUNLEDGER_TOKEN: token } });

  for (const page of [
    await openTab(browser, web, { httpCredentials: { username: "anyone", password: token } }),
    await openTab(browser, web.replace("//", `//anyone:${token}@`)),
  ]) {
    await page.getByRole("link", { name: "research" }).click();
    await region(page, "Dearest runs").waitFor();
  }
});
