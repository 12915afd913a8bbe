import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { VERSION } from "../packages/instrumentation/version.ts";
import { cli, repositoryRoot, runNode } from "./support/run-node.ts";
import { tempFolder } from "./support/temp-folder.ts";

const INDEX = join(repositoryRoot, "dist/instrumentation/index.js");
const IMPORT = `import * as runledger from ${JSON.stringify(INDEX)};`;
const CAPPED = "defaults: { ceilings: { usd: 1 } }";

const start = (code: string, { files = {}, env = {} } = {}) =>
  runNode(["app.mjs"], { cwd: tempFolder({ "app.mjs": IMPORT + code, ...files }), env });

describe("a start with no policy", () => {
  test.each(["runledger.register(); runledger.register();", "new runledger.RunledgerInstrumentation();"])(
    "is told of once by %s",
    async (code) => {
      expect((await start(code)).stderr).toMatch(/^runledger: found no policy, so it only observes\..*\n$/);
    },
  );

  test.each([
    ["a file", "runledger.register();", { files: { "runledger.yaml": CAPPED } }],
    ["RUNLEDGER_POLICY", "runledger.register();", { env: { RUNLEDGER_POLICY: CAPPED } }],
    ["an earlier empty policy in code", "runledger.register({}); runledger.register();", {}],
    ["withRun alone", "await runledger.withRun({}, () => {});", {}],
  ])("is not told of with %s", async (_, code, options) => {
    expect(await start(code, options)).toMatchObject({ code: 0, stderr: "" });
  });
});

test("a child of exec has the policy of RUNLEDGER_POLICY too", async () => {
  const cwd = tempFolder({
    "app.mjs": `${IMPORT} console.log((await runledger.withRun({}, (run) => run.remaining.usd)).value);`,
  });
  const { stdout, stderr } = await runNode([cli, "exec", "--", process.execPath, "app.mjs"], {
    cwd,
    env: { RUNLEDGER_POLICY: CAPPED },
  });
  expect(stdout, stderr).toBe("1\n");
});

test("the version in the code is the package's", () => {
  expect(VERSION).toBe(JSON.parse(readFileSync(join(repositoryRoot, "package.json"), "utf8")).version);
});

test.each([
  ["another version say so once", "9.9.9", /^runledger: versions \S+ and 9\.9\.9 are both loaded.*\n$/],
  ["the same version say nothing", VERSION, /^$/],
])("copies of %s, and share their runs", async (_, version, said) => {
  const { outputFiles } = await build({
    entryPoints: [INDEX],
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
  });
  const copy = outputFiles[0].text.replaceAll(`= "${VERSION}";`, `= "${version}";`);
  const code = `const [a, b] = [await import("./a.mjs"), await import("./b.mjs")];
    await runledger.withRun({}, (run) => console.log(a.currentRun().id === run.id, b.currentRun().id === run.id));`;
  const { stdout, stderr } = await start(code, { files: { "a.mjs": copy, "b.mjs": copy } });
  expect([stdout, stderr]).toEqual(["true true\n", expect.stringMatching(said)]);
});
