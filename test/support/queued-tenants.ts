import { expect } from "vitest";
import { asModule, runApp } from "./watched-app.ts";

const withCallback = "(tenant, done) => ask(tenant).then((reply) => done(null, reply), done)";
const pushed = (args) =>
  `return (tenant) => new Promise((done) => queue.${args}, (_, reply) => done(reply)));`;
const from = {
  bottleneck: 'import Bottleneck from "bottleneck";',
  fastq: 'import fastq from "fastq";',
  async: 'import async from "async";',
};

/** Ways to share a queue. `make` is a function's body, and gives a function that queues `ask(tenant)`. */
export const QUEUES = {
  "p-queue": {
    imports: 'import PQueue from "p-queue";',
    make: "const queue = new (PQueue.default ?? PQueue)({ concurrency: 2 }); return (tenant) => queue.add(() => ask(tenant));",
  },
  Bottleneck: {
    imports: from.bottleneck,
    make: "return new Bottleneck({ maxConcurrent: 2 }).wrap((tenant) => ask(tenant));",
  },
  "Bottleneck.submit": {
    imports: 'import Light from "bottleneck/light.js";',
    make: `const queue = new Light({ maxConcurrent: 2 }); ${pushed(`submit({ priority: 3 }, ${withCallback}, tenant`)}`,
  },
  fastq: {
    imports: from.fastq,
    make: `const queue = fastq(${withCallback}, 2); ${pushed("unshift(tenant")}`,
  },
  "fastq.promise": { imports: from.fastq, make: "return fastq.promise(ask, 2).push;" },
  "async.queue": {
    imports: from.async,
    make: `const queue = async.queue(async (tenant) => ask(tenant), 2); ${pushed("push(tenant")}`,
  },
  "async.priorityQueue": {
    imports: 'import priorityQueue from "async/priorityQueue.js";',
    make: `const queue = (priorityQueue.default ?? priorityQueue)(${withCallback}, 2); ${pushed("push(tenant, -tenant.length")}`,
  },
};

const ASK = `import OpenAI from "openai";
  const openai = new OpenAI();
  const ask = (tenant) => openai.chat.completions.create({ model: "gpt-4o", max_tokens: 900, messages: [{ role: "user", content: tenant }] });`;

/** About $0.008, and another price for each tenant, so that two who swapped runs would show. */
const script = ({ index }) => ({ inputTokens: 0, outputTokens: 700 + (index % 200) });

function expectOwnBills({ runs, provider, stderr }, tenants) {
  expect(stderr).toBe("");
  expect(provider.requests).toHaveLength(tenants);
  const billed = provider.requests.map(({ prompt, usd }) => [prompt, usd.toFixed(6)]);
  const booked = runs.map((run) => [run.tenant, run["run.cost_usd"].toFixed(6)]);
  expect(booked.sort()).toEqual(billed.sort());
}

/** Each tenant calls `withRun` around one job on a shared queue. */
export async function tenantsBehind({ imports, make }, { tenants = 12, judged = true, ...options } = {}) {
  const code = `${imports}
    import { withRun } from "runledger";
    ${ASK}
    const queue = (() => { ${make} })();
    await Promise.all(Array.from({ length: ${tenants} }, (_, n) => withRun({ tenant: "t" + n }, () => queue("t" + n))));`;
  const policy = { pool: "memory", limits: [{ per: "tenant", usd: 1, window: "24h" }] };
  const ended = await runApp(asModule(code), { script, policy, ...options });
  if (judged) expectOwnBills(ended, tenants);
  return ended;
}

/** Twelve tenants at once ask an Express server that knows nothing of Runledger, for each of the queues. */
export async function serveTenants(queues, { as = asModule, judged = true, ...options } = {}) {
  const all = Object.values(queues);
  const code = `${[...new Set(all.map(({ imports }) => imports))].join("\n")}
    import express from "express";
    ${ASK}
    const queues = [${all.map(({ make }) => `(() => { ${make} })()`)}];
    const app = express().get("/:queue", async (request, response) => response.json(await queues[request.params.queue](request.get("x-tenant"))));
    const server = app.listen(0, "127.0.0.1", async () => {
      for (const queue of queues.keys()) {
        const get = (_, n) => fetch("http://127.0.0.1:" + server.address().port + "/" + queue, { headers: { "x-tenant": queue + "-" + n } });
        await Promise.all(Array.from({ length: 12 }, get));
      }
      server.close();
      server.closeAllConnections();
    });`;
  const policy = { defaults: { tenant: { header: "x-tenant" } } };
  const ended = await runApp(as(code), { script, policy, ...options });
  if (judged) expectOwnBills(ended, 12 * all.length);
  return ended;
}
