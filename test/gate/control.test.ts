import { expect, test } from "vitest";
import { testProvider } from "../support/provider.ts";
import { cli, runNode } from "../support/run-node.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { startGate } from "./start-gate.ts";

const patiently = { timeout: 30_000 };
const named = (run, tenant) => ({ "x-runledger-run": run, "x-runledger-tenant": tenant });

/** A gate, and the operator's commands on its pool. */
async function controlledGate(script, policy) {
  const provider = await testProvider(script);
  const env = { RUNLEDGER_DATA: tempFolder({}) };
  const gate = await startGate(provider, policy, { env });
  const command = async (...args) => (await runNode([cli, ...args, "--config", gate.config], { env })).stdout;
  const runs = async () => JSON.parse(await command("runs", "--json"));
  return { provider, gate, command, runs };
}

test("a stop ends a tenant's call in flight, and spares another tenant", async () => {
  const script = ({ index }) => (index === 0 ? new Promise(() => {}) : "Done.");
  const { provider, gate, command } = await controlledGate(script, { control: true });
  const hanging = gate.post(named("job", "acme"));
  await expect.poll(() => provider.requests.length, patiently).toBe(1);
  await command("stop", "--tenant", "acme");
  const stopped = await hanging;
  expect([stopped.status, (await stopped.json()).error.exceeded]).toEqual([402, "stopped"]);
  expect((await gate.post(named("next job", "acme"))).status).toBe(402);
  expect((await gate.post(named("job", "globex"))).status).toBe(200);
});

test("a call waits at its run's ceiling, and goes out as it was written after a grant", async () => {
  const policy = { defaults: { ceilings: { usd: 0.001 }, atCeiling: "ask" } };
  const { provider, gate, command, runs } = await controlledGate(() => ({ outputTokens: 2400 }), policy);
  const waiting = gate.post(named("job", "acme"));
  await expect.poll(runs, patiently).toMatchObject([{ state: "paused", tenant: "acme" }]);
  expect(provider.requests).toEqual([]);
  await command("grant", (await runs())[0].runId, "--usd", "2");
  const reply = await waiting;
  expect([reply.status, (await reply.json()).usage.completion_tokens]).toEqual([200, 2400]);
});
