import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test, vi } from "vitest";
import { ownRuntime } from "./own-runtime.ts";
import { answerPlainly, chat, completion, delta, rawProvider, streamEnd, write } from "./raw-provider.ts";

const STREAM = { "content-type": "text/event-stream" };
const JSON_TYPE = { "content-type": "application/json" };
const search = { type: "function", function: { name: "search", arguments: "{}" } };

test("a reply is a real Response, which native methods and a BYOB reader can read", async () => {
  const { url } = await rawProvider(answerPlainly);
  const { post } = ownRuntime();
  const plain = await post(url, chat());
  expect(Object.getPrototypeOf(plain)).toBe(Response.prototype);
  expect([plain.url, plain.clone().url]).toEqual([url, url]);
  expect(await Response.prototype.text.call(plain)).toBe(completion({ content: "Hi" }));

  const { body } = await post(url, chat({ stream: true }));
  const { value } = await body.getReader({ mode: "byob" }).read(new Uint8Array(5));
  expect(Buffer.from(value).toString()).toBe("data:");
});

test("fetch resolves at the headers, and the call is settled before its last bytes are read", async () => {
  let finish;
  const { url } = await rawProvider((_body, response) => {
    response.writeHead(200, JSON_TYPE).flushHeaders();
    finish = async () => {
      await write(response, completion({ content: "Hi" }));
      await sleep(30);
      response.end();
    };
  });
  const { post, withRun } = ownRuntime();
  await withRun({ ceilings: { usd: 1 } }, async (run) => {
    const reader = (await post(url, chat())).body.getReader();
    expect(run.spent.tokens).toBe(0);
    void finish();
    await reader.read();
    expect(run.spent.tokens).toBe(30);
  });
});

test("each chunk of a stream reaches the caller before the next is sent", async () => {
  let provider;
  const { url } = await rawProvider((_body, response) => {
    provider = response.writeHead(200, STREAM);
    provider.flushHeaders();
  });
  const { post, withRun } = ownRuntime();
  const { spent } = await withRun({ ceilings: { usd: 1 } }, async () => {
    const reader = (await post(url, chat({ stream: true }))).body.getReader();
    for (let word = 0; word < 20; word++) {
      provider.write(delta(`word ${word}`));
      expect(Buffer.from((await reader.read()).value).toString()).toBe(delta(`word ${word}`));
    }
    provider.end(streamEnd({ stream_options: { include_usage: true } }));
    await reader.read();
  });
  expect(spent.tokens).toBe(30);
});

test("a stream that is cut while its reader is slow gives all its chunks, and then the error", async () => {
  const words = Array.from({ length: 20 }, (_, index) => delta(`word ${index}`));
  const { url } = await rawProvider(async (_body, response) => {
    response.writeHead(200, STREAM);
    for (const word of words) await write(response, word).then(() => sleep(2));
    response.socket.end();
  });
  const { post, withRun } = ownRuntime();
  await withRun({}, async (run) => {
    const { body } = await post(url, chat({ stream: true }));
    await vi.waitFor(() => expect(run.trajectory).toHaveLength(1), 20_000);
    let text = "";
    const read = async () => {
      for await (const chunk of body) text += Buffer.from(chunk);
    };
    await expect(read()).rejects.toThrow("terminated");
    expect(text).toBe(words.join(""));
  });
});

test("a stream with a stated length does not claim the usage event that was taken out of it", async () => {
  const { url } = await rawProvider((body, response) =>
    response.setHeader("content-type", "text/event-stream").end(streamEnd(body)),
  );
  const { post } = ownRuntime();
  const unasked = await post(url, chat({ stream: true }));
  expect([unasked.headers.get("content-length"), await unasked.text()]).toEqual([null, streamEnd({})]);
  const asked = await post(url, chat({ stream: true, stream_options: { include_usage: true } }));
  expect(Number(asked.headers.get("content-length"))).toBe((await asked.text()).length);
});

test.each([
  [3, "toolCalls", false],
  [2, undefined, true],
])(
  "under a ceiling of 2 tool calls, a plain reply with %i is withheld until it is checked",
  async (count, exceeded, shown) => {
    const tool_calls = Array.from({ length: count }, (_, index) => ({ ...search, id: `call_${index}` }));
    const { url } = await rawProvider(async (_body, response) => {
      const text = completion({ tool_calls });
      await write(response.writeHead(200, JSON_TYPE), text.slice(0, 100));
      await sleep(10);
      response.end(text.slice(100));
    });
    const { post, withRun } = ownRuntime();
    let bytes = 0;
    const result = await withRun({ ceilings: { toolCalls: 2 } }, async () => {
      for await (const chunk of (await post(url, chat({ tools: [search] }))).body) bytes += chunk.length;
    });
    expect([result.exceeded, bytes > 0]).toEqual([exceeded, shown]);
  },
);

/** Writes a stream for as long as it is taken, up to 64 MB, and counts what it wrote. */
async function endlessProvider() {
  const words = delta("x".repeat(1000)).repeat(64);
  const streams = [];
  const provider = await rawProvider(async (body, response) => {
    if (!body.stream) return answerPlainly(body, response);
    const stream = { written: 0, closed: false };
    streams.push(stream);
    response.writeHead(200, STREAM).on("close", () => {
      stream.closed = true;
    });
    for (; stream.written < 2 ** 26 && !stream.closed; stream.written += words.length)
      await write(response, words);
    response.end(streamEnd(body));
  });
  return { ...provider, streams };
}

test("a short stream that nobody reads settles by itself", async () => {
  const { url } = await rawProvider(answerPlainly);
  const { post, withRun } = ownRuntime();
  await withRun({}, async (run) => {
    await post(url, chat({ stream: true }));
    await vi.waitFor(() => expect(run.trajectory).toMatchObject([{ basis: "measured" }]), 20_000);
  });
});

test("a long stream that nobody reads is read ahead by 1 MB, and no step waits for it", async () => {
  let taken = 0;
  const words = Buffer.from(delta("x".repeat(10_000)));
  const endless = new ReadableStream({
    pull(controller) {
      taken += words.length;
      controller.enqueue(words);
    },
  });
  const { post, withRun } = ownRuntime(
    { defaults: { maxWait: "1h" } },
    async () => new Response(endless, { headers: STREAM }),
  );
  const url = "http://127.0.0.1:1/v1/chat/completions";
  // Each holds about $0.13, so the second fits only if the first has settled, or with a lower cap.
  const { value } = await withRun({ ceilings: { usd: 0.15 } }, async (run) => {
    const unread = await post(url, chat({ stream: true, max_tokens: 16_000 }));
    await post(url, chat({ max_tokens: 16_000 })).catch(() => {});
    const whileUnread = { taken, left: run.remaining.usd };
    await unread.body.cancel();
    return whileUnread;
  });
  expect(value.taken).toBeGreaterThanOrEqual(2 ** 20);
  expect(value.taken).toBeLessThan(1.1 * 2 ** 20);
  expect(value.left).toBeLessThan(0.03);
});

test("a long stream is whole for a caller that reads it late", async () => {
  const words = delta("x".repeat(1000)).repeat(3000);
  const { url } = await rawProvider((body, response) =>
    response.writeHead(200, STREAM).end(words + streamEnd(body)),
  );
  const { post, withRun } = ownRuntime();
  const { value, spent } = await withRun({ ceilings: { usd: 1 } }, async () => {
    const reply = await post(url, chat({ stream: true }));
    await sleep(100);
    return (await reply.text()).length;
  });
  expect([value, spent.tokens]).toEqual([(words + streamEnd({})).length, 30]);
});

test("ten long streams that nobody reads take little memory, and are closed once they are dropped", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const { url, streams } = await endlessProvider();
  const { post } = ownRuntime();
  const used = () => {
    collect();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return heapUsed + arrayBuffers;
  };
  await (await post(url, chat())).text();
  const before = used();
  const replies = await Promise.all(Array.from({ length: 10 }, () => post(url, chat({ stream: true }))));
  const written = () => streams.reduce((sum, each) => sum + each.written, 0);
  for (let last = 0; written() > last || last === 0; await sleep(200)) last = written();
  expect(used() - before).toBeLessThan(35 * 2 ** 20);
  expect(streams.filter(({ closed }) => closed)).toEqual([]);

  replies.length = 0;
  await vi.waitFor(() => expect(used() && streams.filter(({ closed }) => !closed)).toEqual([]), {
    timeout: 20_000,
    interval: 200,
  });
});

test.each([
  [200, { basis: "estimated", usd: expect.toSatisfy((usd) => usd > 0) }],
  [500, { basis: "measured", usd: 0 }],
])("a %i from a `fetch` that gives no stream is passed on, and charged as %j", async (status, charged) => {
  const response = {
    status,
    headers: new Headers(JSON_TYPE),
    text: async () => completion({ content: "Hi" }),
  };
  const { post, withRun } = ownRuntime({}, async () => response);
  const { value, trajectory } = await withRun({}, async () => [
    await post("http://127.0.0.1:9/v1/chat/completions", chat()),
  ]);
  expect(value[0]).toBe(response);
  expect(trajectory).toMatchObject([charged]);
});
