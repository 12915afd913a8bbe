import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { processTable } from "../../packages/gateway/exec/process-table.ts";
import { testProvider } from "../support/provider.ts";
import { cli, runNode } from "../support/run-node.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { node, runExec, sdkClient, startExec, twoCents } from "./run-exec.ts";

test("input, output and the exit code are the command's, and the summary goes to standard error", async () => {
  const provider = await testProvider(twoCents);
  const file = `${tempFolder()}/cost.json`;
  const source = `${sdkClient()}
    await ask();
    await ask({ model: "gpt-4.1-mini" });
    process.stdin.pipe(process.stdout);
    process.exitCode = 7;`;
  const args = [cli, "exec", "--usd", "2", "--json", file, "--", ...node(source)];
  const { code, stdout, stderr } = await runNode(args, { env: provider.env, input: "typed" });

  expect([code, stdout]).toEqual([7, "typed"]);
  expect(stderr).toMatch(/^runledger: spent \$0.024 of \$2.00: 2 model calls, 0 tool calls, 5,0\d\d tokens/);
  expect(stderr).toMatch(/gpt-4.1-mini +1 +2,5\d\d +\$0.004/);
  expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject({ usd: provider.bill().usd, exitCode: 7 });
});

test("a command that made no call through the gate fails, and is told why", async () => {
  const [fine, failing] = await Promise.all([
    runExec(["--usd", "1"], ["true"]),
    runExec([], ["sh", "-c", "exit 5"]),
  ]);
  expect([fine.code, failing.code]).toEqual([1, 5]);
  expect(fine.stderr).toMatch(/no model call went through the gate.*OPENAI_BASE_URL/);
});

test("a slip for a class with a ceiling is refused, and any other name is a label", async () => {
  const env = { RUNLEDGER_POLICY: "classes: { coding: { ceilings: { usd: 1 } }, review: {} }" };
  const [slip, ...labels] = await Promise.all(
    [["codng"], ["coding"], ["nightly"], ["reviews"], ["codng", "--usd", "1"]].map((flags) =>
      runExec(["--class", ...flags], ["echo", "ran"], { env }),
    ),
  );
  expect(slip).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining('Did you mean "coding"?'),
  });
  expect(labels.map(({ stdout }) => stdout)).toEqual(Array(4).fill("ran\n"));
});

test.each([
  [["--usd", "1,50", "--", "true"], {}, 2, /--usd.*comma in "1,50" is ambiguous/],
  [["--wall-clock", "30", "--", "true"], {}, 2, /30 has no unit/],
  [["--config", "missing.yaml", "--", "true"], {}, 2, /missing.yaml: there is no such policy file/],
  [["--json", "python", "agent.py"], {}, 2, /Put -- before the command/],
  [["--", "true"], { OPENAI_BASE_URL: "localhost:8080" }, 2, /OPENAI_BASE_URL must be a URL/],
  [["--", ""], {}, 2, /cannot be empty/],
  [["--", "no such program"], {}, 127, /cannot start no such program/],
  [["--", "./package.json"], {}, 126, /not executable/],
])("exec %j %j exits with %i and names the cause", async (args, env, code, message) => {
  expect(await runNode([cli, "exec", ...args], { env })).toMatchObject({
    code,
    stderr: expect.stringMatching(message),
  });
});

test.each(["SIGINT", "SIGTERM", "SIGHUP"])(
  "%s reaches the command once, which chooses the exit code",
  async (signal) => {
    const source = `
    let count = 0;
    process.on("${signal}", () => count++ || setTimeout(() => process.exit(10 + count), 200));
    setInterval(() => {}, 1000);
    console.log("ready");`;
    const exec = startExec([], node(source));
    await exec.waitFor(/ready/);
    expect((await exec.stop(signal)).code).toBe(11);
  },
);

test("a command that dies of an interrupt takes exec with it, after the summary", async () => {
  const exec = startExec([], node('console.log("ready"); setTimeout(() => {}, 100_000);'));
  await exec.waitFor(/ready/);
  exec.stop("SIGINT");
  expect(await exec.done).toMatchObject({ signal: "SIGINT", summary: { exitCode: 130 } });
});

test("the wall-clock ceiling ends the whole tree, orphans and the stubborn included", async () => {
  const tree = `(sleep 100 & echo $!); (trap "" TERM; exec sleep 100) & echo $!; echo $$; wait`;
  const { code, stdout, summary } = await runExec(["--wall-clock", "1 s"], ["sh", "-c", tree]);
  const pids = stdout.trim().split("\n").map(Number);

  expect([code, summary.exceeded, pids.length]).toEqual([124, "wallClock", 3]);
  await expect
    .poll(() => processTable().filter(({ pid }) => pids.includes(pid)), { timeout: 20_000 })
    .toEqual([]);
});

test("shadow mode neither refuses nor ends anything, and says what it would have done", async () => {
  const provider = await testProvider(twoCents);
  const source = `${sdkClient()} for (let i = 0; i < 5; i++) await ask();`;
  const env = { ...provider.env, RUNLEDGER_MODE: "shadow" };
  const { code, stderr } = await runNode(
    [cli, "exec", "--usd", "0.03", "--wall-clock", "1ms", "--", ...node(source)],
    { env },
  );
  expect([code, provider.bill().requests]).toEqual([0, 5]);
  expect(stderr).toContain("would have been exhausted");
});
