import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, vi } from "vitest";
import { testProvider } from "../support/provider.ts";
import { repositoryRoot } from "../support/run-node.ts";
import { testReceiver } from "./receiver.ts";
import { exportTo } from "./script.ts";

/** The files of an example, by their paths in it. */
export function exampleFiles(name: string) {
  const folder = join(repositoryRoot, "examples", name);
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, "utf8")]));
}

/** A provider at which a question with "long" in it costs 3 cents a call, and a backend for spans. */
export async function providerAndBackend() {
  const provider = await testProvider(({ prompt }) => ({
    outputTokens: prompt.includes("long") ? 3750 : 100,
  }));
  const backend = await testReceiver();
  const env = { ...provider.env, ...exportTo(backend.url), OTEL_BSP_SCHEDULE_DELAY: "50" };
  return { provider, backend, env };
}

export const post = (url: string, tenant: string, question: string) =>
  fetch(url, { method: "POST", headers: { "x-tenant": tenant }, body: `${tenant}: ${question}` });

/** Expects one run for the tenant, charged what the provider billed, and gives that bill. */
export async function expectOneRun({ provider, backend }, tenant: string, boundary = "request") {
  const runs = () =>
    backend
      .ours("run")
      .map(({ attributes }) => attributes)
      .filter((run) => run["runledger.tenant"] === tenant);
  await vi.waitFor(() => expect(runs()).not.toEqual([]), 60_000);
  const bill = provider.bill(({ prompt }) => prompt.startsWith(`${tenant}:`));
  expect(runs()).toMatchObject([
    { "runledger.run.boundary": boundary, "runledger.run.cost_usd": expect.closeTo(bill.usd, 9) },
  ]);
  return bill;
}

/** Asks an example's server two questions at once. Five calls cost $0.15 for one, and fit its $0.10 for the other. */
export async function expectRequestsToBeRuns(url: string, servers, round = "") {
  const [greedy, modest] = [`greedy${round}`, `modest${round}`];
  const replies = await Promise.all([post(url, greedy, "a long one"), post(url, modest, "a short one")]);
  expect(replies.map(({ status }) => status)).toEqual([402, 200]);
  expect((await expectOneRun(servers, greedy)).usd).toSatisfy((usd) => usd > 0.08 && usd <= 0.1);
  expect((await expectOneRun(servers, modest)).requests).toBe(5);
}

/** A handler's expression for a response that makes two calls while it streams, each after a pause. */
export const SLOW_STREAM = `new Response(new ReadableStream({ async start(stream) {
  for (const turn of [1, 2]) {
    await new Promise((go) => setTimeout(go, 600));
    await ask(question + turn);
    stream.enqueue(new TextEncoder().encode("part "));
  }
  stream.close();
} }))`;

export const ASK = `const ask = (content) =>
  new OpenAI().chat.completions.create({ model: "gpt-4.1", max_tokens: 4000, messages: [{ role: "user", content }] });`;

export const BY_TENANT = JSON.stringify({ defaults: { tenant: { header: "x-tenant" } } });
