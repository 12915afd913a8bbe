import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectNothingLost } from "./support/nothing-lost.ts";
import { startHttpBackend } from "./support/otlp-backend.ts";
import { eventually, startProcessor } from "./support/processor.ts";
import { agentRun, seeded, toProtobuf } from "./support/spans.ts";

const random = seeded(3);
const holdsPrompts = (folder: string) =>
  readdirSync(folder).some((name) => readFileSync(join(folder, name)).includes("word word"));

test("kills and an outage lose nothing and double nothing", () =>
  expectNothingLost({ runs: 1000, kills: 4 }));

test("a run that is open across a kill is one run", async () => {
  const { spans, cost } = agentRun(random, { dialect: "gen_ai" });
  const first = await startProcessor();
  await first.send(spans.slice(0, 5));
  await first.settled();
  await first.send(spans.slice(5, 10));
  await first.kill();
  const second = await startProcessor({ data: first.data });
  await second.send(spans.slice(10));
  await second.settled();
  expect((await second.report()).runs).toMatchObject([{ usd: cost / 1e9, modelCalls: 8, toolCalls: 7 }]);
});

test("SIGTERM stores and delivers what was acknowledged, and a restart repeats none of it", async () => {
  const backend = await startHttpBackend();
  const args = ["--forward", backend.url];
  const processor = await startProcessor({ args });
  await processor.send(agentRun(random, { promptBytes: 100 }).spans);
  expect((await processor.stop()).code).toBe(0);
  expect([backend.spans().length, backend.summaries().length]).toEqual([16, 1]);
  expect((await processor.report()).runs).toHaveLength(1);
  expect(holdsPrompts(processor.data)).toBe(false);
  await (await startProcessor({ args, data: processor.data })).stop();
  expect(backend.accepted).toHaveLength(2);
});

test("prompts leave the disk once they are delivered and read", async () => {
  const backend = await startHttpBackend();
  await backend.down();
  const processor = await startProcessor({ args: ["--forward", backend.url] });
  for (let index = 0; index < 60; index++) {
    await processor.send(agentRun(random, { promptBytes: [20, 500, 20_000][index % 3] }).spans.slice(0, -1));
  }
  expect(holdsPrompts(processor.data)).toBe(true);
  await backend.up();
  await eventually(() => expect(holdsPrompts(processor.data)).toBe(false));
});

test.each([
  ["spool", { policy: { processor: { maxSpoolSize: "1MiB" } } }],
  ["disk", { maxFileBytes: 2 * 2 ** 20 }],
])("a full %s is a retryable refusal until there is room again", async (what, limit) => {
  const backend = await startHttpBackend();
  await backend.down();
  const processor = await startProcessor({ args: ["--forward", backend.url], ...limit });
  const batch = () => toProtobuf(agentRun(random, { promptBytes: 20_000 }).spans);
  let acknowledged = 0;
  let response = await processor.post(batch());
  for (; response.ok && acknowledged < 100; acknowledged++) response = await processor.post(batch());
  expect([response.status, response.headers.get("retry-after")]).toEqual([503, "1"]);
  expect(await response.text()).toMatch(new RegExp(`${what} (is )?full`));
  expect((await fetch(`${processor.web}/readyz`)).status).toBe(503);
  expect((await fetch(`${processor.web}/healthz`)).status).toBe(200);

  await backend.up();
  await processor.settled();
  expect((await processor.post(batch())).status).toBe(200);
  expect((await fetch(`${processor.web}/readyz`)).status).toBe(200);
  await eventually(() => expect(backend.summaries()).toHaveLength(acknowledged + 1));
  expect(backend.spans()).toHaveLength((acknowledged + 1) * 16);
});

test("runs that the store had no room for are stored later, once", async () => {
  const cramped = await startProcessor({ maxFileBytes: 2 ** 20 });
  let acknowledged = 0;
  await eventually(async () => {
    const spans = Array.from({ length: 20 }, () => agentRun(random).spans).flat();
    if ((await cramped.post(toProtobuf(spans))).ok) acknowledged += 20;
    expect(JSON.stringify(cramped.logs())).toContain("cannot write to the store");
  });
  await cramped.stop();
  const roomy = await startProcessor({ data: cramped.data });
  await roomy.settled();
  expect((await roomy.report()).runs).toHaveLength(acknowledged);
});

test("a damaged spool is set aside, and new runs are still counted", async () => {
  const first = await startProcessor();
  await first.send(agentRun(random).spans);
  await first.stop();
  writeFileSync(join(first.data, "spool.db"), "not a database".repeat(100));
  const second = await startProcessor({ data: first.data });
  await second.send(agentRun(random).spans);
  await second.kill();
  const third = await startProcessor({ data: first.data });
  await third.settled();
  expect(second.logs()[0].msg).toContain("the spool is damaged");
  expect((await third.report()).runs).toHaveLength(2);
});
