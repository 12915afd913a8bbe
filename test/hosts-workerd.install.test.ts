import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import {
  ASK,
  BY_TENANT,
  exampleFiles,
  expectOneRun,
  expectRequestsToBeRuns,
  post,
  providerAndBackend,
  SLOW_STREAM,
} from "./hosts/example-app.ts";
import { freePort } from "./support/free-port.ts";
import { installedProject, pinned } from "./support/installed-project.ts";
import { testProvider } from "./support/provider.ts";
import { startNode } from "./support/run-node.ts";

const example = exampleFiles("cloudflare-worker");

const files = {
  ...example,
  "limited.mjs": `import { register } from "runledger";
    register({ ...${BY_TENANT}, limits: [{ per: "tenant", usd: 0.25, window: "3650d" }] });
    ${example["worker.mjs"]}`,
  "with-run.mjs": `import OpenAI from "openai"; import { flush, register, withRun } from "runledger"; ${ASK}
    register({ defaults: { ceilings: { usd: 0.1, wallClock: "5m" } } });
    export default { async fetch(request) {
      const question = await request.text();
      const { exceeded } = await withRun({ tenant: "acme" }, async () => { for (let n = 0; n < 9; n++) await ask(question + n); });
      await flush();
      return new Response(exceeded);
    } };`,
  "ai-sdk.mjs": `import { createOpenAI } from "@ai-sdk/openai"; import { streamText } from "ai"; import { gateWorker } from "runledger";
    const makeGarbage = () => { for (let n = 0; n < 20; n++) globalThis.garbage = new Array(1e6).fill(n); };
    export default gateWorker({
      fetch: () => streamText({ model: createOpenAI()("gpt-4.1"), prompt: "Hello", onChunk: makeGarbage }).toTextStreamResponse(),
    });`,
  "kinds.mjs": `import OpenAI from "openai"; import { gzipSync } from "node:zlib"; import { gateWorker, register } from "runledger"; ${ASK}
    register(${BY_TENANT});
    export default gateWorker({ async fetch(request, env, context) {
      const question = await request.text();
      if (question.endsWith("stream")) return ${SLOW_STREAM};
      if (question.endsWith("later")) context.waitUntil(${SLOW_STREAM}.text());
      if (!question.endsWith("zipped")) return new Response("whole");
      const body = new ReadableStream({ start(stream) { stream.enqueue(gzipSync("once")); stream.close(); } });
      return new Response(body, { status: 201, encodeBody: "manual", headers: { "content-encoding": "gzip" } });
    } });`,
};

let project;
beforeAll(async () => {
  project = await installedProject({
    packages: ["wrangler@4", ...["openai", "ai", "@ai-sdk/openai"].map(pinned)],
    files,
  });
});
afterAll(() => project?.remove());

async function wranglerDev(args: string[], vars: Record<string, string>) {
  const ports = ["--port", await freePort(), "--inspector-port", await freePort()].map(String);
  const asVars = Object.entries(vars).flatMap(([name, value]) => ["--var", `${name}:${value}`]);
  const wrangler = startNode(
    ["node_modules/wrangler/bin/wrangler.js", "dev", ...args, "--ip", "127.0.0.1", ...ports, ...asVars],
    {
      cwd: project.path,
      env: {
        WRANGLER_SEND_METRICS: "false",
        WRANGLER_SEND_ERROR_REPORTS: "false",
        // The banner checks for updates.
        WRANGLER_HIDE_BANNER: "true",
        CLOUDFLARE_CF_FETCH_ENABLED: "false",
        XDG_CONFIG_HOME: join(project.path, "config"),
      },
    },
  );
  onTestFinished(() => wrangler.stop());
  const [, url] = await wrangler.waitFor(/Ready on (http:\/\/[\d.:]+)/);
  const complaints = () =>
    (wrangler.output.stdout + wrangler.output.stderr).match(/.*(runledger:|warn|error).*/gi);
  return { url, complaints };
}

// Before the second date, wrangler stands in for some of Node's modules, and timers are numbers.
describe.each(["2025-04-01", "2026-04-01"])("with the compatibility date %s", (date) => {
  const dated = ["--compatibility-date", date];

  test("the example holds each request to its ceiling", async () => {
    const servers = await providerAndBackend();
    const { url, complaints } = await wranglerDev(dated, servers.env);
    for (const round of ["1", "2"]) await expectRequestsToBeRuns(`${url}/api/ask`, servers, round);
    expect(complaints()).toBeNull();
  });

  test("register, withRun and flush work, and say nothing", async () => {
    const servers = await providerAndBackend();
    const { url, complaints } = await wranglerDev(["with-run.mjs", ...dated], servers.env);
    expect(await (await post(url, "acme", "a long one")).text()).toBe("usd");
    expect(servers.backend.ours("run")).toHaveLength(1);
    expect((await expectOneRun(servers, "acme", "withRun")).usd).toSatisfy((usd) => usd > 0.08 && usd <= 0.1);
    expect(complaints()).toBeNull();
  });
});

test("a request's run takes in its stream and its waitUntil, and its response is as the Worker made it", async () => {
  const servers = await providerAndBackend();
  const { url, complaints } = await wranglerDev(["kinds.mjs"], servers.env);
  const kinds = ["stream", "later", "zipped"];
  const replies = await Promise.all(kinds.map((kind) => post(url, kind, kind)));
  expect(await Promise.all(replies.map((reply) => reply.text()))).toEqual(["part part ", "whole", "once"]);
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 201]);
  for (const tenant of ["stream", "later"]) expect((await expectOneRun(servers, tenant)).requests).toBe(2);
  const plain = await fetch(url, { headers: { "accept-encoding": "identity" } });
  expect(plain.headers.get("content-length")).toBe("5");
  expect(complaints()).toBeNull();
});

test("a limit holds within the isolate, which says that it has no pool", async () => {
  const servers = await providerAndBackend();
  const { url, complaints } = await wranglerDev(["limited.mjs"], servers.env);
  const statuses = [];
  for (const tenant of ["acme", "acme", "other"])
    statuses.push((await post(url, tenant, "a long one")).status);
  expect(statuses).toEqual([200, 402, 200]);
  expect(servers.provider.bill(({ prompt }) => prompt.startsWith("acme")).usd).toBeLessThanOrEqual(0.25);
  expect(complaints()).toEqual(
    ["limits are per process", "is reached"].map((said) => expect.stringContaining(said)),
  );
});

test("a reply that the AI SDK is streaming outlives a garbage collection", async () => {
  const provider = await testProvider(() => ({ text: "A whole answer.", chunkDelayMs: 200 }));
  const vars = { ...provider.env, OTEL_TRACES_EXPORTER: "none" };
  const { url, complaints } = await wranglerDev(["ai-sdk.mjs", "--compatibility-date", "2026-04-01"], vars);
  const ask = async () => (await fetch(url, { signal: AbortSignal.timeout(30_000) })).text();
  for (let round = 0; round < 3; round++)
    expect(await Promise.all([ask(), ask()])).toEqual(Array(2).fill("A whole answer."));
  expect(complaints()).toBeNull();
});
