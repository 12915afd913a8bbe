import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { installedProject, pinned } from "./support/installed-project.ts";
import { OWN_UNDICI, staysUnderCeiling } from "./support/own-undici.ts";
import { QUEUES, tenantsBehind } from "./support/queued-tenants.ts";
import { asModule, runApp } from "./support/watched-app.ts";

const nodeMajor = Number.parseInt(process.versions.node, 10);

describe.each([
  [["p-queue@6", "async@2", "fastq@1.13", "undici@5", "ws@7"], true],
  [["p-queue@7", "async@3.1", "fastq@1.17", "undici@6", "ws@8.5"], true],
  [["p-queue@10", "async@3", "fastq@1", "undici@8", "ws@8"], nodeMajor >= 22],
])("with %s", (packages, runsHere) => {
  let project;
  beforeAll(async () => {
    if (runsHere)
      project = await installedProject({
        packages: [...packages, "openai@6", "--legacy-peer-deps", pinned("@opentelemetry/api")],
      });
  });
  afterAll(() => project?.remove());

  test.runIf(runsHere).each(["p-queue", "fastq.promise", "async.queue", "async.priorityQueue"])(
    "each tenant behind %s pays its own bill",
    (name) => tenantsBehind(QUEUES[name], { cwd: project.path }),
  );

  test.runIf(runsHere).each(["undici's fetch", "undici's request", "a pool of one connection"])(
    "%s is gated",
    (name) => staysUnderCeiling(OWN_UNDICI[name], { cwd: project.path }),
  );

  test.runIf(runsHere)("a response on ws is charged, and arrives as ws gives messages", async () => {
    const code = asModule(`import WebSocket from "ws";
      const socket = new WebSocket(process.env.OPENAI_BASE_URL.replace("http", "ws") + "/responses");
      socket.on("open", () => socket.send(JSON.stringify({ type: "response.create", model: "gpt-4o", input: "Hi" })));
      socket.on("message", (data, ...rest) => JSON.parse(data).type === "response.completed" && socket.close(console.log(typeof data, rest)));`);
    const gated = await runApp(code, { cwd: project.path });
    expect(gated.stdout).toBe((await runApp(code, { cwd: project.path, preload: false })).stdout);
    expect(gated.runs[0]["run.cost_usd"]).toBeCloseTo(gated.provider.bill().usd, 9);
  });
});
