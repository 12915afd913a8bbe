import { readdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startProcessor } from "../../test/support/processor.ts";
import { agentRun, seeded } from "../../test/support/spans.ts";
import { runCosting, testStore } from "../../test/support/stored-runs.ts";
import { lastSpooledAt, withSource } from "./run-source.ts";

it("waits for a batch that a running processor has only just spooled", async () => {
  const { dir, add } = testStore();
  writeFileSync(join(dir, "spool.db"), "a batch");
  setTimeout(() => add([runCosting(1)]));
  expect(await withSource([], { data: [dir] }, ({ runs }) => runs.dearest({}, 5))).toHaveLength(1);
});

it("sees from a real processor's folder that a batch has come", async () => {
  const { data, send } = await startProcessor();
  for (const name of readdirSync(data)) utimesSync(join(data, name), 0, 0);
  expect(lastSpooledAt(data)).toBe(0);
  await send(agentRun(seeded(1), { dialect: "gen_ai", steps: 3 }).spans);
  expect(lastSpooledAt(data)).toBeGreaterThan(0);
});
