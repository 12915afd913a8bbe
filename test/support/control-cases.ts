import { expect, test } from "vitest";
import { testAgents } from "./agents.ts";
import { startWebhook } from "./webhook.ts";

const patiently = { timeout: 30_000 };

/** What an operator can do to runs in other processes. `pool` gives the variables that name the pool. */
export function controlCases(pool) {
  test("a runaway is listed, and a stop ends it mid-call with its partial result", async () => {
    const script = ({ index }) => (index < 2 ? "So far." : new Promise(() => {}));
    const { start, json, command, provider } = await testAgents(
      { control: true },
      { env: await pool(), script },
    );
    const agent =
      start(`const other = withRun({ taskClass: "calm" }, (run) => new Promise((go) => (globalThis.go = go)));
      const { exceeded, partial } = await acme(forever(cent));
      go();
      console.log(exceeded, partial, (await other).status)`);
    await expect.poll(() => provider.requests.length, patiently).toBe(3);
    await expect
      .poll(() => json("runs", "--tenant", "acme"), patiently)
      .toMatchObject([{ state: "open", usd: provider.bill().usd }]);
    const [{ runId }] = await json("runs", "--tenant", "acme");
    await command("stop", runId);
    expect((await agent.exited).stdout).toBe("stopped So far. ok\n");
    expect(await json("runs")).toEqual([]);
    expect(await json("runs", "--actions")).toMatchObject([
      { action: "stop", origin: expect.stringMatching(/^command by/) },
    ]);
  });

  test("a tenant's stop meets new processes and spares other tenants, until it is lifted", async () => {
    const { run, command, provider } = await testAgents({ control: true }, { env: await pool() });
    const both = `console.log((await acme(cent)).exceeded, (await withRun({ tenant: "b" }, cent)).exceeded,
      (await withRun({}, (run) => (run.set({ tenant: "acme" }), cent()))).exceeded)`;
    await command("stop", "--tenant", "acme");
    expect((await run(both)).stdout).toBe("stopped undefined stopped\n");
    expect(provider.requests).toHaveLength(1);
    expect((await command("resume")).stdout).toBe('Resumed tenant "acme".\n');
    expect((await run(both)).stdout).toBe("undefined undefined undefined\n");
  });

  test("a stop reaches a worker of another class in another process", async () => {
    const { start, command } = await testAgents({ control: true }, { env: await pool() });
    const supervisor = start(`stay(); await withRun({ taskClass: "lead" }, async (run) => {
      console.log(JSON.stringify((await run.lease()).carrier));
      await new Promise(() => {});
    })`);
    const [carrier] = await supervisor.waitFor(/\{"baggage.*/);
    const worker = start(`const work = forever(() => spend(0).then(() => (console.log("up"), sleep(200))));
      console.log((await withRun({ taskClass: "help", lease: ${carrier} }, work)).exceeded)`);
    await worker.waitFor(/up/);
    await command("stop", "--class", "lead");
    expect((await worker.exited).stdout).toMatch(/stopped\n$/);
  });

  test("a run waits at its ceiling, the webhook is told once, and a grant lets it finish", async () => {
    const webhook = await startWebhook();
    const policy = {
      defaults: { ceilings: { usd: 0.05 }, atCeiling: "ask" },
      alerts: { webhook: webhook.url },
    };
    const { start, json, command, provider } = await testAgents(policy, { env: await pool() });
    const agent = start(
      "console.log((await acme(async () => { for (let n = 0; n < 9; n++) await cent(); })).status)",
    );
    await expect
      .poll(() => webhook.received, patiently)
      .toMatchObject([{ kind: "run_paused", tenant: "acme" }]);
    const [{ runId, state }] = await json("runs");
    expect([runId, state]).toEqual([webhook.received[0].runId, "paused"]);
    await command("grant", runId, "--usd", "2");
    expect((await agent.exited).stdout).toBe("ok\n");
    expect(provider.requests.map(({ cap }) => cap)).toEqual(Array(9).fill(2000));
    expect(webhook.received).toHaveLength(1);
  });
}
