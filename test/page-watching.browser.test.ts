import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startProvider } from "../examples/scripted-provider/index.mjs";
import { launchChromium, openTab, region, rowsOf, says, shows } from "./support/browser.ts";
import { processorWith, runOf, runsOf } from "./support/page-runs.ts";
import { eventually, startProcessor } from "./support/processor.ts";
import { runNode, safeEnv, startProcess } from "./support/run-node.ts";
import { agent, chat, idOf, ourCall, ourRun, ours, span, T0, TRACE, tool } from "./support/trace.ts";

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

const recent = (spans) =>
  spans.map((each) => {
    const shift = Date.now() - 60_000 - T0;
    return { ...each, start: each.start + shift, end: each.end + shift };
  });

/** Each row of workers as its name and its cost. */
async function workers(page) {
  await region(page, "Workers").waitFor();
  const cells = (selector) => rowsOf(page, "Workers").locator(selector).allInnerTexts();
  const [names, costs] = [await cells("td:first-child"), await cells("td:last-child")];
  return names.map((name, at) => `${name.replace(/\s+/g, " ")} ${costs[at]}`);
}

async function openRun(spans, options?) {
  const processor = await processorWith([{ spans: recent(spans) }]);
  return openTab(browser, `${processor.web}/?trace=${TRACE}`, options);
}

async function providerWith(script) {
  const provider = await startProvider({ script });
  onTestFinished(() => provider.close());
  return provider;
}

const gated = (source) => ["--import", "runledger/register", "--input-type=module", "-e", source];

test("worker services are told apart, and add up to the run with the supervisor and a lost lease", async () => {
  const service = (name, usd) => {
    const [task, more] = [{ "runledger.task_class": "/task" }, { resource: { "service.name": name } }];
    return [
      span(`run/l-${name}`, [10, 90], ours("lease", "run")),
      span(`l-${name}/${name}`, [11, 80], ourRun(`run/${name}`, usd, 1, task), more),
      span(`${name}/c-${name}`, [12, 70], ourCall(`run/${name}`, usd, task), more),
    ];
  };
  const page = await openRun([
    span("run", [0, 100], ourRun("run", 12, 5)),
    span("run/plan", [1, 5], ourCall("run", 0.5)),
    span("run/lost", [10, 99], ours("lease", "run", { "runledger.cost.usd": 3 }), { name: "lease ocr:80" }),
    ...service("search", 1),
    ...service("write", 5),
    ...service("check", 2),
  ]);
  expect(await workers(page)).toEqual([
    "Whole run $12.00",
    "write: /task $5.00",
    "ocr:80 lost lease $3.00",
    "check: /task $2.00",
    "search: /task $1.00",
    "run, its own steps $0.50",
    "Steps whose spans did not come $0.50",
  ]);
  await region(page, "Workers").getByRole("link", { name: "write: /task" }).click();
  await says(region(page, "Steps"), "1 step in the worker write: /task");
});

test("the dearest of a fan-out of forty comes first", async () => {
  const branches = Array.from({ length: 40 }, (_, n) => [
    span(`graph/w${n}`, [10 + n, 90], agent("reader")),
    span(`w${n}/c${n}`, [11 + n, 80], chat(n === 37 ? 400_000 : 4000)),
  ]);
  const page = await openRun([span("graph", [0, 100], agent("graph")), ...branches.flat()]);
  const rows = await workers(page);
  expect(rows.slice(0, 3)).toEqual(["Whole run $1.39", "reader #38 $1.00", "reader #1 $0.01"]);
  await says(region(page, "Workers"), "$0.16 went on 16 more");
});

test("the branches of a LangGraph fan-out are told apart", async () => {
  const processor = await startProcessor();
  const provider = await providerWith(({ prompt }) => ({ outputTokens: prompt === "part 4" ? 4000 : 100 }));
  const source = `import { Annotation, Send, START, StateGraph } from "@langchain/langgraph";
    import { ChatOpenAI } from "@langchain/openai";
    import { createAgent } from "langchain";
    import { flush } from "runledger";
    const reader = createAgent({ model: new ChatOpenAI({ model: "gpt-4.1" }), tools: [], name: "reader" });
    await new StateGraph(Annotation.Root({ part: Annotation() }))
      .addNode("read", async ({ part }) => void (await reader.invoke({ messages: "part " + part })))
      .addConditionalEdges(START, () => [1, 2, 3, 4, 5].map((part) => new Send("read", { part })))
      .compile({ name: "survey" })
      .invoke({ part: 0 });
    await flush();`;
  const env = { ...provider.env, RUNLEDGER_ENDPOINT: processor.http };
  expect(await runNode(gated(source), { env })).toMatchObject({ code: 0 });
  const page = await openTab(browser, `${processor.web}/?class=survey`);
  await rowsOf(page, "Dearest runs").getByRole("link").first().click();
  const [, dearest, ...rest] = await workers(page);
  expect(dearest).toMatch(/^read #\d \$0\.032/);
  expect(new Set([dearest, ...rest].map((row) => row.split(" $")[0])).size).toBe(6);
});

test("another instrumentation's open run keeps its address and its alert's link as it grows and ends", async () => {
  const processor = await startProcessor({ policy: { alerts: { openRunSpend: 0.5 } } });
  const [first, clerk, second, boss, ...another] = recent([
    span("clerk/a", [2, 3], chat(400_000)),
    span("boss/clerk", [1, 4], agent("clerk"), { flags: 0x100 }),
    span("boss/b", [5, 6], chat(400_000)),
    span("batch/boss", [0, 9], agent("boss")),
    span("batch/other", [20, 29], agent("other")),
    span("other/c", [21, 22], chat(4_000_000)),
    span("batch", [0, 30]),
  ]);
  await processor.send([first]);
  const page = await openTab(browser, processor.web);
  await region(page, "Open alerts").getByRole("link", { name: "$1.00" }).click();
  const address = page.url();
  const main = page.locator("main");
  await says(main, /Status\s+open.*Cost\s+\$1\.00/s);

  await processor.send([clerk]);
  await says(main, /Entry point\s+clerk/);
  await processor.send([second, boss, ...another]);
  await says(main, /Status\s+ok.*Entry point\s+boss.*Cost\s+\$2\.00/s);
  expect(await page.getByRole("alert").count()).toBe(0);
  for (const url of [address, `${processor.web}/?trace=${TRACE}&span=${idOf("clerk")}`]) {
    await page.goto(url);
    await says(main, /Cost\s+\$2\.00/);
  }
  await page.goto(`${processor.web}/?trace=${TRACE}&span=${idOf("nobody")}`);
  await says(page.getByRole("alert"), "No such run");
});

test("an alert raised by runs longer than its window leads to them, and says what is so now", async () => {
  const now = Date.now();
  const usual = (count) =>
    runsOf(count, (n) => ({ steps: n === 0 ? 9 : 3, looping: n === 0, tool: "quick" }));
  const long = runOf({ steps: 101, looping: true, tool: "slow_archive", start: now - 3 * 3_600_000 });
  long.spans.at(-1).end = now - 1000;
  const processor = await processorWith([long, ...usual(30)], { policy: { alerts: { minRuns: 20 } } });
  const page = await openTab(browser, processor.web);
  const alerts = region(page, "Open alerts");
  await says(alerts, /When it fired, at .* the tail costs .*slow_archive/s);
  await alerts.getByRole("link", { name: "research" }).click();
  await says(region(page, "Tail against median"), "retries of slow_archive");
  await says(page.locator("main"), "These runs ended in this period");

  const [, fired] = /the tail costs ([\d.]+)×/.exec(await alerts.innerText());
  await processor.send(usual(200).flatMap(({ spans }) => spans));
  await says(alerts, /now the tail over the median is \d\.\d×, against a threshold of 10/);
  await says(alerts, `the tail costs ${fired}×`);
});

test("an open swarm shows under its supervisor's class, whose alert fires while it runs", async () => {
  const taskClass = "Recherche: café";
  const policy = { classes: { [taskClass]: { alerts: { openRunSpend: 0.001 } } } };
  const processor = await startProcessor({ policy });
  const provider = await providerWith(() => ({ outputTokens: 500 }));
  const start = (source, settings) => {
    const env = {
      ...provider.env,
      RUNLEDGER_ENDPOINT: processor.http,
      RUNLEDGER_POLICY: JSON.stringify(settings),
    };
    const running = startProcess(process.execPath, gated(source), { env });
    onTestFinished(async () => void (await running.stop("SIGKILL")));
    return running;
  };
  const worker = start(
    `import { createServer } from "node:http";
    import OpenAI from "openai";
    const ask = () => new OpenAI().chat.completions.create({ model: "gpt-4.1", messages: [{ role: "user", content: "hi" }] });
    const server = createServer(ask).listen(0, "127.0.0.1", () => console.error("port", server.address().port + "."));`,
    { acceptBaggage: true },
  );
  const host = `127.0.0.1:${(await worker.waitFor(/port (\d+)\./))[1]}`;
  start(
    `import { withRun } from "runledger";
    await withRun({ taskClass: "${taskClass}", ceilings: { usd: 5 } }, () => fetch("http://${host}/task"));`,
    { propagateTo: [host] },
  );
  const page = await openTab(browser, processor.web);
  await says(rowsOf(page, "Open runs"), taskClass);
  await says(region(page, "Open alerts"), `${taskClass}: now the dearest open run has spent`);
});

test("a run in shadow mode that threw is marked as shadow, and an enforced one is not", async () => {
  const processor = await startProcessor();
  const provider = await providerWith(() => ({ outputTokens: 500 }));
  const source = `import OpenAI from "openai";
    import { flush, withRun } from "runledger";
    await withRun({ taskClass: process.env.RUNLEDGER_MODE, ceilings: { usd: 0.002 } }, async () => {
      await new OpenAI().chat.completions.create({ model: "gpt-4.1", messages: [{ role: "user", content: "hi" }] });
      throw new Error("a bug");
    }).catch(() => {});
    await flush();`;
  for (const [mode, marks] of [
    ["shadow", 1],
    ["enforce", 0],
  ]) {
    const env = { ...provider.env, RUNLEDGER_ENDPOINT: processor.http, RUNLEDGER_MODE: mode };
    await runNode(gated(source), { env });
    const page = await openTab(browser, `${processor.web}/?class=${mode}`);
    await rowsOf(page, "Dearest runs").getByRole("link").first().click();
    await says(page.locator(".facts"), marks ? /Status\s+error\s+shadow/ : "Status");
    expect(await page.getByText("This run was in shadow mode").count()).toBe(marks);
  }
});

test("lists and the run's own view say what shadow mode would have done", async () => {
  const [cut, usual] = [runOf({ steps: 9 }), runOf()];
  Object.assign(cut.spans.at(-1).attributes, {
    "runledger.run.mode": "shadow",
    "runledger.run.shadow": "exhausted",
    "runledger.run.shadow_exceeded": "usd",
    "runledger.run.shadow_usd": 0.25,
  });
  const page = await openTab(browser, `${(await processorWith([cut, usual])).web}/?view=runs`);
  await shows(rowsOf(page, "Finished runs").locator(".badges"), ["ok\nshadow: would be stopped", "ok"]);
  await rowsOf(page, "Finished runs").first().click();
  await says(page.locator("main"), "it would have been stopped by usd, with $0.25 at stake");
});

test("the zoom outlasts new steps and a reload", async () => {
  const { spans, traceId } = runOf({ steps: 60 });
  const processor = await processorWith([{ spans: spans.slice(0, 40) }]);
  const page = await openTab(browser, `${processor.web}/?trace=${traceId}`, {
    viewport: { width: 1200, height: 1200 },
  });
  const plot = page.locator(".u-over");
  const { x, y, width } = await plot.boundingBox();
  await page.mouse.move(x + width / 4, y + 50);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + 50, { steps: 4 });
  await page.mouse.up();
  const startsAt = (step) =>
    eventually(async () => {
      await plot.hover({ position: { x: 30, y: 50 } });
      await plot.hover({ position: { x: 6, y: 50 } });
      expect(await page.locator(".tip").innerText()).toContain(`Step ${step}:`);
    });
  await startsAt(11);
  await processor.send(spans.slice(40));
  await says(region(page, "Steps"), "60 steps");
  await startsAt(11);
  await page.reload();
  await startsAt(11);
  await plot.dblclick();
  await startsAt(1);
});

test("a shared address opens at the steps that it chooses, and any other at the top", async () => {
  const run = runOf({ steps: 80, looping: true });
  const { web } = await processorWith([run]);
  const page = await openTab(browser, `${web}/?trace=${run.traceId}&finding=0`);
  await eventually(async () =>
    expect(Math.abs((await region(page, "Steps").boundingBox()).y)).toBeLessThan(100),
  );
  await page.goto(`${web}/?trace=${run.traceId}`);
  await region(page, "Steps").waitFor();
  expect(await page.evaluate(() => scrollY)).toBe(0);
});

test("a run has as many steps in its view as in a list", async () => {
  const page = await openRun([
    span("run", [0, 9], ourRun("run", 2, 1, { "runledger.run.tool_calls": 1 })),
    span("run/a", [1, 2], ourCall("run", 1)),
    span("run/b", [3, 4], ours("tool", "run", tool("search"))),
    span("run/c", [5, 6], ours("lease", "run", { "runledger.cost.usd": 1 })),
    span("run/d", [7, 8], ourCall("run", 0, { "runledger.step.refused": "usd" })),
  ]);
  await says(region(page, "Steps"), "2 steps, besides 1 refused and 1 lost lease");
  await page.getByRole("navigation", { name: "Breadcrumb" }).getByRole("link").last().click();
  await says(rowsOf(page, "Dearest runs"), /\s2\s+9 ms/);
});

test("a new class's first burst has its outliers, even its very first run", async () => {
  const processor = await processorWith(runsOf(300, () => ({ taskClass: "old" })));
  const burst = runsOf(20, (n) => ({ taskClass: "new", steps: n === 0 || n === 15 ? 41 : 3 }));
  await processor.send(burst.flatMap(({ spans }) => spans));
  const page = await openTab(browser, `${processor.web}/?class=new`);
  const outliers = rowsOf(page, "Dearest runs").filter({ hasText: "Step outlier" });
  await eventually(async () => expect(await outliers.count()).toBe(2));
  expect(await processor.metric('runledger_runs_total{task_class="new"')).toBe(20);
});

test("on a terminal the demo opens the page, where its runaway can be stopped", async () => {
  const command = `${process.execPath} examples/demo/main.mjs`;
  const demo = spawn("script", ["-qec", command, "/dev/null"], { env: safeEnv({ BROWSER: "true" }) });
  onTestFinished(() => void demo.kill());
  let printed = "";
  demo.stdout.on("data", (text) => {
    printed += text;
  });
  const [, url, token] = await eventually(
    () => [.../"Open runs" at (\S+).*token is (\w+)\s/s.exec(printed)],
    150_000,
  );
  const page = await openTab(browser, url);
  await rowsOf(page, "Open runs").getByRole("link").first().click();
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByLabel("Admin token").fill(token);
  await page.getByRole("button", { name: "Confirm stop" }).click();
  await says(page.locator(".facts"), "exhausted: stopped");
  await eventually(() => expect(printed).toContain("The runaway was stopped"));
  demo.stdin.write("\n");
  expect(await once(demo, "exit")).toEqual([0, null]);
}, 200_000);
