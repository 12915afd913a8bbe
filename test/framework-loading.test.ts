import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { repositoryRoot, runNode } from "./support/run-node.ts";
import { tempFolder } from "./support/temp-folder.ts";
import { alwaysSearches, asModule, example, exampleText, runApp } from "./support/watched-app.ts";

const preload = join(repositoryRoot, "dist/instrumentation/preload.js");
const register = ["--import", "runledger/register"];
const hostLoader = [
  "--import",
  `data:text/javascript,import { register } from "node:module"; register("@opentelemetry/instrumentation/hook.mjs", ${JSON.stringify(new URL("..", import.meta.url))});`,
];

const keepsRegister = [
  "--import",
  'data:text/javascript,import m from "node:module"; globalThis.kept = m.register;',
];
const callsIt = ["--import", 'data:text/javascript,kept("data:text/javascript,")'];

/** Only a hook can let five of eight calls run. */
async function expectHooked(args) {
  const { stdout, stderr, runs } = await runApp(args, {
    script: alwaysSearches(8),
    policy: { defaults: { ceilings: { toolCalls: 5 } } },
    preload: false,
  });
  expect(stdout, stderr).toBe("My answer.\n");
  expect(runs).toMatchObject([{ "run.boundary": "agent", "run.tool_calls": 5 }]);
}

describe("a framework is hooked", () => {
  test.each([
    ["after tsx", ["--import", "tsx", ...register]],
    ["before tsx", [...register, "--import", "tsx"]],
    ["after OpenTelemetry's loader", [...hostLoader, ...register]],
    ["before OpenTelemetry's loader", [...register, ...hostLoader]],
    ["after a preload that adds no loader", ["--require", "node:os", ...register]],
    [
      "between a preload that keeps module.register and one that calls it",
      [...keepsRegister, ...register, ...callsIt],
    ],
    ["under --loader", ["--no-warnings", "--loader", "data:text/javascript,", ...register]],
    ["under --require", ["--require", "runledger/register"]],
  ])("%s", (_, flags) => expectHooked([...flags, example("openai-agents/agent.mjs"), "Why?"]));

  test("when the app adds a loader in code", () => {
    const agent = JSON.stringify(example("openai-agents/agent.mjs"));
    const code = `import { register } from "node:module"; register("data:text/javascript,"); await import(${agent});`;
    return expectHooked([...register, ...asModule(code, "Why?")]);
  });

  test("when CommonJS requires an ES module that imports it", () => {
    const code = exampleText("openai-agents/agent.mjs").replace(/^for \(const text.*/m, "export { answer };");
    const folder = tempFolder({
      "agent.mjs": code,
      "app.cjs": 'require("./agent.mjs").answer("Why?").then(console.log);',
    });
    symlinkSync(join(repositoryRoot, "node_modules"), join(folder, "node_modules"), "junction");
    return expectHooked([...register, join(folder, "app.cjs")]);
  });

  test("by a register() call after its import", () => {
    const code = exampleText("langchain/agent.mjs").replace(/^const search/m, "register();\n$&");
    return expectHooked(asModule(`${code}\nimport { register } from "runledger";`, "Why?"));
  });

  test("in a bundle, if it is the AI SDK", async () => {
    const outfile = join(tempFolder(), "agent.mjs");
    await build({
      entryPoints: [example("ai-sdk/agent.mjs")],
      outfile,
      bundle: true,
      platform: "node",
      format: "esm",
      banner: {
        js: `import { createRequire } from "node:module"; const require = createRequire(import.meta.url);`,
      },
    });
    await expectHooked([...register, outfile, "Why?"]);
  });
});

test("a version that cannot be hooked says so once, only if it is loaded, and loads as before", async () => {
  const cwd = tempFolder({
    "node_modules/ai/package.json": '{ "version": "4.0.1", "main": "dist/index.js" }',
    "node_modules/ai/dist/index.js": "",
    "node_modules/@openai/agents-core/package.json": '{ "version": "9.0.0", "main": "main.mjs" }',
    "node_modules/@openai/agents-core/main.mjs": "",
    "other.mjs": "",
    "node_modules/@langchain/langgraph/package.json": '{ "type": "module", "main": "dist/pregel/index.js" }',
    "node_modules/@langchain/langgraph/dist/pregel/index.js": "export class Pregel {}",
    "app.mjs":
      'import "ai"; import "@openai/agents-core"; import { Pregel } from "@langchain/langgraph"; console.log(Pregel.name);',
  });
  const { stdout, stderr } = await runNode(["--import", preload, "app.mjs"], { cwd });
  expect(stdout).toBe("Pregel\n");
  expect(stderr.match(/(?<=runledger: cannot hook ).*?(?=\. Its model calls are still gated)/g)).toEqual([
    "ai 4.0.1",
    "@openai/agents-core 9.0.0",
    "@langchain/langgraph in this version",
  ]);
  expect((await runNode(["--import", preload, "other.mjs"], { cwd })).stderr).toBe("");
});

test("a framework that is installed but not imported is not loaded", async () => {
  const cwd = tempFolder({
    "node_modules/@openai/agents-core/dist/run.mjs": 'console.log("Loaded.");',
    "app.mjs": 'console.log("Done.");',
  });
  expect(await runNode(["--import", preload, "app.mjs"], { cwd })).toMatchObject({
    stdout: "Done.\n",
    stderr: "",
  });
});
