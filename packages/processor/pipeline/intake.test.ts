import { setImmediate as turn } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { agentRun, seeded, toProtobuf } from "../../../test/support/spans.ts";
import { tempFolder } from "../../../test/support/temp-folder.ts";
import { Spool } from "../spool/index.ts";
import { Intake } from "./intake.ts";

/** An intake on a real spool, each of whose syncs ends when the test says. */
function slowDisk() {
  const dataDir = tempFolder();
  const spool = new Spool(dataDir);
  onTestFinished(() => spool.close());
  const syncs = [];
  const sync = spool.sync.bind(spool);
  spool.sync = () => sync().then(() => new Promise((resolve, reject) => syncs.push({ resolve, reject })));
  const intake = new Intake({ spool, dataDir, maxSpoolBytes: 2 ** 30, onSpooled() {} });
  const body = toProtobuf(agentRun(seeded(1)).spans);
  const send = () => intake.accept({ body, encoding: "protobuf", via: "" });
  return { intake, send, sync: (index) => vi.waitUntil(() => syncs[index], 20_000), syncs };
}

test("a batch is acknowledged only after a sync that began once it was written, which many share", async () => {
  const { intake, send, sync, syncs } = slowDisk();
  const first = send();
  await sync(0);
  const later = [];
  for (let i = 0; i < 5; i++) later.push(send(), await turn());
  expect(intake.counts.batches).toBe(0);
  syncs[0].resolve();
  await first;
  await sync(1);
  expect(intake.counts.batches).toBe(1);
  syncs[1].resolve();
  await Promise.all(later);
  expect([intake.counts.batches, syncs.length]).toEqual([6, 2]);
});

test("a failed sync is a retryable refusal, and the next batch is taken", async () => {
  const { send, sync } = slowDisk();
  const first = send();
  (await sync(0)).reject(new Error("EIO"));
  await expect(first).rejects.toMatchObject({ httpStatus: 503, message: expect.stringContaining("EIO") });
  const second = send();
  (await sync(1)).resolve();
  await expect(second).resolves.toMatchObject({ rejectedSpans: 0 });
});

test("closing refuses new batches, and lets those that were written have their sync", async () => {
  const { intake, send, sync } = slowDisk();
  const taken = [send(), send()];
  const closed = intake.close();
  await expect(send()).rejects.toMatchObject({ reason: "stopping" });
  (await sync(0)).resolve();
  (await sync(1)).resolve();
  await Promise.all([...taken, closed]);
  expect(intake.counts.batches).toBe(2);
});
