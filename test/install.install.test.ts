import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { installedProject, pinned } from "./support/installed-project.ts";
import { testProvider } from "./support/provider.ts";
import { repositoryRoot, runNode, runProcess, startProcess } from "./support/run-node.ts";

const endlessLoop = `
async function main() {
  const openai = new OpenAI();
  const messages = [{ role: "user", content: "Keep going." }];
  for (let turn = 0; turn < 200; turn++) {
    const reply = await openai.chat.completions.create({ model: "gpt-4.1", max_tokens: 2500, messages });
    messages.push(reply.choices[0].message, { role: "user", content: "More." });
  }
}
main().catch((error) => console.log(error.name));
`;

const typedUse = `
import type { Instrumentation } from "@opentelemetry/instrumentation";
import { isBudgetError, meteredTool, RunledgerInstrumentation, withRun } from "runledger";
import "runledger/register";

export const instrumentation: Instrumentation = new RunledgerInstrumentation();
const double = meteredTool("double", async (value: number) => value * 2);
export async function main(): Promise<number> {
  const result = await withRun({ taskClass: "typed", ceilings: { usd: 1 } }, () => double(2));
  // @ts-expect-error A ceiling's name is checked.
  await withRun({ ceilings: { dollars: 1 } }, () => isBudgetError(null));
  return result.spent.usd;
}
`;

const useApi = `withRun({ taskClass: "api" }, () => 42).then((run) => console.log(run.status, run.value));`;

const files = {
  "runledger.yaml": "defaults:\n  ceilings: { usd: 0.2 }\n",
  "agent.mjs": `import OpenAI from "openai";${endlessLoop}`,
  "agent.cjs": `const { OpenAI } = require("openai");${endlessLoop}`,
  "api.mjs": `import { withRun } from "runledger";${useApi}`,
  "api.cjs": `const { withRun } = require("runledger");${useApi}`,
  "typed.mts": typedUse,
  "typed.cts": typedUse,
  "tsconfig.json": JSON.stringify({
    compilerOptions: { strict: true, noEmit: true, module: "nodenext", target: "es2022", types: ["node"] },
    files: ["typed.mts", "typed.cts"],
  }),
};

// The git URL installs the last commit, not the working tree.
describe.for([
  ["a tarball", undefined],
  ["a git URL", `git+${pathToFileURL(repositoryRoot)}`],
])("installed from %s", ([, from]) => {
  let project;
  const command = () => join(project.path, "node_modules/.bin/runledger");
  beforeAll(async () => {
    project = await installedProject({
      from,
      files,
      packages: ["openai", "@types/node", "@opentelemetry/instrumentation"].map(pinned),
    });
  });
  afterAll(() => project?.remove());

  async function runAgent(file, env = {}) {
    const provider = await testProvider(() => ({ text: "More to do.", outputTokens: 2500 }));
    const options = { cwd: project.path, env: { ...provider.env, ...env } };
    return { ...(await runNode(["--import", "runledger/register", file], options)), bill: provider.bill() };
  }

  test.for(["agent.mjs", "agent.cjs"])("register holds %s to its ceiling", async (file) => {
    const { stdout, stderr, bill } = await runAgent(file);
    expect(stdout, stderr).toBe("BudgetExceededError\n");
    expect(bill.usd).toBeGreaterThan(0.15);
    expect(bill.usd).toBeLessThanOrEqual(0.2);
  });

  test.for(["api.mjs", "api.cjs"])("%s loads the API", async (file) => {
    expect(await runNode([file], { cwd: project.path })).toMatchObject({ code: 0, stdout: "ok 42\n" });
  });

  test("the command serves, and reports what the provider billed", async () => {
    const cwd = project.path;
    const anyPort = ["--http", "--grpc", "--web"].flatMap((flag) => [flag, "127.0.0.1:0"]);
    const processor = startProcess(command(), ["serve", ...anyPort, "--data", "data"], { cwd });
    onTestFinished(() => processor.stop());
    const [, address] = await processor.waitFor(/"http":"([^"]+)"/);

    const { bill } = await runAgent("agent.mjs", {
      OTEL_TRACES_EXPORTER: "otlp",
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://${address}`,
    });
    await vi.waitFor(async () => {
      const { stdout } = await runProcess(command(), ["report", "--data", "data", "--json"], { cwd });
      expect(JSON.parse(stdout).runs).toMatchObject([{ usd: expect.closeTo(bill.usd, 6) }]);
    }, 60_000);
  });

  test("the types check, libraries included", async () => {
    const tsc = join(repositoryRoot, "node_modules/typescript/bin/tsc");
    expect(await runNode([tsc], { cwd: project.path })).toMatchObject({ stdout: "", code: 0 });
  });

  test("the package holds the schema and the configs, and no tests", () => {
    const shipped = readdirSync(join(project.path, "node_modules/runledger"), { recursive: true });
    expect(shipped).toContain("dist/schema.json");
    expect(shipped).toContain("collector-config/prometheus/rules.yaml");
    expect(shipped.filter((path) => /^(?!node_modules).*(\.test\.|tsbuildinfo)/.test(path))).toEqual([]);
  });
});
