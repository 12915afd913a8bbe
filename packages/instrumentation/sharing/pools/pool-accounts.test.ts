import { expect, test } from "vitest";
import { Hold, NOTHING, USD, usdAmount } from "../../../core/index.ts";
import { openPool } from "../../../pool/index.ts";
import { systemClock } from "../../run/clock.ts";
import { PoolAccounts } from "./pool-accounts.ts";
import { Ticker } from "./ticker.ts";

test("an account that is forgotten leaves its spend and no field, and a late count still corrects it", async () => {
  const [pool, ticker] = [openPool({ type: "memory" }), new Ticker(systemClock)];
  const accounts = new PoolAccounts(pool, ticker);
  const describe = () => ({ keepMs: 60_000, role: "limit", dimension: USD, name: "limit", title: () => "" });
  const first = accounts.shared("first", 100, false, describe);
  const hold = new Hold([first], NOTHING, false);
  hold.settle(usdAmount(30));
  await first.giveBack();
  ticker.tasks.clear();

  for (let n = 0; n < 10_000; n++) accounts.shared(`other ${n}`, 100, false, describe);
  const read = () => pool.send({ type: "read", key: "first" });
  expect(await read()).toEqual({ drawn: "30", open: "" });
  hold.correct(usdAmount(20));
  await first.giveBack();
  expect((await read()).drawn).toBe("20");
});
