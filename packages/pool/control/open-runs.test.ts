import { expect, onTestFinished, test, vi } from "vitest";
import { testPool } from "../../../test/support/pool-contract.ts";
import { openRunsIn, RunList } from "./open-runs.ts";

function listing() {
  const [pool, list] = [testPool({ type: "memory" }), new RunList()];
  const update = (ids) => list.update(ids.map((runId) => ({ runId, state: "open", usd: 0 })));
  return {
    write: (...ids) => pool.send(update(ids)),
    lose: (...ids) => list.failed(update(ids)),
    update,
    listed: async () => (await openRunsIn(pool)).map(({ runId }) => runId).sort(),
  };
}

test("only what changed is written", async () => {
  const { write, update } = listing();
  await write("a", "b");
  expect(Object.keys(update(["b", "c"]).fields)).toEqual(["a", "c"]);
});

test("the write after one that failed unlists the runs that had ended, and lists the new ones", async () => {
  const { write, lose, listed } = listing();
  await write("ended", "long");
  lose("long", "new");
  await write("long", "new");
  expect(await listed()).toEqual(["long", "new"]);
});

test("a list that could not be removed expires, though its process goes on with other runs", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const { write, lose, listed } = listing();
  await write("ended");
  lose();
  for (let second = 0; second < 11; second++) {
    vi.advanceTimersByTime(1000);
    await write("later");
  }
  expect(await listed()).toEqual(["later"]);
});
