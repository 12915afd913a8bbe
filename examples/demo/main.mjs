// npm run demo: the same 300 agent runs, first with no ceilings and then with one.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { cli, run, serve, stopAll, telemetry } from "../processes.mjs";
import { startProvider } from "../scripted-provider/index.mjs";
import { jobs, runaway, script } from "./workload.mjs";

const fileAt = (path) => fileURLToPath(new URL(path, import.meta.url));
const policy = fileAt("runledger.yaml");
const usd = (amount) => `$${amount.toFixed(amount < 1 ? 3 : 2)}`;
const count = (items, holds) => items.filter(holds).length;

/** The first truthy result of `look`, or undefined after this many seconds. */
async function within(seconds, look) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(100)) {
    const found = await look();
    if (found) return found;
  }
}

async function runsStored() {
  const metrics = await (await fetch(`http://${addresses.web}/metrics`)).text();
  return [...metrics.matchAll(/^runledger_runs_total.* (\d+)$/gm)].reduce(
    (sum, [, runs]) => sum + Number(runs),
    0,
  );
}

/** Runs every job, and gives the provider's bill beside what the processor made of the spans. */
async function runJobs(version, env) {
  provider.reset();
  const earlier = await runsStored();
  const endings = await run(
    [fileAt("agent.mjs")],
    { cwd: folder, env: { ...provider.env, ...telemetry(addresses, "demo-agent", version), ...env } },
    jobs,
  );
  const billed = jobs.map(({ question }) => provider.bill(({ prompt }) => prompt === question).usd);
  if (!(await within(30, async () => (await runsStored()) === earlier + jobs.length))) {
    throw new Error("not every run reached runledger serve");
  }
  const stored = await run([cli, "report", "--json", "--service-version", version], {
    cwd: folder,
    env: shared,
  });
  printClasses(stored.classes);
  const research = stored.classes.find(({ taskClass }) => taskClass === "research");
  return { ...stored, research, endings, bill: provider.bill().usd, dearest: Math.max(...billed) };
}

function printClasses(classes) {
  const line = (name, ...cells) =>
    console.log(`   ${name.padEnd(12)}${cells.map((cell) => cell.padStart(13)).join("")}`);
  line("Task class", "Runs", "Median cost", "Tail (p99)", "Tail/median");
  for (const { taskClass, runs, usd: cost, tailRatio } of classes.toSorted(
    (a, b) => b.tailRatio - a.tailRatio,
  )) {
    line(taskClass, String(runs), usd(cost.p50), usd(cost.p99), `${tailRatio.toFixed(1)}×`);
  }
  console.log();
}

async function show() {
  console.log(`Runledger demo: an agent on OpenAI's SDK does ${jobs.length} jobs in three task classes.
The model is scripted and runs on this machine, so there is no key and no real cost.

1. With no ceilings\n`);
  const before = await runJobs("no-ceilings");
  const storms = before.runs.flatMap(({ pathologies }) =>
    pathologies.filter(({ kind }) => kind === "retry_storm"),
  );
  console.log(`   The dearest research runs cost ${Math.round(before.research.tailRatio)} times the usual one. Runledger found why:
   in ${storms.length} runs ${storms[0].subject} kept failing, and the agent kept retrying it.

2. The same jobs, with this runledger.yaml\n
${readFileSync(policy, "utf8").replace(/^(?=.)/gm, "     ")}`);
  const after = await runJobs("with-ceiling", { RUNLEDGER_CONFIG: policy });
  console.log(`   ${count(after.endings, ({ status }) => status !== "ok")} runs neared the ceiling and were made to answer with what they had.
   The others were left alone, and ${count(after.endings, ({ answered }) => answered)} of ${jobs.length} ended with an answer.

3. The provider's own bill\n
   The dearest run: ${usd(before.dearest)} before, ${usd(after.dearest)} after.
   All ${jobs.length} runs:    ${usd(before.bill)} before, ${usd(after.bill)} after (Runledger counted ${usd(before.total.usd)} and ${usd(after.total.usd)}).\n`);

  const alert = await within(2, async () => (await live()).alerts.find(({ kind }) => kind === "tail_ratio"));
  if (alert) console.log(`The first pass raised an alert on ${alert.taskClass}:\n${alert.summary}.\n`);
  if (!process.stdin.isTTY || !process.stdout.isTTY) return;
  const entered = once(process.stdin, "readable");
  await Promise.race([showRunaway().then(() => entered), entered]);
}

const live = async () => (await fetch(`http://${addresses.web}/api/live`)).json();

/** Starts a run that never ends by itself, and opens the page on it. */
async function showRunaway() {
  const env = { ...provider.env, ...telemetry(addresses, "demo-agent", "runaway"), ...shared };
  const ending = run([fileAt("agent.mjs")], { cwd: folder, env }, [runaway]);
  await Promise.race([ending, within(20, async () => (await live()).openCount > 0)]);
  const page = `http://${addresses.web}`;
  console.log(`4. A runaway, live

   One more run is looping now, in a class with no ceiling. Find it under "Open runs" at ${page}
   Open it, watch its cost climb, and press Stop. The admin token is ${adminToken}

Press Enter to end the demo.`);
  openInBrowser(page);
  const [{ status }] = await ending;
  const { usd: spent } = provider.bill(({ prompt }) => prompt === runaway.question);
  console.log(
    `\nThe runaway ${status === "exhausted" ? "was stopped" : "gave up"} after spending ${usd(spent)}.`,
  );
}

/** Where there is no browser, the address has been printed. */
function openInBrowser(url) {
  const opener =
    process.env.BROWSER || ({ darwin: "open", win32: "explorer" }[process.platform] ?? "xdg-open");
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

const folder = mkdtempSync(join(tmpdir(), "runledger-demo-"));
const adminToken = randomBytes(6).toString("hex");
/** With these the runaway and the processor share a pool, through which the page stops it. */
const shared = { RUNLEDGER_CONFIG: fileAt("runaway.yaml"), RUNLEDGER_DATA: join(folder, "data") };
const provider = await startProvider({ script });
const interrupted = Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal)));
let addresses;
try {
  addresses = await serve({ cwd: folder, env: { ...shared, RUNLEDGER_ADMIN_TOKEN: adminToken } });
  await Promise.race([show(), interrupted]);
} finally {
  await Promise.all([stopAll(), provider.close()]);
  rmSync(folder, { recursive: true, force: true });
}
process.exit();
