import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { testReceiver } from "./hosts/receiver.ts";
import { exportTo } from "./hosts/script.ts";
import { installedProject, pinned } from "./support/installed-project.ts";
import { testProvider } from "./support/provider.ts";
import { repositoryRoot, runNode } from "./support/run-node.ts";
import { tempFolder } from "./support/temp-folder.ts";

const SDK_3_RUNS_HERE = Number.parseInt(process.versions.node, 10) >= 22;

const HOSTS = [
  { name: "no OpenTelemetry", packages: [], sdk: false },
  { name: "API 1.9 only", packages: ["@opentelemetry/api@1.9.0"], sdk: false },
  { name: "API 1.10 only", packages: ["@opentelemetry/api@1.10"], sdk: false },
  { name: "SDK 2.x", packages: ["@opentelemetry/api@1.9.1", pinned("@opentelemetry/sdk-node")], sdk: true },
  ...(SDK_3_RUNS_HERE
    ? [{ name: "SDK 3.x", packages: ["@opentelemetry/api@1.10", "@opentelemetry/sdk-node@0.302"], sdk: true }]
    : []),
];

/** One app in either module system. It starts its SDK before or after Runledger, or has none. */
const app = (load: (name: string) => string) => `
  async function main(hostStarts) {
    const startHost = async () => new (${load("@opentelemetry/sdk-node")}).NodeSDK({ serviceName: "shop" }).start();
    if (hostStarts === "before") await startHost();
    const { register, withRun } = ${load("runledger")};
    register({});
    if (hostStarts === "after") await startHost();
    const { context, propagation, ROOT_CONTEXT, trace } = ${load("@opentelemetry/api")};
    const { OpenAI } = ${load("openai")};
    const ask = () => new OpenAI().chat.completions.create({
      model: "gpt-4.1", max_tokens: 100, messages: [{ role: "user", content: "Hello" }],
    });
    const { value, spent } = await withRun({ taskClass: "research", ceilings: { usd: 1 } }, async (run) => {
      await trace.getTracer("app").startActiveSpan("work", (span) => ask().finally(() => span.end()));
      await context.with(ROOT_CONTEXT, ask);
      const injected = {};
      propagation.inject(context.active(), injected);
      return {
        runIsActive: trace.getActiveSpan()?.spanContext().spanId === run.id,
        taskClass: propagation.getActiveBaggage()?.getEntry("runledger.task_class")?.value,
        injected: Object.keys(injected),
      };
    });
    console.log(JSON.stringify({ ...value, usd: spent.usd }));
  }
  main(process.argv[2]);`;

const files = {
  "app.mjs": app((name) => `await import("${name}")`),
  "app.cjs": app((name) => `require("${name}")`),
  "plain.cjs": `
    const { OpenAI } = require("openai");
    const sdk = process.argv[2] && new (require("@opentelemetry/sdk-node").NodeSDK)({ serviceName: "shop" });
    sdk?.start();
    new OpenAI().chat.completions.create({ model: "gpt-4.1", messages: [{ role: "user", content: "Hello" }] });`,
};

async function runAgainstServers(args: string[], cwd: string) {
  const [backend, provider] = [await testReceiver(), await testProvider()];
  const env = { ...exportTo(backend.url), ...provider.env, OTEL_LOG_LEVEL: "error" };
  const { code, stdout, stderr } = await runNode(args, { cwd, env });
  expect([code, stderr]).toEqual([0, ""]);
  return { backend, provider, stdout };
}

async function expectAppToWork(args: string[], cwd: string, sdk: boolean) {
  const { backend, provider, stdout } = await runAgainstServers(args, cwd);
  expect(JSON.parse(stdout)).toEqual({
    runIsActive: true,
    taskClass: "research",
    injected: sdk ? ["traceparent"] : [],
    usd: expect.closeTo(provider.bill().usd, 9),
  });
  const ours = ["chat gpt-4.1", "chat gpt-4.1", "invoke_agent research"];
  expect(backend.spans.map(({ name }) => name).sort()).toEqual(sdk ? [...ours, "work"] : ours);
  expect(new Set(backend.spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(backend.spans.map(({ resource }) => resource["service.name"] === "shop")).not.toContain(!sdk);
}

describe.each(HOSTS)("a host with $name", ({ packages, sdk }) => {
  let project;
  beforeAll(async () => {
    project = await installedProject({ packages: [pinned("openai"), ...packages], files });
  });
  afterAll(() => project?.remove());

  const starts = sdk ? ["before", "after"] : ["never"];
  const cases = ["app.mjs", "app.cjs"].flatMap((file) => starts.map((start) => [file, start]));
  test.each(cases)("as %s, its SDK starting %s", (file, start) =>
    expectAppToWork([file, start], project.path, sdk),
  );

  test.each([
    ["its own", "runledger/register"],
    ["another installation's", join(repositoryRoot, "dist/instrumentation/preload.js")],
  ])("unmodified, with %s Runledger preloaded", async (_, preload) => {
    const args = ["--import", preload, "plain.cjs", ...(sdk ? ["sdk"] : [])];
    const { backend } = await runAgainstServers(args, project.path);
    expect(backend.spans.map(({ name }) => name)).toEqual(["chat gpt-4.1", "invoke_agent default"]);
    expect(backend.ours("run")[0].resource["service.name"] === "shop").toBe(sdk);
  });

  if (sdk) return;
  test.each([
    ["esm", "app.mjs"],
    ["cjs", "app.cjs"],
  ] as const)("bundled as %s and run with no node_modules", async (format, file) => {
    const folder = tempFolder();
    await build({
      entryPoints: [join(project.path, file)],
      outfile: join(folder, file),
      bundle: true,
      platform: "node",
      format,
      external: ["@opentelemetry/sdk-node"],
      logLevel: "error",
    });
    await expectAppToWork([file], folder, false);
  });
});
