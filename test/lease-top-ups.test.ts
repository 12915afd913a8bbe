import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { meteredTool, register, withRun } from "../packages/instrumentation/index.ts";
import { readMessage } from "../packages/instrumentation/sharing/leases/line.ts";
import { asker, greedy, twoCents } from "./support/greedy.ts";
import { testProvider } from "./support/provider.ts";
import { startNode } from "./support/run-node.ts";

beforeEach(() => register({ propagateTo: ["127.0.0.1"], acceptBaggage: true }));

const dollar = { ceilings: { usd: 1 } };
const spend = (usd) => meteredTool("spend", () => {}, { usd })();
const post = (url) => fetch(url, { method: "POST" }).then((response) => response.text());

/** A worker in this process, which answers with how its work ended. */
async function testWorker(work) {
  const server = createServer(async (request, response) => {
    const { status, exceeded } = await withRun({}, () => work(request.url.slice(1)));
    response.end(exceeded ?? status);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}

/** Starts each job once the one before it is under way. None ends before the last has started. */
async function staggered(jobs, work) {
  const started = jobs.map(() => []);
  let letAllGo;
  const allStarted = new Promise((resolve) => (letAllGo = resolve));
  const url = await testWorker(async (index) => {
    started[index][0]();
    await Promise.all([work(jobs[index]), allStarted]);
  });
  return withRun(dollar, async () => {
    const answers = [];
    for (const index of jobs.keys()) {
      answers.push(post(url + index));
      await new Promise((resolve) => started[index].push(resolve));
    }
    letAllGo();
    return Promise.all(answers);
  });
}

test.each([
  ["shared evenly", Array(10).fill(4)],
  ["mostly the last one's", [1, 1, 1, 1, 1, 1, 1, 1, 1, 31]],
  ["mostly the first one's", [31, 1, 1, 1, 1, 1, 1, 1, 1, 1]],
])("ten workers that start one by one all finish $0.80 of work under $1, when it is %s", async (_, calls) => {
  const provider = await testProvider(() => ({ ...twoCents(), delayMs: 30 }));
  const ask = asker(provider);
  const result = await staggered(calls, async (count) => {
    for (let n = 0; n < count; n++) await ask();
  });
  expect(result).toMatchObject({ status: "ok", value: Array(10).fill("ok") });
  expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
  expect(provider.bill().usd).toBeCloseTo(0.8, 2);
});

test("greedy workers that are topped up never pass the ceiling", async () => {
  const provider = await testProvider(twoCents);
  const result = await staggered([1, 2, 3, 4], greedy(asker(provider)));
  expect(result.value).toEqual(Array(4).fill("usd"));
  expect(provider.bill().usd).toSatisfy((usd) => usd > 0.85 && usd <= 1);
  expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
});

test("a runaway leaves a worker that is still at work its share", async () => {
  const steady = async () => {
    for (let n = 0; n < 20; n++) await spend(0.02).then(() => sleep(30));
  };
  const url = await testWorker((job) => (job === "steady" ? steady() : greedy(() => spend(0.05))()));
  const { value } = await withRun(dollar, () => Promise.all([post(`${url}steady`), post(`${url}runaway`)]));
  expect(value).toEqual(["ok", "usd"]);
});

test("a worker's worker is topped up through it, but not past a child run's ceiling", async () => {
  const url = await testWorker(async (job) =>
    job === "middle" ? expect(await post(`${url}leaf`)).toBe("ok") : spend(0.8),
  );
  expect(await withRun(dollar, () => post(`${url}middle`))).toMatchObject({
    value: "ok",
    spent: { usd: 0.8 },
  });
  const { value } = await withRun(dollar, () =>
    withRun({ ceilings: { usd: 0.5 } }, () => post(`${url}leaf`)),
  );
  expect(value.value).toBe("usd");
});

test("a server without Runledger sees only the request that was meant for it", async () => {
  const server = startNode([
    "-e",
    `const server = require("node:http").createServer((request, response) => {
      console.log(request.method);
      server.once("connection", () => setTimeout(() => response.end(), 200));
    }).listen(0, "127.0.0.1", () => console.log("http://127.0.0.1:" + server.address().port))`,
  ]);
  onTestFinished(() => server.stop());
  const [url] = await server.waitFor(/http:\S+/);
  await withRun(dollar, () => post(url));
  expect(server.output.stdout).toBe(`${url}\nPOST\n`);
});

test("a line's message is read only if all its figures are whole and not negative", () => {
  const figure = fc.oneof(fc.nat(), fc.jsonValue());
  fc.assert(
    fc.property(fc.constantFrom("grant", "constructor", "ask"), figure, (type, usd) => {
      const isValid = type === "grant" && Number.isSafeInteger(usd) && usd >= 0;
      return (readMessage(JSON.stringify({ type, usd })) !== undefined) === isValid;
    }),
    { seed: 1 },
  );
});
