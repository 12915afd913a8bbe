import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { currentRun, meteredTool, register, withRun } from "../packages/instrumentation/index.ts";

beforeEach(() => register({ propagateTo: ["127.0.0.1"], acceptBaggage: true }));

const dollar = { ceilings: { usd: 1 } };
const spend = (usd) => meteredTool("spend", () => {}, { usd })();

/** A server in this process. A request owes nothing to the run around it, so it stands for a remote one. */
async function serve(handle) {
  const seen = [];
  const server = createServer(async (incoming, response) => {
    seen.push(incoming.headers.baggage);
    try {
      await handle(response, incoming);
    } catch (error) {
      response.end(error.exceeded);
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { url: `http://127.0.0.1:${port}/`, port, seen };
}

const overHttp = (url, headers, send) =>
  new Promise((resolve, reject) => {
    send(
      request(url, { method: "POST", headers }, (response) => resolve(text(response))).on("error", reject),
    );
  });

const clients = {
  fetch: (url, headers = {}) =>
    fetch(url, { method: "POST", body: "task", headers }).then((response) => response.text()),
  "node:http": (url, headers = {}) =>
    overHttp(url, headers, (outgoing) => {
      outgoing.write("ta");
      outgoing.end("sk");
    }),
  "node:http with a list of headers": (url, headers = {}) =>
    overHttp(url, Object.entries({ Host: new URL(url).host, ...headers }).flat(), (outgoing) =>
      outgoing.end("task"),
    ),
  "node:http with pairs of headers": (url, headers = {}) =>
    overHttp(url, Object.entries({ Host: new URL(url).host, ...headers }), (outgoing) =>
      outgoing.end("task"),
    ),
  "node:http with Expect": (url, headers = {}) =>
    overHttp(url, { Expect: "100-continue", ...headers }, (outgoing) =>
      outgoing.on("continue", () => outgoing.end("task")),
    ),
};

describe.each(Object.entries(clients))("a lease over %s", (_name, post) => {
  test.each([
    ["plain", (response) => spend(0.1).then(() => response.end("done"))],
    [
      "sized",
      (response) => spend(0.1).then(() => response.writeHead(200, { "Content-Length": 4 }).end("done")),
    ],
    [
      "sized as by Hono",
      (response) =>
        spend(0.1).then(() => Object.assign(response, { _contentLength: 4 }).writeHead(200).end("done")),
    ],
    ["streamed", (response) => response.write("do") && spend(0.1).then(() => response.end("ne"))],
  ])("returns what is unspent from a %s response", async (_how, handle) => {
    const { url } = await serve(handle);
    const result = await withRun(dollar, async (run) => [await post(url), run.remaining.usd]);
    expect(result).toMatchObject({ status: "ok", value: ["done", 0.9], spent: { usd: 0.1, toolCalls: 1 } });
  });

  test("is an even share for requests that start together, and half for one alone", async () => {
    const { url } = await serve((response) => response.end(String(currentRun().remaining.usd)));
    const { value } = await withRun(dollar, async () => [
      await post(url),
      ...(await Promise.all([post(url), post(url), post(url), post(url)])),
    ]);
    expect(value).toEqual(["0.475", "0.2375", "0.2375", "0.2375", "0.2375"]);
  });

  test("also goes to a route that looks like a provider's", async () => {
    const { url } = await serve((response) => spend(0.1).then(() => response.end()));
    expect((await withRun(dollar, () => post(`${url}api/chat`))).spent.usd).toBe(0.1);
  });

  test("is all of a child run's own ceiling", async () => {
    const { url } = await serve((response) => response.end(String(currentRun().remaining.usd)));
    expect(
      (await withRun(dollar, () => withRun({ ceilings: { usd: 0.8 } }, () => post(url)))).value.value,
    ).toBe("0.8");
  });

  test("is new for each attempt, and one whose reply was lost counts as spent", async () => {
    const { url, seen } = await serve((response) =>
      spend(0.2).then(() => (seen.length === 1 ? response.destroy() : response.end())),
    );
    const result = await withRun(dollar, () => post(url).catch(() => post(url)));
    expect(new Set(seen).size).toBe(2);
    expect(result.trajectory).toMatchObject([
      { usd: 0.475, basis: "estimated" },
      { usd: 0.2, basis: "measured" },
    ]);
  });

  test("returns whole if the worker cannot be reached", async () => {
    const closed = createServer().listen(0, "127.0.0.1");
    await once(closed, "listening");
    const url = `http://127.0.0.1:${closed.address().port}/`;
    await once(closed.close(), "close");
    expect((await withRun(dollar, () => post(url).catch(() => {}))).spent.usd).toBe(0);
  });

  test("leaves other people's baggage as it is, and goes only to listed hosts", async () => {
    const [listed, other] = await Promise.all([1, 2].map(() => serve((response) => response.end())));
    register({ propagateTo: [`127.0.0.1:${listed.port}`], acceptBaggage: true });
    const baggage = "user=a%20b;prop, team=x";
    await withRun(dollar, () => Promise.all([listed, other].map(({ url }) => post(url, { baggage }))));
    expect(listed.seen[0]).toMatch(/^user=a%20b;prop, team=x,runledger\.lease=/);
    expect(other.seen).toEqual([baggage]);
  });
});

test("a request through a proxy has a lease if the host that it is for is listed", async () => {
  const proxy = await serve((response) => response.end());
  register({ propagateTo: ["workers.internal"], acceptBaggage: true });
  const through = (path) =>
    new Promise((resolve) => request(proxy.url, { path }, (response) => resolve(text(response))).end());
  await withRun(dollar, () =>
    through("http://workers.internal/").then(() => through("http://other.internal/")),
  );
  expect(proxy.seen).toEqual([expect.stringContaining("runledger.lease="), undefined]);
});

test("a redirect does not take the lease to a host that is not listed", async () => {
  const other = await serve(async (response, incoming) => response.end(await text(incoming)));
  const listed = await serve((response) => response.writeHead(307, { location: other.url }).end());
  register({ propagateTo: [`127.0.0.1:${listed.port}`], acceptBaggage: true });
  expect(await withRun(dollar, () => clients.fetch(listed.url))).toMatchObject({
    value: "task",
    spent: { usd: 0 },
  });
  expect(other.seen).toEqual([undefined]);
});

test("a response says that it was redirected", async () => {
  const worker = await serve((response) => response.write("do") && response.end("ne"));
  const moved = await serve((response) => response.writeHead(307, { location: worker.url }).end());
  const { value } = await withRun(dollar, async () => {
    const response = await fetch(moved.url);
    return [response.redirected, response.url, await response.text()];
  });
  expect(value).toEqual([true, worker.url, "done"]);
});

test("a worker ignores leases unless its policy accepts them", async () => {
  register({ propagateTo: ["127.0.0.1"] });
  const { url } = await serve((response) => response.end(String(currentRun().remaining.usd)));
  expect(await withRun(dollar, () => clients.fetch(url))).toMatchObject({
    value: "Infinity",
    spent: { usd: 0.475 },
  });
});

test.each([
  "runledger.lease=",
  "runledger.lease=%",
  `runledger.lease=${"9".repeat(9000)}`,
  "runledger.lease=v:2",
])("a worker that is sent %.30s spends nothing and answers", async (baggage) => {
  const { url } = await serve((response) => spend(0.1).then(() => response.end("spent")));
  expect(await clients.fetch(url, { baggage })).toBe("lease");
});

test("work that goes on after the receipt is refused", async () => {
  let late;
  const { url } = await serve((response) => {
    response.end();
    late = new Promise((resolve) => setTimeout(resolve, 50))
      .then(() => spend(0.1))
      .catch((error) => error.exceeded);
  });
  await withRun(dollar, () => clients.fetch(url));
  expect(await late).toBe("lease");
});
