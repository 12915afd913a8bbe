import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { installedProject, pinned } from "../support/installed-project.ts";
import { repositoryRoot, runProcess } from "../support/run-node.ts";

const ISOLATED = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"];
const WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$0" "$@"'];
const QUIET = {
  NEXT_TELEMETRY_DISABLED: "1",
  NEXT_IGNORE_INCORRECT_LOCKFILE: "1",
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  DISABLE_TELEMETRY: "1",
  DISABLE_AUTOUPDATER: "1",
  npm_config_update_notifier: "false",
};

const VERSIONS = { "@anthropic-ai/claude-code": "@anthropic-ai/claude-code@2.1.358" };

/** What the page has its reader install, at the checkout's version where it has one. */
const packagesOf = (path) =>
  [...readFileSync(path, "utf8").matchAll(/^npm install (.*)/gm)]
    .flatMap(([, names]) => names.split(" "))
    .filter((name) => !name.endsWith(".tgz"))
    .map((name) =>
      existsSync(join(repositoryRoot, "node_modules", name)) ? pinned(name) : (VERSIONS[name] ?? name),
    );

/** Follows a page in a new project. `storedRuns` is how many runs each block that reads the store waits for. */
async function follow(page, { storedRuns = [], files = {} } = {}) {
  const path = join(repositoryRoot, "docs", page);
  const project = await installedProject({ packages: packagesOf(path), files });
  onTestFinished(project.remove);
  const reader = [
    process.execPath,
    join(import.meta.dirname, "follow.mjs"),
    path,
    JSON.stringify(storedRuns),
  ];
  const { stdout, stderr } = await runProcess("unshare", [...ISOLATED, ...WITH_LOOPBACK, ...reader], {
    cwd: project.path,
    env: { ...QUIET, HOME: project.path, NODE_ENV: undefined, OTEL_TRACES_EXPORTER: undefined },
    timeoutMs: 300_000,
  });
  expect(stdout, stderr).not.toBe("");
  const { code, printed, bill } = JSON.parse(stdout);
  expect({ code, rejected: bill.rejected }, printed + stderr).toEqual({ code: 0, rejected: 0 });
  return { printed, bill };
}

test("each guide is followed here", () => {
  const tests = readFileSync(import.meta.filename, "utf8");
  const guides = readdirSync(join(repositoryRoot, "docs/guides"));
  expect(guides.filter((name) => !tests.includes(`follow("guides/${name}"`))).toEqual([]);
});

test("the start: an endless agent answers twice, and its run is reported", async () => {
  const { printed, bill } = await follow("start.md", { storedRuns: [1] });
  expect(printed.match(/My answer\./g)).toHaveLength(2);
  expect(printed).toMatch(/^default +1 /m);
  expect(bill.usd).toBeLessThanOrEqual(0.09);
});

test("a swarm: two endless workers share 20 cents", async () => {
  const { printed, bill } = await follow("guides/swarm.md");
  expect(Number(/^degraded \$(\S+)/.exec(printed)[1])).toBeCloseTo(bill.usd, 8);
  expect(bill.usd).toSatisfy((usd) => usd > 0.15 && usd <= 0.2);
});

test("a Python server: one tenant is answered and the other refused", async () => {
  const { printed, bill } = await follow("guides/python-server.md");
  expect(printed).toBe('"My answer."{"detail":"The budget is used up."}');
  expect(bill.requests).toBe(2);
});

test("the rollout: the suggested ceiling leaves ordinary runs alone", async () => {
  const { printed } = await follow("guides/rollout.md", { storedRuns: [20, 60] });
  expect(printed.match(/^\d+ ok /gm)).toHaveLength(60);
  expect(printed).toContain("Wrote 1 ceiling");
  expect(printed).toContain("B: after, 20 runs");
});

test("production: a run reaches the metrics and the tenant's limit", async () => {
  const { printed } = await follow("guides/production.md", { storedRuns: [1] });
  expect(printed).toContain('runledger_median_cost_usd{task_class="smoke"} 0.01');
  expect(printed).toMatch(/acme.*\$0\.01/);
});

test("a Next.js chat: one tenant is answered, and the other is told and topped up", async () => {
  // `agentUpgrade` is Next's check for updates.
  const files = { "next.config.mjs": "export default { experimental: { agentUpgrade: false, cpus: 1 } };" };
  const { printed, bill } = await follow("guides/nextjs-chat.md", { files });
  expect(printed).toMatch(/^My answer\.Your plan is used up until \d{4}-/);
  expect(printed).toMatch(/tiny.*\$5\.00/);
  expect(JSON.parse(printed.split("\n").at(-1))).toMatchObject([
    { usd: 50, spentUsd: expect.closeTo(bill.usd, 8) },
  ]);
  expect(bill.requests).toBe(1);
});

test("a coding agent: two endless jobs answer within their ceilings", async () => {
  const { printed, bill } = await follow("guides/coding-agent.md");
  expect(printed.match(/My answer\./g)).toHaveLength(2);
  expect(printed).toContain('"status":"degraded"');
  expect(printed).toContain("exit 123");
  expect(bill.usd).toBeLessThanOrEqual(1.8);
});
