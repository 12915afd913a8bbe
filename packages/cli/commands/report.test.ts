import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { startProcessor } from "../../../test/support/processor.ts";
import { modelStep } from "../../../test/support/recorded-run.ts";
import { cli, runNode, startNode } from "../../../test/support/run-node.ts";
import { agentRun, seeded, toJson } from "../../../test/support/spans.ts";
import { HOUR, NOW, runCosting, runOf, testStore, times } from "../../../test/support/stored-runs.ts";
import { tempFolder } from "../../../test/support/temp-folder.ts";
import { agent, chat, span } from "../../../test/support/trace.ts";
import { definePolicy } from "../../core/index.ts";
import { reportOf } from "../../processor/report/index.ts";
import { snapshotOf } from "../../processor/store/index.ts";
import { asText } from "../report/as-text.ts";

const report = (...args) => runNode([cli, "report", ...args], { cwd: tempFolder() });

const unpriced = modelStep(70, 7, { name: "mystery", cost: 0, basis: "unpriced" });
const ledger = () => [
  ...times(100, (n) => runCosting(n < 97 ? 0.1 : 3, { tenant: n % 2 ? "acme" : "globex" })),
  runCosting(2, { taskClass: "extraction", estimatedCost: 5e8, startedAt: NOW - 24 * HOUR }),
  runOf([unpriced], {
    taskClass: "extraction",
    unpricedCalls: 1,
    unpricedTokens: 77,
    startedAt: NOW - 24 * HOUR,
  }),
];

it("prints the class table, with measured, estimated and unpriced spend apart", async () => {
  const { code, stdout } = await report("--data", testStore(ledger()).dir);
  expect(code).toBe(0);
  expect(stdout.split("\n").slice(0, 3)).toEqual([
    "CLASS       RUNS  MEDIAN    P95    P99    MAX  RATIO  MEASURED  ESTIMATED  UNPRICED",
    "research     100   $0.10  $0.10  $3.00  $3.00  30.0×    $18.70          -         -",
    "extraction     2   $0.00  $2.00  $2.00  $2.00    n/a     $1.50      $0.50    1 call",
  ]);
  expect(stdout).toContain("answers from `gpt-4o`: $3.00 a run in the tail, $0.10 at the median");
  expect(stdout).toContain("102 runs: $20.70 ($20.20 measured, $0.50 estimated).");
  expect(stdout).toContain("Prices: prices-1.");
});

it("marks the calls that were priced by a similar name", async () => {
  const loose = modelStep(70, 7, { name: "gpt-4o-ultra", basis: "loose" });
  const { dir } = testStore([runOf([loose, loose, modelStep(1, 1)], { looseCalls: 2 })]);
  const [text, json] = await Promise.all([report(dir, "--by", "model"), report(dir, "--json")]);
  expect(text.stdout).toContain("gpt-4o-ultra:\n  2 calls priced by a loose name match");
  const marked = { looseCalls: 2 };
  expect(JSON.parse(json.stdout)).toMatchObject({ total: marked, classes: [marked], runs: [marked] });
});

it("says how many runs are still open, and so left out", async () => {
  const processor = await startProcessor();
  await processor.send([span("root/call", [0, 1], chat(1))]);
  await processor.stop();
  expect((await report(processor.data)).stdout).toContain("Not in these figures: 1 run still open.");
  expect((await processor.report()).openRuns).toBe(1);

  const again = await startProcessor({ data: processor.data });
  await again.send([span("root", [0, 2], agent("a"))]);
  await again.stop();
  expect(await again.report()).toMatchObject({ openRuns: 0, total: { runs: 1 } });
});

it.each([200, 80])("draws histograms within a terminal %i columns wide", async (width) => {
  const runs = snapshotOf([testStore(ledger()).store]);
  const text = await asText(
    await reportOf(runs, {}, { by: ["taskClass"], limit: 10 }),
    definePolicy({}),
    width,
  );
  const [line] = text.match(/^research .*█ +▁$/m);
  expect(line.length).toBeLessThanOrEqual(width);
});

it("gives the same JSON from a trace file as from a running processor's store", async () => {
  const random = seeded(5);
  const runs = times(30, (n) => agentRun(random, { dialect: "gen_ai", steps: n ? 5 : 41, looping: n === 0 }));
  const spans = runs.flatMap((run) => run.spans);
  const file = join(tempFolder({ "spans.json": toJson(spans) }), "spans.json");
  const fromFile = JSON.parse((await report(file, "--json")).stdout);

  const usd = runs.map((run) => run.cost / 1e9).sort((a, b) => a - b);
  expect(fromFile.classes).toMatchObject([
    { taskClass: "research", runs: 30, usd: { p50: usd[14], p95: usd[28], p99: usd[29], max: usd[29] } },
  ]);
  expect(fromFile.classes[0].tailRatio).toBeCloseTo(usd[29] / usd[14]);
  const dearest = fromFile.runs.find((run) => run.traceId === spans[0].traceId);
  expect(dearest).toMatchObject({ taskClass: "research", usd: usd[29], modelCalls: 21, toolCalls: 20 });
  expect(Object.keys(dearest.tokens)).toEqual(["input", "cacheRead", "cacheWrite", "output", "reasoning"]);
  expect(dearest.pathologies).toContainEqual(
    expect.objectContaining({ kind: "retry_storm", subject: "search" }),
  );

  const processor = await startProcessor();
  await processor.send(spans);
  await processor.settled();
  const figures = ({ classes, total, priceVersions }) => [
    { ...classes[0], pathologies: {} },
    total,
    priceVersions,
  ];
  await expect
    .poll(async () => figures(await processor.report()), { timeout: 30_000 })
    .toEqual(figures(fromFile));
});

it("keeps one user's runs", async () => {
  const { dir } = testStore([runCosting(1, { user: "u1" }), runCosting(2, { user: "u2" }), runCosting(4)]);
  const { stdout } = await report(dir, "--user", "u2", "--json");
  expect(JSON.parse(stdout).total).toMatchObject({ runs: 1, usd: 2 });
});

it("filters by time and groups as asked, in CSV and in JSON", async () => {
  const { dir } = testStore(ledger());
  const [csv, json] = await Promise.all([
    report(dir, "--since", "2026-01-15", "--by", "Day, tenant", "--csv"),
    report(dir, "--until", "2026-01-15", "--by", "model", "--json", "--no-runs"),
  ]);
  expect(
    csv.stdout
      .trim()
      .split("\n")
      .map((line) => line.split(",").slice(0, 4).join()),
  ).toEqual(["day,tenant,runs,total_usd", "2026-01-15,acme,50,10.8", "2026-01-15,globex,50,7.9"]);
  const { runs, ...rest } = JSON.parse(json.stdout);
  expect(runs).toBeUndefined();
  expect(rest).toMatchObject({
    total: { runs: 2, usd: 2, measuredUsd: 1.5, estimatedUsd: 0.5, unpricedCalls: 1 },
    classes: [{ taskClass: "extraction", tailRatio: null }],
    groups: [
      { model: "gpt-4o", usd: { total: 2 } },
      { model: "mystery", unpricedTokens: 77 },
    ],
  });
});

it("keeps control characters and formulas in names as text, in every form", async () => {
  const taskClass = "=cmd()\u001b]0;x\u0007\u009b\u202e";
  const finding = { kind: "cycle", subject: taskClass, steps: [], cost: 0, message: taskClass };
  const { dir } = testStore([runCosting(1, { taskClass, pathologies: [finding] })]);
  const [text, csv, json] = await Promise.all(
    [[], ["--csv"], ["--json"]].map((form) => report(dir, ...form)),
  );
  for (const { stdout } of [text, csv, json])
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(csv.stdout).toMatch(/^"?'=cmd/m);
  expect(JSON.parse(json.stdout).runs[0].taskClass).toBe(taskClass);
});

it("shows the dearest of very many classes, and stops quietly when its reader does", async () => {
  const { dir } = testStore(times(6000, (n) => runCosting(n, { taskClass: `/orders/${n}` })));
  const { stdout } = await report(dir, "--limit", "2");
  expect(stdout.match(/^\/orders\/\d+/gm)).toEqual(["/orders/5999", "/orders/5998"]);
  expect(stdout).toContain("These are 2 of 6,000 rows.");

  const running = startNode([cli, "report", dir, "--json"]);
  await running.waitFor(/classes/);
  running.child.stdout.destroy();
  expect(await running.exited).toMatchObject({ code: 0, stderr: "" });
});

describe("exit codes", () => {
  it.each([
    [0, "--class research --max-ratio 30 --max-p99 $3 --max-total 18.70", /^$/],
    [1, "--class research --max-ratio 10", /research: the ratio, 30.0×, is over --max-ratio 10/],
    [1, "--class research --max-p99 2.5 --max-total 10", /total, \$18.70, is over.*\n.*p99, \$3.00/],
    [1, "--max-total 100", /calls have no price/],
    [1, "--class reserch --max-ratio 10 --json", /commonest task classes: research.*\n.*no runs to check/],
    [2, "--by team", /cannot be grouped by "team"/],
    [2, "--since 1h --until 2h", /must be earlier/],
    [2, "spans.json", /either trace files or --data/],
  ])("is %i for %s", async (code, args, message) => {
    const result = await report("--data", testStore(ledger()).dir, ...args.split(" "));
    expect(result).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });

  it("is 2, with what to do, where there is no store", async () => {
    expect(await report()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(".runledger holds no store"),
    });
  });
});
