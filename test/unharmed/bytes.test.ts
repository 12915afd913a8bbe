import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { HARMLESS, ownRuntime } from "./own-runtime.ts";
import { chat, completion, delta, rawProvider, streamEnd, write } from "./raw-provider.ts";

const exchanges = fc.record({
  stream: fc.boolean(),
  asksForUsage: fc.boolean(),
  offersTools: fc.boolean(),
  status: fc.constantFrom(200, 200, 200, 200, 429, 500),
  words: fc.array(fc.string({ unit: "grapheme", maxLength: 12 }), { minLength: 1, maxLength: 12 }),
  /** Where the reply is split, as shares of its length, and whether the provider pauses there. */
  splits: fc.array(fc.tuple(fc.nat(100), fc.boolean()), { maxLength: 6 }),
  /** After half of the words the provider cuts the connection, or goes silent until the caller leaves. */
  ending: fc.constantFrom("whole", "whole", "cut", "abort", "cancel"),
  reader: fc.constantFrom("reader", "byob", "iterator", "clone"),
  sentAs: fc.constantFrom("text", "bytes", "request", "stream"),
});

function bytesFor({ stream, status, words, ending }, body) {
  if (status !== 200) return Buffer.from(JSON.stringify({ error: { message: words.join("") } }));
  const half = words.slice(0, Math.ceil(words.length / 2));
  if (stream)
    return Buffer.from(
      ending === "whole" ? words.map(delta).join("") + streamEnd(body) : half.map(delta).join(""),
    );
  const whole = completion({ content: words.join("") });
  return Buffer.from(ending === "whole" ? whole : whole.slice(0, whole.indexOf("content")));
}

async function answer(exchange, body, response) {
  const bytes = bytesFor(exchange, body);
  const type = exchange.stream ? "text/event-stream" : "application/json";
  response.writeHead(exchange.status, "Fine", {
    "content-type": type,
    "set-cookie": ["a=1", "b=2"],
    date: "now",
  });
  let from = 0;
  for (const [share, pauses] of exchange.splits.toSorted(([a], [b]) => a - b)) {
    const to = Math.floor((bytes.length * share) / 100);
    if (to > from) await write(response, bytes.subarray(from, to));
    if (pauses) await sleep(1);
    from = to;
  }
  await write(response, bytes.subarray(from));
  if (exchange.ending === "whole") response.end();
  else if (exchange.ending === "cut") response.socket.end();
}

function requestOf({ sentAs }, url, body, signal) {
  const init = { method: "POST", headers: { authorization: "Bearer key", "x-app": "1" }, signal };
  if (sentAs === "request") return [new Request(url, { ...init, body })];
  if (sentAs === "stream") return [url, { ...init, body: new Response(body).body, duplex: "half" }];
  return [new URL(url), { ...init, body: sentAs === "bytes" ? Buffer.from(body) : body }];
}

function readerOf({ reader }, response) {
  if (reader === "iterator") {
    const chunks = response.body[Symbol.asyncIterator]();
    return { read: () => chunks.next(), cancel: () => chunks.return() };
  }
  if (reader === "byob") {
    const own = response.body.getReader({ mode: "byob" });
    return { read: () => own.read(new Uint8Array(50)), cancel: () => own.cancel() };
  }
  if (reader === "reader") return response.body.getReader();
  const copy = response.clone();
  response.body.cancel().catch(() => {});
  return copy.body.getReader();
}

/** All that a caller can tell of one exchange. */
async function observe(fetch, exchange, url) {
  const { stream, asksForUsage, offersTools, ending } = exchange;
  const body = chat({
    stream,
    ...(stream && asksForUsage && { stream_options: { include_usage: true } }),
    ...(offersTools && { tools: [{ type: "function", function: { name: "search" } }] }),
  });
  const leave = new AbortController();
  const response = await fetch(...requestOf(exchange, url, JSON.stringify(body), leave.signal));
  const { status, statusText, ok, type, redirected } = response;
  const head = {
    status,
    statusText,
    ok,
    type,
    redirected,
    url: response.url,
    headers: [...response.headers],
  };
  const reader = readerOf(exchange, response);
  const leaves = ending === "abort" || ending === "cancel";
  // Under a ceiling, a plain reply that may call tools shows none of itself before it is whole.
  const awaited = !stream && offersTools ? 0 : bytesFor(exchange, body).length;
  let bytes = Buffer.alloc(0);
  try {
    while (!leaves || bytes.length < awaited) {
      const { done, value } = await reader.read();
      if (done) return { head, text: bytes.toString() };
      bytes = Buffer.concat([bytes, value]);
    }
    if (ending === "cancel") await reader.cancel();
    else leave.abort();
    return { head, text: bytes.toString(), after: (await reader.read()).done };
  } catch (error) {
    return { head, text: bytes.toString(), error: [error.name, error.message] };
  }
}

/** The one change that needs no ceiling: a chat stream is asked for its usage. */
function asWritten(
  { body, headers: { "content-length": _, "transfer-encoding": __, ...headers } },
  exchange,
) {
  return { headers, body: exchange.asksForUsage ? body : { ...body, stream_options: undefined } };
}

test.each(Object.entries(HARMLESS))(
  "with %s, caller and provider see what they do without Runledger, however a reply is chunked, delayed, cut or left",
  async (_name, policy) => {
    let current;
    const provider = await rawProvider((body, response) => answer(current, body, response));
    const ours = ownRuntime(policy);
    await fc.assert(
      fc.asyncProperty(exchanges, async (exchange) => {
        // `fetch` itself does not pass an abort on to a clone.
        fc.pre(exchange.reader !== "clone" || exchange.ending !== "abort");
        current = exchange;
        provider.requests.length = 0;
        const without = await observe(fetch, exchange, provider.url);
        const gated = await observe(ours.fetch, exchange, provider.url);
        if (exchange.ending === "cut") {
          // `fetch` drops what it has buffered when a connection breaks, so it may have shown less.
          expect(gated.text.startsWith(without.text.replace(/\ufffd$/, ""))).toBe(true);
          gated.text = without.text;
        }
        expect(gated).toEqual(without);
        const [first, ...others] = provider.requests.map((each) => asWritten(each, exchange));
        expect(others).toEqual([first]);
      }),
      { seed: 12, numRuns: 100, endOnFailure: true },
    );
    expect(ours.said).toEqual([]);
  },
);
