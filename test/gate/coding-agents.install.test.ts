import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { installedProject } from "../support/installed-project.ts";
import { runProcess } from "../support/run-node.ts";

test("the Claude Agent SDK and Codex, each with two jobs at once, get a budget for each job", async () => {
  const project = await installedProject({
    packages: ["@anthropic-ai/claude-agent-sdk@0.3.358", "@openai/codex@0.177.4"],
  });
  onTestFinished(project.remove);
  const jobs = [process.execPath, join(import.meta.dirname, "coding-agents.mjs")];
  const onlyLoopback = ["--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$0" "$@"'];
  const { stdout, stderr } = await runProcess("unshare", [...onlyLoopback, ...jobs], { cwd: project.path });
  expect(stdout, stderr).not.toBe("");

  const billed = JSON.parse(stdout);
  for (const agent of ["claude", "codex"]) {
    expect(billed[`${agent} short`]).toMatchObject({ answer: "My answer.", requests: 3 });
    expect(billed[`${agent} endless`].answer).toBe("My answer.");
    expect(billed[`${agent} endless`].usd).toBeLessThanOrEqual(1);
    expect(billed[`${agent} endless`].usd).toBeGreaterThan(0.5);
  }
});
