import { expect, test } from "vitest";
import { billedWithKills } from "./support/limit-cases.ts";
import { testRedis } from "./support/redis.ts";

test.each([
  ["a file", async () => ({})],
  ["Redis", async () => ({ RUNLEDGER_REDIS_URL: (await testRedis()).url })],
])("in %s, twenty kills cost a limit less than a tenth", async (_, pool) => {
  const { kills, atFirstRefusal, inAll } = await billedWithKills(await pool());
  expect(kills).toBe(20);
  expect(atFirstRefusal).toBeGreaterThanOrEqual(18);
  expect(inAll).toBeLessThanOrEqual(20);
});
