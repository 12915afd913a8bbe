import { renameSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { exampleFiles, expectOneRun, providerAndBackend } from "./hosts/example-app.ts";
import { installedProject, pinned } from "./support/installed-project.ts";
import { testRedis } from "./support/redis.ts";
import { runNode } from "./support/run-node.ts";
import { tempFolder, writeFiles } from "./support/temp-folder.ts";

const { "handler.mjs": handler } = exampleFiles("lambda");

const LIMIT = "limits: [{ per: tenant, usd: 0.25, window: 3650d }]";

const files = {
  "handler.mjs": handler,
  "limited.mjs": handler.replace(/^register\(.*/m, "register();"),
};

/** As Lambda does, it calls the handler and gives the process no chance to send anything afterwards. */
const invoke = (file: string) => `
  const loaded = await import("./${file}");
  const { handler } = loaded.default ?? loaded;
  for (const question of process.argv.slice(2)) console.log((await handler({ tenant: question.split(":")[0], question })).status);
  process.kill(process.pid, "SIGKILL");`;

let project;
beforeAll(async () => {
  project = await installedProject({ packages: [pinned("openai"), "webpack@5"], files });
});
afterAll(() => project?.remove());

const withEsbuild = (format) => async (entry: string, folder: string, file: string) => {
  const options = { bundle: true, minify: true, platform: "node", format, logLevel: "silent" } as const;
  const { warnings } = await build({ ...options, entryPoints: [entry], outfile: join(folder, file) });
  expect(warnings).toEqual([]);
};

async function withWebpack(entry: string, path: string, filename: string) {
  const output = { path, filename, library: { type: "commonjs2" } };
  const config = { mode: "production", optimization: { minimize: false }, target: "node20", entry, output };
  const script = `require("webpack")(${JSON.stringify(config)}, (error, stats) => console.log(error ?? stats.toString("errors-warnings")))`;
  expect(await runNode(["-e", script], { cwd: project.path })).toMatchObject({
    stdout: "webpack compiled successfully\n",
    stderr: "",
  });
}

describe.each([
  ["esbuild as an ES module", "index.mjs", withEsbuild("esm")],
  ["esbuild as CommonJS", "index.cjs", withEsbuild("cjs")],
  ["webpack", "index.cjs", withWebpack],
])("bundled by %s and run with no node_modules", (_, file, bundle) => {
  async function deployed(entry: string) {
    const cwd = tempFolder();
    await bundle(join(project.path, entry), cwd, file);
    writeFiles(cwd, { "invoke.mjs": invoke(file) });
    return (env, ...questions: string[]) => runNode(["invoke.mjs", ...questions], { cwd, env });
  }

  test("the Lambda example holds each invocation to its ceiling, and sends its spans in time", async () => {
    const [servers, lambda] = [await providerAndBackend(), await deployed("handler.mjs")];
    const { stdout, stderr } = await lambda(servers.env, "greedy: a long one", "modest: a short one");
    expect([stdout, stderr]).toEqual(["exhausted\nok\n", ""]);
    expect((await expectOneRun(servers, "greedy", "withRun")).usd).toSatisfy(
      (usd) => usd > 0.08 && usd <= 0.1,
    );
    expect((await expectOneRun(servers, "modest", "withRun")).requests).toBe(5);
  });

  test("a limit with no Redis holds in the process, which says that it lacks libsql", async () => {
    const [servers, lambda] = [await providerAndBackend(), await deployed("limited.mjs")];
    // webpack notes where the package was, and a deployment is somewhere else.
    const modules = join(project.path, "node_modules");
    renameSync(modules, `${modules}.away`);
    onTestFinished(() => renameSync(`${modules}.away`, modules));
    const env = { ...servers.env, RUNLEDGER_POLICY: LIMIT };
    const { stdout, stderr } = await lambda(env, "acme: a long one", "acme: a long one");
    expect(stdout).toBe("ok\nexhausted\n");
    expect(stderr).toMatch(/^runledger: limits are per process, since .*libsql/);
  });

  test("a limit on Redis, from RUNLEDGER_POLICY, holds across processes", async () => {
    const [servers, redis, lambda] = [
      await providerAndBackend(),
      await testRedis(),
      await deployed("limited.mjs"),
    ];
    const env = {
      ...servers.env,
      RUNLEDGER_REDIS_URL: redis.url,
      RUNLEDGER_POLICY: LIMIT,
    };
    const [first, second] = [await lambda(env, "acme: a long one"), await lambda(env, "acme: a long one")];
    expect([first.stdout, second.stdout, first.stderr]).toEqual(["ok\n", "exhausted\n", ""]);
    expect(second.stderr).toMatch(/^runledger: the limit .* is reached.*\n$/);
    expect(servers.provider.bill().usd).toSatisfy((usd) => usd > 0.2 && usd <= 0.25);
  });
});
