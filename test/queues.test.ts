import { describe, expect, test } from "vitest";
import { QUEUES, serveTenants, tenantsBehind } from "./support/queued-tenants.ts";
import { asCommonJs, asModule, runApp } from "./support/watched-app.ts";

describe("each tenant pays for its own job", () => {
  test("when 200 share one p-queue under a limit of $1 each, with Runledger only imported", () =>
    tenantsBehind(QUEUES["p-queue"], { tenants: 200, preload: false }));

  test.each(["Bottleneck", "fastq.promise", "async.queue"])("behind %s, made before the first run", (name) =>
    tenantsBehind(QUEUES[name], { preload: false }),
  );

  test.each([
    ["ES modules", asModule],
    ["CommonJS", asCommonJs],
  ])("behind Express and every queue, in %s with no code of ours", (_, as) => serveTenants(QUEUES, { as }));

  test("behind one LangChain model with maxConcurrency, which queues on a p-queue of its own", () =>
    tenantsBehind({
      imports: 'import { ChatOpenAI } from "@langchain/openai";',
      make: 'const model = new ChatOpenAI({ model: "gpt-4o", maxTokens: 900, maxConcurrency: 2 }); return (tenant) => model.invoke(tenant);',
    }));

  const ownQueue = (job) => ({
    imports: 'import { bind } from "runledger";',
    make: `const jobs = [];
      const drain = async () => { while (jobs.length) { await jobs[0](); jobs.shift(); } };
      return (tenant) => new Promise((done) => {
        const job = () => ask(tenant).then(done);
        if (jobs.push(${job}) === 1) drain();
      });`,
  });

  test("behind a queue of one's own, with bind", () => tenantsBehind(ownQueue("bind(job)")));

  test.each([
    ["withRun", (queue, options) => tenantsBehind(queue, options)],
    ["Express", (queue, options) => serveTenants({ queue }, options)],
  ])("or else, behind a queue with no bind under %s, one warning names the fix", async (_, ask) => {
    const queue = ownQueue("job");
    // No job ends before all are queued.
    const make = queue.make.replace("drain();\n", "setTimeout(drain, 1000);\n");
    const { stderr } = await ask({ ...queue, make }, { judged: false });
    expect(stderr).toMatch(/^runledger: a finished run .* keeps receiving steps.* bind\(job\).*\n$/);
  });
});

const start = `import OpenAI from "openai";
  import { currentRun, withRun } from "runledger";
  const ask = (content) => new OpenAI().chat.completions.create({ model: "gpt-4o", messages: [{ role: "user", content }] });`;

test("a job that is queued outside any run inherits none", async () => {
  const queues = Object.values(QUEUES);
  const { stdout, stderr } = await runApp(
    asModule(`${[...new Set(queues.map(({ imports }) => imports))].join("\n")}
      import { currentRun, withRun } from "runledger";
      const ask = async () => { await new Promise((done) => setTimeout(done, 5)); return currentRun() !== undefined; };
      for (const make of [${queues.map(({ make }) => `() => { ${make} }`)}]) {
        const queue = make();
        const inside = withRun({}, () => queue("a"));
        const outside = await Promise.all([queue("b"), queue("c"), queue("d"), queue("e")]);
        console.log((await inside).value, outside.includes(true));
      }`),
  );
  expect(stdout, stderr).toBe("true false\n".repeat(queues.length));
});

test("jobs that a run queued, and a call that it left behind, are its own and raise no warning", async () => {
  const { stdout, stderr } = await runApp(
    asModule(`${start}
      import PQueue from "p-queue";
      const queue = new PQueue({ concurrency: 1 });
      const { runId } = await withRun({}, () => {
        for (let job = 0; job < 8; job++) queue.add(() => ask("Job " + job).then(() => console.log(currentRun().id === runId)));
        setTimeout(() => ask("A title?"), 500);
      });`),
  );
  expect({ stdout, stderr }).toEqual({ stdout: "true\n".repeat(8), stderr: "" });
});

test("queues show their callers what they show without Runledger", async () => {
  const code = asModule(`import { AsyncLocalStorage } from "node:async_hooks";
    import async from "async";
    import fastq from "fastq";
    const store = new AsyncLocalStorage();
    const fast = fastq({ name: "self" }, function (value, done) { setTimeout(() => done(value === 2 && new Error("Two"), [this.name, value, store.getStore()])); }, 1);
    fast.error((error, value) => console.log(error?.message, value));
    for (const value of [1, 2, 3]) store.run(value, () => fast.push(value, (_, result) => console.log(result)));
    console.log(fast.getQueue(), fast.length(), fast.concurrency);
    await new Promise((done) => { fast.drain = done; });
    const queue = async.priorityQueue(async (value) => console.log(value));
    for (const value of [3, 1, 2]) queue.push(value, value);
    queue.remove(({ data }) => data === 2);
    await queue.drain();`);
  const [hooked, plain] = [await runApp(code), await runApp(code, { preload: false })];
  expect(plain.stdout).toMatch(/Two 2.*\n1\n3\n$/s);
  expect([hooked.stdout, hooked.stderr]).toEqual([plain.stdout, ""]);
});

test("a handler that answers first, or that queues its own work, raises no warning", async () => {
  const { stderr, provider } = await runApp(
    asModule(`${start}
      import express from "express";
      import PQueue from "p-queue";
      const queue = new PQueue({ concurrency: 1 });
      const six = async (each) => { for (let n = 0; n < 6; n++) await each(n); };
      const server = express()
        .get("/later", (_, response) => { response.sendStatus(202); six((n) => ask("Later " + n)); })
        .get("/queued", async (_, response) => { response.json(await ask("First")); six((n) => queue.add(() => ask("Queued " + n))); })
        .listen(0, "127.0.0.1", async () => {
          for (const path of ["/later", "/queued"]) await fetch("http://127.0.0.1:" + server.address().port + path);
          server.close().closeAllConnections();
        });`),
  );
  expect([stderr, provider.requests.length]).toEqual(["", 13]);
});
