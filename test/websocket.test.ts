import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { repositoryRoot } from "./support/run-node.ts";
import { tempFolder } from "./support/temp-folder.ts";
import { alwaysSearches, asModule, runApp } from "./support/watched-app.ts";

/** Node 20 has a global WebSocket only behind this flag, which later versions accept. */
const withGlobal = (code) => ["--experimental-websocket", "--no-warnings", ...asModule(code)];

function expectBilled({ runs, provider }, ceiling = Infinity) {
  const { usd } = provider.bill();
  expect(provider.requests.map(({ headers }) => headers.upgrade)).not.toContain(undefined);
  expect(runs.reduce((sum, run) => sum + run["run.cost_usd"], 0)).toBeCloseTo(usd, 9);
  expect(usd).toBeLessThanOrEqual(ceiling);
  expect(usd).toBeGreaterThan(ceiling === Infinity ? 0 : ceiling / 2);
}

describe("OpenAI Agents with useResponsesWebSocket", () => {
  const agent = (socket) => `import { Agent, OpenAIProvider, Runner, tool } from "@openai/agents";
    import { isBudgetError } from "runledger";
    import { z } from "zod";
    ${socket}
    const search = tool({ name: "search", description: "Searches.", parameters: z.object({ query: z.string() }), execute: ({ query }) => query });
    const modelProvider = new OpenAIProvider({ useResponsesWebSocket: true });
    await new Runner({ modelProvider }).run(new Agent({ name: "Researcher", model: "gpt-4o", tools: [search] }), "Why?", { maxTurns: 75 })
      .then((result) => console.log(result.finalOutput), (error) => console.log(isBudgetError(error) ? error.exceeded : error));
    await modelProvider.close();`;

  test.each([
    ["the global WebSocket", ""],
    ["ws", 'import WebSocket from "ws"; globalThis.WebSocket = WebSocket;'],
    ["undici's", 'import { WebSocket } from "undici"; globalThis.WebSocket = WebSocket;'],
  ])("on %s answers within two dollars", async (_, socket) => {
    const ended = await runApp(withGlobal(agent(socket)), {
      script: alwaysSearches(1, { outputTokens: 10_000 }),
      policy: { defaults: { ceilings: { usd: 2 } } },
    });
    expect([ended.stdout, ended.stderr]).toEqual(["My answer.\n", ""]);
    expect(ended.runs).toMatchObject([{ "run.boundary": "agent", "run.status": "degraded" }]);
    expectBilled(ended, 2);
  });

  test("gets a refusal that isBudgetError knows", async () => {
    const policy = { defaults: { ceilings: { usd: 0.00001 } } };
    const { stdout, runs, provider } = await runApp(withGlobal(agent("")), { policy });
    expect(stdout).toBe("usd\n");
    expect(runs).toMatchObject([{ "run.status": "exhausted" }]);
    expect(provider.requests).toEqual([]);
  });
});

test("tenants that share the openai SDK's socket, each on a lane, pay their own bills and stop at their own ceilings", async () => {
  const ended = await runApp(
    asModule(`import OpenAI from "openai";
      import { ResponsesWS } from "openai/resources/responses/ws";
      import { withRun } from "runledger";
      const socket = new ResponsesWS(new OpenAI());
      await new Promise((open) => socket.socket.on("open", open));
      const waiting = new Map();
      socket.on("response.completed", (event) => waiting.get(event.stream_id).resolve());
      socket.on("response.incomplete", (event) => waiting.get(event.stream_id).resolve());
      socket.on("error", (error) => waiting.get(error.error.stream_id).reject(error));
      const ask = (tenant) => new Promise((resolve, reject) => {
        waiting.set(tenant, { resolve, reject });
        socket.send({ type: "response.create", stream_id: tenant, model: "gpt-4o", input: tenant });
      });
      const work = (tenant, usd) => withRun({ tenant, ceilings: { usd } }, async () => { for (let n = 0; n < 10; n++) await ask(tenant); });
      console.log((await Promise.all([work("poor", 0.03), work("rich", 5)])).map((run) => run.status).join());
      socket.close();`),
    { script: () => ({ outputTokens: 800, chunkDelayMs: 1 }) },
  );
  expect([ended.stdout, ended.stderr]).toEqual(["exhausted,ok\n", ""]);
  const billOf = (tenant) => ended.provider.bill(({ prompt }) => prompt === tenant).usd;
  expect(ended.runs).toHaveLength(2);
  for (const run of ended.runs) expect(run["run.cost_usd"]).toBeCloseTo(billOf(run.tenant), 9);
  expect(billOf("poor")).toBeLessThanOrEqual(0.03);
});

const RAW = `const url = process.env.OPENAI_BASE_URL.replace("http", "ws");
  const open = (path) => new Promise((done) => { const socket = new WebSocket(url + path); socket.onopen = () => done(socket); });`;

test.each([
  ["ws", 'import WebSocket from "ws";'],
  ["the global WebSocket", ""],
])("with nothing to enforce, %s sends and receives what it does without Runledger", async (_, imports) => {
  const code = withGlobal(`${imports} ${RAW}
    const socket = await open("/responses");
    socket.onmessage = ({ data }) => { const { type, status, delta } = JSON.parse(data); console.log(type, status, delta); };
    socket.onclose = ({ code }) => console.log("closed", code);
    for (const [model, input] of [["gpt-4o", "é\\n"], ["none", "Fails"], ["gpt-4o", "Two"], ["gpt-4o", "Drop"]])
      socket.send(JSON.stringify({ type: "response.create", model, input }));`);
  const script = ({ prompt }) => ({ text: `Re: ${prompt}`, drop: prompt === "Drop" ? "midway" : undefined });
  const [gated, plain] = [await runApp(code, { script }), await runApp(code, { script, preload: false })];
  expect(plain.stdout).toMatch(/completed.*error 404.*completed.*delta.*closed 1011\n$/s);
  expect([gated.stdout, gated.stderr]).toEqual([plain.stdout, ""]);
  const bodies = ({ provider }) => provider.requests.map(({ rawBody }) => rawBody);
  expect(bodies(gated)).toEqual(bodies(plain));
  expect(gated.models.map((step) => step["cost.basis"])).toEqual([
    undefined,
    undefined,
    undefined,
    "estimated",
  ]);
});

test("a response that outlasts the wall clock is cut off, and the socket serves the next run", async () => {
  const { stdout, stderr } = await runApp(
    asModule(`import WebSocket from "ws"; import { withRun } from "runledger"; ${RAW}
      const socket = await open("/responses");
      const ask = (input) => new Promise((done) => {
        socket.onmessage = ({ data }) => { const { error, response } = JSON.parse(data); if (error || response?.usage) done(console.log(error?.exceeded ?? response.output[0].content[0].text)); };
        socket.send(JSON.stringify({ type: "response.create", model: "gpt-4o", input }));
      });
      await withRun({ ceilings: { wallClock: "1s" } }, () => ask("Slow"));
      await withRun({}, () => ask("Quick"));
      socket.close();`),
    { script: ({ prompt }) => ({ text: `Re: ${prompt}`, delayMs: prompt === "Slow" ? 2500 : 0 }) },
  );
  expect(stdout, stderr).toBe("wallClock\nRe: Quick\n");
});

test("a Realtime session is one unpriced step, and an app's own socket is none", async () => {
  const { stderr, runs } = await runApp(
    asModule(`import WebSocket from "ws"; import { withRun } from "runledger"; ${RAW}
      for (const path of ["/realtime?model=gpt-realtime", "/realtime"])
        await withRun({}, async () => {
          const socket = await open(path);
          for (const type of ["session.update", "response.create"]) socket.send(JSON.stringify({ type }));
          await new Promise((echoed) => { socket.onmessage = echoed; });
          socket.close();
        });`),
  );
  expect(runs.map((run) => run["run.unpriced_calls"])).toEqual([1, undefined]);
  expect(stderr).toMatch(/^runledger: a call to \S+\/v1\/realtime cannot be priced.*\n$/);
});

test("Responses on a bundled ws, which cannot be gated, are counted as unpriced and reported", async () => {
  const outfile = join(tempFolder(), "app.cjs");
  const contents = `const socket = new (require("ws"))(process.env.OPENAI_BASE_URL + "/responses", { headers: { authorization: "Bearer scripted" } });
    socket.on("open", () => socket.close());`;
  await build({ stdin: { contents, resolveDir: repositoryRoot }, outfile, bundle: true, platform: "node" });
  const { stderr, runs } = await runApp([outfile]);
  expect(runs).toMatchObject([{ "run.unpriced_calls": 1 }]);
  expect(stderr).toContain("Set its client to use HTTP");
});

test("a response that the server starts by itself is handed on, and is an unpriced step", async () => {
  const { stdout, stderr, runs } = await runApp(
    asModule(`import { WebSocket, WebSocketServer } from "ws"; import { once } from "node:events"; import { withRun } from "runledger";
      const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
      server.on("connection", (peer) => peer.on("message", () => peer.send('{"type":"response.created"}')));
      await once(server, "listening");
      const socket = new WebSocket("ws://127.0.0.1:" + server.address().port + "/v1/responses");
      await once(socket, "open");
      await withRun({}, async () => {
        socket.send('{"type":"response.steer"}');
        console.log(String((await once(socket, "message"))[0]));
      });
      socket.close();
      server.close();`),
  );
  expect(stdout).toBe('{"type":"response.created"}\n');
  expect(runs).toMatchObject([{ "run.unpriced_calls": 1 }]);
  expect(stderr).toContain("response.steer");
});
