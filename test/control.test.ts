import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { testAgents } from "./support/agents.ts";
import { controlCases } from "./support/control-cases.ts";
import { cli, startNode } from "./support/run-node.ts";

describe("through a file", () => controlCases(async () => ({})));

test("a stop ends the command under exec", async () => {
  const { env, command } = await testAgents({ control: true });
  const exec = startNode([cli, "exec", "--", "sh", "-c", "echo up; sleep 600"], { env });
  await exec.waitFor(/up/);
  await command("stop", "--all");
  expect(await exec.exited).toMatchObject({
    code: 124,
    stderr: expect.stringContaining("an operator stopped all runs"),
  });
});

test.each([
  [["stop"], "Say what to stop"],
  [["stop", "--tenant", ""], "one is empty"],
  [["grant", "0123456789abcdef", "--usd", "2"], "No open run has the id"],
])("%j is refused", async (args, message) => {
  const { command } = await testAgents({ control: true });
  expect(await command(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test("a command makes no pool that no agent would read", async () => {
  const { command } = await testAgents({});
  expect(await command("stop", "--all")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("There is no pool"),
  });
});

test("a changed policy applies to new runs, also from a ConfigMap, and a bad one does not", async () => {
  const { start, file, folder } = await testAgents({});
  const mount = (version, text) => {
    mkdirSync(join(folder, version));
    writeFileSync(join(folder, version, "policy"), text);
    symlinkSync(version, join(folder, "..new"));
    renameSync(join(folder, "..new"), join(folder, "..data"));
  };
  mount("v1", "defaults: { ceilings: { usd: 1 } }");
  rmSync(file);
  symlinkSync("..data/policy", file);
  const agent = start(`
    const open = await new Promise((resolve) => withRun({}, (run) => new Promise(() => resolve(run))));
    setInterval(() => withRun({}, (run) => console.log(open.remaining.usd, run.remaining.usd)), 50);`);
  await agent.waitFor(/^1 1$/m);
  mount("v2", "defaults: { ceilings: { usd: 2 } }");
  await agent.waitFor(/^1 2$/m);
  mount("v3", "defaults: { ceilings: { usd: three } }");
  await agent.waitFor(/last good policy stays.*\n?.*"three"/);
  mount("v4", "");
  await agent.waitFor(/last good policy stays.*is empty/);
  mount("v5", "defaults: { ceilings: { usd: 5 } }");
  await agent.waitFor(/^1 5$/m);
  expect(new Set(agent.output.stdout.trim().split("\n"))).toEqual(new Set(["1 1", "1 2", "1 5"]));
});
