import { Agent, request as httpRequest } from "node:http";
import { connect } from "node:http2";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { alwaysSearches, asModule, example, exampleText, runApp, startApp } from "./support/watched-app.ts";

/** `setUp` makes `server`, and may `ask` the model. */
const serverCode = (setUp) => `
  import { createServer } from "node:http";
  import OpenAI from "openai";
  const openai = new OpenAI();
  const ask = async (content = "Why?") =>
    (await openai.chat.completions.create({ model: "gpt-4o", messages: [{ role: "user", content }] })).choices[0].message.content;
  ${setUp}
  server.listen(0, "127.0.0.1", () => console.log("http://127.0.0.1:" + server.address().port));`;

async function serve(args, options?) {
  const app = await startApp(Array.isArray(args) ? args : asModule(serverCode(args)), options);
  const [url] = await app.waitFor(/http:\S+/);
  const post = async (path, init?) => (await fetch(url + path, { method: "POST", ...init })).text();
  const ended = (count) =>
    vi.waitFor(
      () => {
        expect(app.runs()).toHaveLength(count);
        return app.runs();
      },
      { timeout: 30_000 },
    );
  return { ...app, url, post, ended };
}

const json = (body, headers?) => ({
  body: JSON.stringify(body),
  headers: { "content-type": "application/json", ...headers },
});

describe("an incoming request", () => {
  test("is a run only if it takes a step, and is named by its path without ids", async () => {
    const { post, ended } = await serve(`const server = createServer(async (request, response) =>
      response.end(request.url === "/health" ? "ok" : (await ask()) + (await ask())));`);
    for (const path of ["/health", "/v1/threads/8f3a/ask?q=1", "/health", "/v1/threads/77/ask"])
      await post(path);
    const named = { task_class: "/v1/threads/:id/ask", entry_point: "/v1/threads/:id/ask" };
    const run = { ...named, "run.boundary": "request", "run.model_calls": 2 };
    expect(await ended(2)).toMatchObject([run, run]);
  });

  test("keeps its own tenant on shared connections, through a body that comes late", async () => {
    const { url, ended, provider } = await serve(
      `const server = createServer((request, response) => {
        let body = "";
        request.on("data", (chunk) => (body += chunk)).on("end", async () => response.end(await ask(body)));
      });`,
      {
        policy: { defaults: { tenant: { header: "x-tenant" } } },
        script: ({ prompt }) => ({ outputTokens: 10 + Number(prompt) }),
      },
    );
    const agent = new Agent({ keepAlive: true, maxSockets: 4 });
    onTestFinished(() => agent.destroy());
    const send = (n) =>
      new Promise((resolve) => {
        const sent = httpRequest(url, { method: "POST", agent, headers: { "x-tenant": n } }, (reply) =>
          resolve(text(reply)),
        );
        sent.flushHeaders();
        sent.once("socket", () => setTimeout(() => sent.end(String(n)), 10));
      });
    await Promise.all(Array.from({ length: 50 }, (_, n) => send(n)));
    for (const run of await ended(50)) {
      expect(run["run.cost_usd"]).toBeCloseTo(provider.bill(({ prompt }) => prompt === run.tenant).usd, 9);
    }
  });

  test.each([
    [
      "Express",
      `import express from "express";
      const router = express.Router().post("/:user/ask", async (request, response) => response.send(await ask(request.body.q)));
      const server = createServer(express().use(express.json()).use("/users", router));`,
    ],
    [
      "Fastify",
      `import Fastify from "fastify";
      const { server } = await Fastify().post("/users/:user/ask", (request) => ask(request.body.q)).ready();`,
    ],
  ])("takes its route's template from %s", async (_, setUp) => {
    const { post, ended } = await serve(setUp);
    expect(await post("/users/ada/ask", json({ q: "Why?" }))).toBe("Done.");
    expect(await ended(1)).toMatchObject([{ entry_point: "/users/:user/ask" }]);
  });

  test.each([
    ["request", "async (request, response) => response.end(await ask())"],
    ["stream", "async (stream) => { stream.respond(); stream.end(await ask()); }"],
  ])("is a run over HTTP/2, by the %s event", async (event, listener) => {
    const { url, ended } = await serve(`import http2 from "node:http2";
      const server = http2.createServer().on("${event}", ${listener});`);
    const session = connect(url);
    onTestFinished(() => session.destroy());
    await Promise.all(["/one", "/two"].map((path) => text(session.request({ ":path": path }))));
    expect((await ended(2)).map((run) => run.entry_point).sort()).toEqual(["/one", "/two"]);
  });

  test("keeps its budget when the caller hangs up", async () => {
    const { url, ended, provider } = await serve(
      `const server = createServer(async (request, response) => {
        try { for (;;) await ask(); } catch (error) { response.writeHead(error.status).end(); }
      });`,
      {
        policy: { defaults: { ceilings: { usd: 0.1 } } },
        script: () => ({ outputTokens: 1000, delayMs: 30 }),
      },
    );
    const sent = httpRequest(url)
      .on("error", () => {})
      .end();
    await vi.waitUntil(() => provider.requests.length > 0, 30_000);
    sent.destroy();
    expect(await ended(1)).toMatchObject([
      { "run.exceeded": "usd", "run.cost_usd": expect.closeTo(provider.bill().usd, 9) },
    ]);
    expect(provider.bill().usd).toBeLessThanOrEqual(0.1);
  });

  test("does not keep a worker loop that it started", async () => {
    const { post, ended, waitFor, stop, runs } = await serve(`
      const jobs = [];
      let worker;
      const server = createServer(async (request, response) => {
        worker ??= setInterval(() => jobs.splice(0).forEach((job) => ask(job).then(() => console.log("did", job))), 5);
        if (request.url === "/first") await ask();
        else jobs.push(request.url);
        response.end();
      });`);
    await post("/first");
    await ended(1);
    await post("/second");
    await waitFor(/did \/second/);
    await stop();
    expect(runs().map((run) => [run["run.boundary"], run["run.model_calls"]])).toEqual([
      ["request", 1],
      ["conversation", 1],
    ]);
  });

  test("stays open for an agent that goes on after a 202, whose name can pick the class", async () => {
    const agent = exampleText("openai-agents/agent.mjs").replace(/^for \(const text.*/m, "");
    const { post, ended } = await serve(
      `${agent}
      const server = createServer((request, response) => { answer("Why?"); response.writeHead(202).end(); });`,
      {
        policy: { classes: { help: { match: { agent: "support" }, ceilings: { toolCalls: 3 } } } },
        script: alwaysSearches(1, { delayMs: 60 }),
      },
    );
    await post("/jobs");
    expect(await ended(1)).toMatchObject([
      { task_class: "help", entry_point: "/jobs", "run.model_calls": 4, "run.tool_calls": 3 },
    ]);
  });

  test.each([
    ["at once", ""],
    ["later", "await new Promise((resolve) => setTimeout(resolve, 400));"],
  ])("gives its class and tenant to a loop that begins %s after a 202", async (_, pause) => {
    const { post, waitFor, stop, runs } = await serve(
      `const server = createServer(async (request, response) => {
        response.writeHead(202).end();
        ${pause}
        const messages = [{ role: "user", content: "Why?" }];
        try {
          for (;;) {
            const { choices } = await openai.chat.completions.create({ model: "gpt-4o", messages });
            messages.push(choices[0].message, { role: "user", content: "Go on." });
          }
        } catch (error) { console.log("stopped by", error.exceeded); }
      });`,
      {
        policy: {
          classes: {
            jobs: { match: { route: "/:org/jobs" }, tenant: { param: "org" }, ceilings: { usd: 0.1 } },
          },
        },
        script: () => ({ outputTokens: 1000 }),
      },
    );
    await post("/acme/jobs");
    await waitFor(/stopped by usd/);
    await vi.waitUntil(() => runs().length > 0, 30_000);
    await stop();
    expect(runs()).toMatchObject([{ task_class: "jobs", tenant: "acme", entry_point: "/acme/jobs" }]);
  });

  test("keeps unrelated calls that follow each other after a 202 on its budget", async () => {
    const { post, ended, provider } = await serve(
      `const server = createServer((request, response) => {
        (async () => { for (let n = 0; n < 20; n++) await ask("Part " + n); })().catch(() => {});
        response.writeHead(202).end();
      });`,
      { policy: { defaults: { ceilings: { usd: 0.1 } } }, script: () => ({ outputTokens: 2000 }) },
    );
    await post("/jobs");
    expect(await ended(1)).toMatchObject([{ "run.boundary": "request", "run.exceeded": "usd" }]);
    expect(provider.bill().usd).toBeLessThanOrEqual(0.1);
  });

  test("keeps those calls though the process stalls before the first and between them", async () => {
    const { post, waitFor, stop, runs } = await serve(`
      import { setTimeout as sleep } from "node:timers/promises";
      const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
      const server = createServer((request, response) =>
        response.writeHead(202).end().on("close", async () => {
          for (let n = 0; n < 3; n++) { stall(); await sleep(1); await ask("Part " + n); }
          console.log("done");
        }));`);
    await post("/jobs");
    await waitFor(/done/);
    await stop();
    expect(runs()).toMatchObject([{ "run.boundary": "request", "run.model_calls": 3 }]);
  });

  test("that took no step does not become the run of a job that comes long after its response", async () => {
    const { post, waitFor, stop, runs } = await serve(`
      import { setTimeout as sleep } from "node:timers/promises";
      const server = createServer(async (request, response) => {
        response.end();
        for (let n = 0; n < 20; n++) await sleep(50);
        console.log("did", await ask());
      });`);
    await post("/start");
    await waitFor(/did/);
    await stop();
    expect(runs().map((run) => run["run.boundary"])).toEqual(["conversation"]);
  });

  test("is a run under the host's HTTP instrumentation, in the host's trace", async () => {
    const { post, ended, sink } = await serve(`
      import { createRequire } from "node:module";
      import { HttpInstrumentation } from "@opentelemetry/instrumentation-http";
      import { NodeSDK } from "@opentelemetry/sdk-node";
      new NodeSDK({ instrumentations: [new HttpInstrumentation()], metricReaders: [], logRecordProcessors: [] }).start();
      const server = createRequire(import.meta.url)("node:http").createServer((request, response) => {
        request.resume().on("end", async () => response.end((await ask()) + (await ask())));
      });`);
    await post("/ask", { body: "Why?" });
    expect(await ended(1)).toMatchObject([{ "run.boundary": "request", "run.model_calls": 2 }]);
    const [served] = await sink.waitFor(1, (span) => span.name === "POST" && span.kind === 2);
    expect(sink.spans.find((span) => span.name === "invoke_agent /ask").parentSpanId).toBe(served.spanId);
  });
});

describe("the chat route example", () => {
  const start = (script) =>
    serve([example("chat-route/server.mjs")], {
      script,
      policy: `${exampleText("chat-route/runledger.yaml")}    idle: 1s\n`,
      env: { PORT: "0" },
    });

  test("is one run until its stream ends, with class, tenant and user from the request", async () => {
    const { post, ended, provider } = await start(alwaysSearches(2, { chunkDelayMs: 5 }));
    expect(await post("/orgs/acme/chat", json({ prompt: "Why?" }, { "x-user-id": "u1" }))).toBe("My answer.");
    expect(await ended(1)).toMatchObject([
      {
        task_class: "chat",
        tenant: "acme",
        user: "u1",
        entry_point: "/orgs/:org/chat",
        "run.tool_calls": 5,
        "run.cost_usd": expect.closeTo(provider.bill().usd + 0.025, 9),
      },
    ]);
  });

  test("ends with the policy's message when the budget is gone", async () => {
    const { post, ended } = await start(alwaysSearches(1, { inputTokens: 60_000 }));
    expect(await post("/orgs/acme/chat", json({ prompt: "Why?" }))).toMatch(
      /^This question has used up its budget/,
    );
    expect(await ended(1)).toMatchObject([{ "run.status": "exhausted" }]);
  });

  test("ends its run when the reader goes away", async () => {
    const { url, ended, provider } = await start(() => ({ chunks: 20, outputTokens: 200, chunkDelayMs: 20 }));
    const reply = await fetch(`${url}/orgs/acme/chat`, { method: "POST", ...json({ prompt: "Why?" }) });
    await sleep(50);
    await reply.body.cancel();
    const [run] = await ended(1);
    expect(run["run.cost_usd"]).toBeGreaterThanOrEqual(provider.bill().usd - 1e-9);
  });
});

test("the queue worker example gives each job a run of its own", async () => {
  const { stdout, runs } = await runApp([example("queue-worker/worker.mjs")], {
    script: alwaysSearches(),
    policy: exampleText("queue-worker/runledger.yaml"),
    input: "one\none\ntwo\n",
  });
  expect(stdout).toBe("My answer.\n".repeat(3));
  expect(runs).toMatchObject(Array(3).fill({ task_class: "triage", "run.tool_calls": 3 }));
});
