import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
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
import { installedProject, pinned } from "./support/installed-project.ts";
import { startProcess } from "./support/run-node.ts";

const HEAD = `import OpenAI from "openai"; ${ASK}
  const hostname = "127.0.0.1";
  const handler = async (request) => { const question = await request.text(); return ${SLOW_STREAM}; };
  const announce = (port) => console.log("Listening on http://127.0.0.1:" + port);`;

const SERVERS = {
  "fetch.mjs": `${HEAD} announce(Bun.serve({ hostname, fetch: handler }).port);`,
  "imported.mjs": `import { serve } from "bun"; ${HEAD} announce(serve({ hostname, routes: { "/": handler } }).port);`,
  "reloaded.mjs": `${HEAD}
    const server = Bun.serve({ hostname, fetch: () => new Response() });
    server.reload({ fetch: handler });
    announce(server.port);`,
  "hono.mjs": `import { Hono } from "hono"; ${HEAD}
    export default Object.assign(new Hono().post("/", (c) => handler(c.req.raw)), { hostname });`,
  "node-http.mjs": `import { createServer } from "node:http"; import { text } from "node:stream/consumers"; ${HEAD}
    const server = createServer(async (request, response) => {
      const question = await text(request);
      response.end(await ${SLOW_STREAM}.text());
    }).listen(0, hostname, () => announce(server.address().port));`,
};

const UNPRICED = `import OpenAI from "openai";
  import { withRun } from "runledger";
  const { trajectory } = await withRun({}, async () => {
    await new OpenAI().batches.create({ input_file_id: "file" }).catch(() => {});
    for (const path of ["/responses", "/realtime?model=gpt-realtime"]) {
      const socket = new WebSocket(process.env.OPENAI_BASE_URL.replace("http", "ws") + path);
      socket.onopen = () => socket.send(JSON.stringify({ type: "response.create", model: "gpt-4o", input: "Hi" }));
      await new Promise((answered) => { socket.onmessage = answered; });
      socket.close();
    }
  });
  console.log(trajectory.map((step) => step.basis).join());`;

const PLAIN = `import page from "./page.html";
  const server = Bun.serve({
    hostname: "127.0.0.1",
    development: false,
    routes: {
      "/page": page,
      "/static": new Response("static"),
      "/json/:id": { GET: ({ params }) => Response.json(params), POST: new Response("posted") },
      "/file": () => new Response(Bun.file("page.html")),
      "/stream": async () => new Response(async function* () { yield "a"; await Bun.sleep(20); yield "b"; }),
      "/throw": () => { throw new Error("thrown"); },
      "/socket": (request, server) => void server.upgrade(request),
    },
    websocket: { open: (socket) => socket.send("opened"), message() {} },
    fetch(request, given) { return new Response(String(this === server && given === server)); },
    error: (error) => new Response(error.message, { status: 500 }),
  });
  const seen = [];
  for (const path of ["page", "static", "json/7", "file", "stream", "throw", "other"]) {
    for (const init of [{}, { method: "HEAD" }, { method: "POST" }, { headers: { range: "bytes=0-2" } }]) {
      const reply = await fetch(server.url + path, init);
      seen.push([path, reply.status, [...reply.headers].filter(([name]) => name !== "date"), await reply.text()]);
    }
  }
  new WebSocket("ws://" + server.url.host + "/socket").onmessage = ({ data }) => {
    console.log(JSON.stringify([...seen, data]));
    process.exit();
  };`;

let project;
beforeAll(async () => {
  project = await installedProject({
    packages: ["bun@1", "hono@4", ...["openai", "@openai/agents", "zod"].map(pinned)],
    files: {
      ...exampleFiles("bun"),
      ...SERVERS,
      "agent.mjs": exampleFiles("openai-agents")["agent.mjs"],
      "plain.mjs": PLAIN,
      "unpriced.mjs": UNPRICED,
      "page.html": "<p>Hello</p>",
    },
  });
});
afterAll(() => project?.remove());

const PRELOAD = ["--preload", "runledger/register"];

function bun(args: string[], env = {}) {
  const started = startProcess(join(project.path, "node_modules/.bin/bun"), ["--no-install", ...args], {
    cwd: project.path,
    env: { DO_NOT_TRACK: "1", PORT: "0", ...env },
  });
  onTestFinished(() => started.stop());
  return started;
}

const addressOf = async (server) => (await server.waitFor(/http:\/\/127\.0\.0\.1:\d+/))[0];

test("the example holds each request to its ceiling", async () => {
  const servers = await providerAndBackend();
  const server = bun([...PRELOAD, "server.mjs"], servers.env);
  await expectRequestsToBeRuns(`${await addressOf(server)}/api/ask`, servers);
  expect(server.output.stderr).toBe("");
});

test.each(Object.keys(SERVERS))("a request to %s is one run until its stream ends", async (file) => {
  const servers = await providerAndBackend();
  const server = bun([...PRELOAD, file], { ...servers.env, RUNLEDGER_POLICY: BY_TENANT });
  expect(await (await post(await addressOf(server), "acme", "why")).text()).toBe("part part ");
  expect((await expectOneRun(servers, "acme")).requests).toBe(2);
});

test("a server answers as it does without Runledger", async () => {
  const [without, watched] = [await bun(["plain.mjs"]).exited, await bun([...PRELOAD, "plain.mjs"]).exited];
  expect(without.stdout, without.stderr).toContain("opened");
  expect([watched.stdout, watched.stderr]).toEqual([without.stdout, without.stderr]);
});

test("a framework that is imported as an ES module is hooked", async () => {
  const { backend, env } = await providerAndBackend();
  const { stderr } = await bun([...PRELOAD, "agent.mjs", "Why?"], env).exited;
  expect(stderr).toBe("");
  expect(backend.ours("run")).toMatchObject([{ attributes: { "runledger.run.boundary": "agent" } }]);
});

test("a batch and paid WebSockets, which cannot be gated here, are unpriced steps", async () => {
  const { env } = await providerAndBackend();
  const { stdout, stderr } = await bun([...PRELOAD, "unpriced.mjs"], env).exited;
  expect(stdout, stderr).toBe("unpriced,unpriced,unpriced\n");
});
