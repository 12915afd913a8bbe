import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { exampleFiles, expectRequestsToBeRuns, post, providerAndBackend } from "./hosts/example-app.ts";
import { freePort } from "./support/free-port.ts";
import { installedProject, pinned } from "./support/installed-project.ts";
import { runNode, startNode } from "./support/run-node.ts";
import { tempFolder, writeFiles } from "./support/temp-folder.ts";

const example = exampleFiles("nextjs");
const ROUTE = "app/api/ask/route.js";

const files = {
  ...example,
  // `agentUpgrade` is Next's check for updates.
  "next.config.mjs": example["next.config.mjs"].replace(
    "{",
    "{ experimental: { agentUpgrade: false, cpus: 1 },",
  ),
  "instrumentation.js": example["instrumentation.js"].replace("if (", "if (!process.env.PRELOADED && "),
  "runledger.yaml": `${example["runledger.yaml"]}defaults: { tenant: { header: x-tenant } }\ntools: { search: { usd: 0.005 } }\n`,
  "app/api/tool/route.js": `import { createOpenAI } from "@ai-sdk/openai";
    import { generateText, jsonSchema, stepCountIs, tool } from "ai";
    const search = tool({ inputSchema: jsonSchema({ type: "object" }), execute: async () => "Nothing." });
    export async function POST(request) {
      const model = createOpenAI()("gpt-4.1");
      const { text } = await generateText({ model, prompt: await request.text(), tools: { search }, toolChoice: "required", stopWhen: stepCountIs(2) });
      return new Response(text);
    }`,
};

const NEXT = "node_modules/next/dist/bin/next";
const OFFLINE = { NEXT_TELEMETRY_DISABLED: "1", NEXT_IGNORE_INCORRECT_LOCKFILE: "1" };

let project;
beforeAll(async () => {
  const packages = ["next@16", "react@19", "react-dom@19", ...["openai", "ai", "@ai-sdk/openai"].map(pinned)];
  project = await installedProject({ packages, files });
});
afterAll(() => project?.remove());

async function serve(args: string[], env, cwd = project.path) {
  const PORT = String(await freePort());
  const server = startNode(args, {
    cwd,
    env: { ...OFFLINE, NODE_ENV: undefined, HOSTNAME: "127.0.0.1", PORT, ...env },
  });
  onTestFinished(() => server.stop());
  await server.waitFor(/Ready in/);
  const said = () => (server.output.stdout + server.output.stderr).match(/runledger: .*/g);
  return { url: `http://127.0.0.1:${PORT}`, said };
}

test("next dev holds each request to its ceiling, also after an edit", async () => {
  const servers = await providerAndBackend();
  const { url, said } = await serve([NEXT, "dev", "--hostname", "127.0.0.1"], servers.env);
  await expectRequestsToBeRuns(`${url}/api/ask`, servers, "1");

  writeFiles(project.path, {
    [ROUTE]: `${example[ROUTE]}\nexport const GET = () => new Response("edited");`,
  });
  await vi.waitFor(async () => expect(await (await fetch(`${url}/api/ask`)).text()).toBe("edited"), 120_000);
  await expectRequestsToBeRuns(`${url}/api/ask`, servers, "2");
  expect(said()).toBeNull();
});

describe.each(["--turbopack", "--webpack"])("built with %s", (bundler) => {
  let built;
  beforeAll(async () => {
    built = await runNode([NEXT, "build", bundler], {
      cwd: project.path,
      env: { ...OFFLINE, NODE_ENV: undefined },
    });
  });

  /** The standalone server, away from the project, as in an image. */
  function deployed() {
    const folder = tempFolder();
    cpSync(join(project.path, ".next/standalone"), folder, { recursive: true, verbatimSymlinks: true });
    return folder;
  }

  test("the build has nothing to say of Runledger", () => {
    expect(built.code, built.stdout + built.stderr).toBe(0);
    expect(built.stdout + built.stderr).not.toMatch(/runledger[:/]|warning/i);
  });

  test("the standalone server has its policy", async () => {
    const servers = await providerAndBackend();
    const { url, said } = await serve(["server.js"], servers.env, deployed());
    await expectRequestsToBeRuns(`${url}/api/ask`, servers);
    expect(said()).toBeNull();
  });

  test("a standalone server that has lost its policy says so as it starts", async () => {
    const folder = deployed();
    rmSync(join(folder, "runledger.yaml"));
    const { said } = await serve(["server.js"], {}, folder);
    await vi.waitFor(() => expect(said()).toEqual([expect.stringContaining("only observes")]), 60_000);
  });

  test("with the preload, a route's own copy of Runledger doubles no run and no tool", async () => {
    const servers = await providerAndBackend();
    const preloaded = { ...servers.env, PRELOADED: "1", NODE_OPTIONS: "--import runledger/register" };
    const { url, said } = await serve([NEXT, "start", "--hostname", "127.0.0.1"], preloaded);
    await expectRequestsToBeRuns(`${url}/api/ask`, servers);

    expect((await post(`${url}/api/tool`, "tools", "why")).status).toBe(200);
    await vi.waitFor(() => expect(servers.backend.ours("run")).toHaveLength(3), 60_000);
    const { usd } = servers.provider.bill(({ prompt }) => prompt.startsWith("tools"));
    expect(servers.backend.ours("run")[2].attributes).toMatchObject({
      "runledger.run.tool_calls": 2,
      "runledger.run.cost_usd": expect.closeTo(usd + 0.01, 9),
    });
    expect(said()).toBeNull();
  });
});
