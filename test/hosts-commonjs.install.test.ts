import { afterAll, beforeAll, expect, test } from "vitest";
import { ASK, expectOneRun, providerAndBackend } from "./hosts/example-app.ts";
import { installedProject, pinned } from "./support/installed-project.ts";
import { runNode } from "./support/run-node.ts";

const SPEND = `${ASK}
  const spend = () => withRun({ tenant: "acme", ceilings: { usd: 0.05 } }, async () => {
    for (let n = 0; n < 9; n++) await ask("acme: a long one " + n);
  });`;

const files = {
  "agent.test.js": `const { BudgetExceededError, flush, withRun } = require("runledger");
    const OpenAI = require("openai"); ${SPEND}
    test("a run is held to its ceiling", async () => {
      expect(await spend()).toMatchObject({ status: "exhausted", exceeded: "usd" });
      expect(BudgetExceededError).toBeInstanceOf(Function);
      await flush();
    }, 60_000);
    test("fetch can be mocked and timers faked", async () => {
      jest.useFakeTimers();
      jest.spyOn(globalThis, "fetch").mockResolvedValue(new Response("mocked"));
      expect((await withRun({}, async () => (await fetch("http://127.0.0.1:1")).text())).value).toBe("mocked");
    });`,
  "agent.ts": `import OpenAI from "openai"; import { withRun } from "runledger"; ${SPEND}
    spend().then(({ exceeded }) => console.log(exceeded));`,
  "typed.ts": `import "runledger/register";
    import { BudgetExceededError, type RunResult, withRun } from "runledger";
    export const run: Promise<RunResult<number>> = withRun({ ceilings: { usd: 1 } }, () => 1);
    export const refusal = (error: unknown): BudgetExceededError | false => error instanceof BudgetExceededError && error;
    // @ts-expect-error A ceiling's name is checked.
    withRun({ ceilings: { dollars: 1 } }, () => 1);`,
};

let project;
beforeAll(async () => {
  const packages = ["jest@30", "typescript@5", ...["tsx", "openai", "@types/node"].map(pinned)];
  project = await installedProject({ packages, files });
});
afterAll(() => project?.remove());

const fitsTheCeiling = (usd) => usd > 0.03 && usd <= 0.05;

test.each([
  ["by default", []],
  ["with the preload as a set-up file", ["--setupFiles", "runledger/register"]],
])("Jest can require the package %s", async (_, args) => {
  const servers = await providerAndBackend();
  const { code, stderr } = await runNode(["node_modules/jest/bin/jest.js", ...args], {
    cwd: project.path,
    env: servers.env,
  });
  expect(code, stderr).toBe(0);
  expect(stderr).not.toMatch(/runledger:|did not exit|torn down/);
  expect((await expectOneRun(servers, "acme", "withRun")).usd).toSatisfy(fitsTheCeiling);
});

test.each([
  ["tsx", ["node_modules/tsx/dist/cli.mjs", "--import", "runledger/register"]],
  ["node --import tsx", ["--import", "runledger/register", "--import", "tsx"]],
  ["node --import tsx, preloading second", ["--import", "tsx", "--import", "runledger/register"]],
])("under %s, the preload and an imported withRun keep one ledger", async (_, args) => {
  const servers = await providerAndBackend();
  const { stdout, stderr } = await runNode([...args, "agent.ts"], { cwd: project.path, env: servers.env });
  expect([stdout, stderr]).toEqual(["usd\n", ""]);
  expect((await expectOneRun(servers, "acme", "withRun")).usd).toSatisfy(fitsTheCeiling);
  expect(servers.backend.ours("run")).toHaveLength(1);
});

test.each(["node16", "commonjs"])("TypeScript 5 finds the types under module: %s", async (module) => {
  const options = [
    "--noEmit",
    "--strict",
    "--skipLibCheck",
    "--target",
    "es2022",
    "--types",
    "node",
    "--module",
    module,
  ];
  const checked = await runNode(["node_modules/typescript/bin/tsc", ...options, "typed.ts"], {
    cwd: project.path,
  });
  expect(checked).toMatchObject({ code: 0, stdout: "" });
});
