import { expect, test } from "vitest";
import { testProvider } from "../support/provider.ts";
import { testRedis } from "../support/redis.ts";
import { chat, startGate } from "./start-gate.ts";

test("two gates on Redis hold each run to one ceiling, and keep tenants' ids apart", async () => {
  const [provider, redis] = [
    await testProvider(() => ({ outputTokens: 1000, delayMs: 5 })),
    await testRedis(),
  ];
  const policy = { defaults: { ceilings: { usd: 0.5 } }, pool: { url: redis.url } };
  const gates = [await startGate(provider, policy), await startGate(provider, policy)];
  const tenants = ["acme", "globex", "initech"];
  await Promise.all(
    tenants.flatMap((tenant) =>
      [...gates, ...gates].map((gate) =>
        gate.exhaust(
          { "x-runledger-run": "job", "x-runledger-tenant": tenant },
          chat(tenant, { max_tokens: 1000 }),
        ),
      ),
    ),
  );
  for (const tenant of tenants) {
    const { usd } = provider.bill(({ prompt }) => prompt === tenant);
    expect(usd).toBeLessThanOrEqual(0.5);
    expect(usd).toBeGreaterThan(0.4);
  }
});
