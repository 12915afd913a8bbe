import { expect, it } from "vitest";
import { runCosting, testStore, times } from "../../../../test/support/stored-runs.ts";

it("finds a run in a block that was sealed before ids had columns", () => {
  const wanted = runCosting(1, { traceId: "abcdef".padEnd(32, "9") });
  const { store } = testStore([wanted, ...times(5000, () => runCosting(1))]);
  const { changes } = store.db
    .prepare("DELETE FROM columns WHERE name LIKE '%Head' OR name LIKE 'jobId%'")
    .run();
  expect(changes).toBe(4);
  const found = (idPrefix) =>
    Array.from(store.select().where({ idPrefix }).summaries(), (run) => run.traceId);
  expect(found("abcdef9")).toEqual([wanted.traceId]);
  expect(found("job-1")).toEqual([]);
});
