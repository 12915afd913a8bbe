import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { tenantLimit, testAgents } from "./agents.ts";
import { startWebhook } from "./webhook.ts";

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** What processes that share a limit must see, wherever their pool is. `pool` gives the variables that name it. */
export function limitCases(pool) {
  const agentsUnder = async (policy, script?) => testAgents(policy, { env: await pool(), script });

  test("a process that exits, throws or gets SIGTERM leaves only what it spent", async () => {
    const { run, json, provider } = await agentsUnder(tenantLimit(200), () => ({ outputTokens: 600 }));
    for (const end of [
      "process.exit(0)",
      "throw new Error()",
      "stay(); process.kill(process.pid, 'SIGTERM')",
      "",
    ])
      await run(`await acme(uncapped); ${end}`);
    expect(provider.bill().requests).toBe(4);
    const usd = expect.closeTo(provider.bill().usd, 9);
    expect(await json("limits")).toMatchObject([{ name: "acme", spentUsd: usd, estimatedUsd: 0 }]);
    const { stdout } = await run(
      "console.log((await acme(async (run) => (await spend(1), run.remaining.usd))).value)",
    );
    expect(Number(stdout)).toBeCloseTo(199 - provider.bill().usd, 8);
  });

  test("a restart or a changed amount keeps what was spent, and a top-up adds to it", async () => {
    const { run, file, json, command } = await agentsUnder(tenantLimit(5));
    const attempt = async (usd) =>
      (await run(`console.log((await acme(() => spend(${usd}))).exceeded)`)).stdout.trim();
    expect(await attempt(4.5)).toBe("undefined");
    writeFileSync(file, JSON.stringify(tenantLimit(4)));
    expect(await attempt(0.1)).toBe("limits.tenant");
    expect(await json("limits", "add", "--tenant", "acme", "--usd", "$1")).toMatchObject([
      { usd: 5, remainingUsd: 0.5 },
    ]);
    expect(await attempt(0.1)).toBe("undefined");
    const { stdout, stderr } = await command("limits");
    expect(stdout).toMatch(/tenant +acme +3650d +\$5\.00 +\$4\.60 +\$0\.40 +20\d\d-/);
    expect(stderr).toMatch(/^The pool is (Redis at 127|\/.*pool\.db)/);
  });

  test("a lone call may use all that is left of a limit, and no more", async () => {
    for (const [outputTokens, status] of [
      [8000, "ok"],
      [20_000, "degraded"],
    ]) {
      const { run, provider } = await agentsUnder(tenantLimit(0.1), () => ({ outputTokens }));
      expect((await run("console.log((await acme(uncapped)).status)")).stdout).toBe(`${status}\n`);
      expect(provider.bill().usd).toSatisfy((usd) => usd > 0.06 && usd <= 0.1);
    }
  });

  test("four processes use a limit up, never pass it, and alert once for each mark", async () => {
    const webhook = await startWebhook();
    const { run, provider } = await agentsUnder({
      ...tenantLimit(2, { warnAt: "80%" }),
      alerts: { webhook: webhook.url },
    });
    const ended = await Promise.all(times(4, () => run("console.log((await acme(forever(cent))).exceeded)")));
    expect(ended.map(({ stdout }) => stdout)).toEqual(Array(4).fill("limits.tenant\n"));
    expect(provider.bill().usd).toSatisfy((usd) => usd >= 1.95 && usd <= 2);
    expect(webhook.received.map(({ kind }) => kind).sort()).toEqual(["limit_reached", "limit_warning"]);
    expect(webhook.received[0]).toMatchObject({
      per: "tenant",
      name: "acme",
      usd: 2,
      text: expect.stringContaining("resets at"),
    });
  });

  test("idle processes do not make a busy one degrade early", async () => {
    const { start, run, provider } = await agentsUnder(tenantLimit(200), () => ({ outputTokens: 20_000 }));
    await Promise.all(
      times(8, () => start("await acme(uncapped); console.log('idle'); stay()").waitFor(/idle/)),
    );
    await run("await acme(() => spend(185)); while ((await acme(uncapped)).status === 'ok');");
    expect(provider.bill().usd).toSatisfy((usd) => usd + 185 >= 199 && usd + 185 <= 200);
  });

  test("a worker that knows the tenant and shares the pool counts once", async () => {
    const { run, start, json } = await agentsUnder({ ...tenantLimit(1), defaults: { ceilings: { usd: 1 } } });
    const supervisor = start(`
      import { existsSync, readFileSync } from "node:fs";
      const file = process.env.RUNLEDGER_CONFIG + ".receipt";
      await acme(async (run) => {
        const lease = await run.lease({ usd: 0.9 });
        console.log(JSON.stringify(lease.carrier));
        while (!existsSync(file) || !readFileSync(file, "utf8")) await sleep(20);
        lease.settle(readFileSync(file, "utf8"));
      })`);
    const [carrier] = await supervisor.waitFor(/\{"baggage.*/);
    const worker = await run(`
      const { status, receipt } = await withRun({ tenant: "acme", lease: ${carrier} }, () => spend(0.7));
      (await import("node:fs")).writeFileSync(process.env.RUNLEDGER_CONFIG + ".receipt", receipt);
      console.log(status)`);
    await supervisor.exited;
    expect(worker.stdout).toBe("ok\n");
    expect(await json("limits")).toMatchObject([{ spentUsd: 0.7 }]);
  });
}

/** Eight processes on one limit of $20, twenty of which are killed at seeded moments. Gives what was billed. */
export async function billedWithKills(env) {
  const agents = [];
  let [seed, kills, atFirstRefusal] = [7, 0, undefined];
  const random = (below) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const launch = () => {
    const agent = start("console.log('up'); console.log((await acme(forever(cent))).exceeded)");
    agent.waitFor(/limits\.tenant/).then(
      () => (atFirstRefusal ??= provider.bill().usd),
      () => {},
    );
    return agent;
  };
  const { start, provider } = await testAgents(tenantLimit(20), {
    env,
    script({ index }) {
      const working = agents.filter(({ output }) => output.stdout.includes("up"));
      if (kills < 20 && index > (kills + 1) * 75 && working.length > 0) {
        const victim = working[random(working.length)];
        kills++;
        setTimeout(() => victim.stop("SIGKILL"), random(40));
        agents[agents.indexOf(victim)] = launch();
      }
      return { outputTokens: 1000, delayMs: 40 };
    },
  });
  agents.push(...times(8, launch));
  while (agents.some(({ child }) => child.exitCode === null))
    await Promise.all(agents.map(({ exited }) => exited));
  console.log(
    `${kills} kills: $${atFirstRefusal} billed at the first refusal, $${provider.bill().usd} in all`,
  );
  return { kills, atFirstRefusal, inAll: provider.bill().usd };
}
