import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { chat, startGate } from "./start-gate.ts";

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

const gateFor = async (handler) => startGate({ url: `http://${await listening(createServer(handler))}` });
const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");

test("an upload of unknown length arrives whole, and so do repeated headers after an interim response", async () => {
  const { url } = await gateFor(async (incoming, response) => {
    response.writeEarlyHints({ link: "</a>; rel=preload" });
    response.setHeader("set-cookie", ["a=1", "b=2"]).end(digest(await buffer(incoming)));
  });
  const parts = [randomBytes(3e6), randomBytes(3e6)];
  const body = Readable.from(parts);
  const reply = await fetch(`${url}/openai/v1/files`, { method: "POST", body, duplex: "half" });
  expect(reply.headers.getSetCookie()).toEqual(["a=1", "b=2"]);
  expect(await reply.text()).toBe(digest(Buffer.concat(parts)));
});

test("a request with no body is sent with none, and an answer with none ends", async () => {
  const seen = [];
  const { url } = await gateFor(({ method, headers }, response) => {
    seen.push([method, headers["transfer-encoding"]]);
    response.writeHead(method === "HEAD" ? 200 : 204, method === "HEAD" ? { "content-length": 9 } : {}).end();
  });
  const answers = [];
  for (const method of ["GET", "HEAD", "DELETE"]) {
    const reply = await fetch(`${url}/openai/v1/files/1`, { method });
    answers.push([reply.status, await reply.text()]);
  }
  expect(answers).toEqual([204, 200, 204].map((status) => [status, ""]));
  expect(seen).toEqual(["GET", "HEAD", "DELETE"].map((method) => [method, undefined]));
});

test("a download waits for a slow client and then arrives whole, and ends when its client leaves", async () => {
  const [chunk, chunks] = [randomBytes(2 ** 20), 100];
  const downloads = [];
  const { url } = await gateFor((_, response) => {
    const download = { sent: 0, closed: false };
    downloads.push(download);
    const source = Readable.from(Array(chunks).fill(chunk), { highWaterMark: 1 });
    source.on("data", () => download.sent++).pipe(response.on("close", () => (download.closed = true)));
  });
  const open = async () => (await once(request(`${url}/openai/v1/files/1/content`).end(), "response"))[0];
  const [slow, leaving] = [await open(), await open()];
  await sleep(500);
  expect(downloads[0].sent).toBeLessThan(chunks / 2);
  leaving.destroy();
  await vi.waitUntil(() => downloads[1].closed, 20_000);
  expect(digest(await buffer(slow))).toBe(digest(Buffer.concat(Array(chunks).fill(chunk))));
});

test.each([
  ["goes through HTTPS_PROXY", "", ["proxy"]],
  ["goes straight to a host in NO_PROXY", "127.0.0.1", ["provider"]],
])("a call over HTTPS %s", async (_, noProxy, expected) => {
  const reached = [];
  const provider = createServer().on("connection", (socket) => {
    reached.push("provider");
    socket.destroy();
  });
  const proxy = createServer().on("connect", (_, socket) => {
    reached.push("proxy");
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  const env = { https_proxy: `http://${await listening(proxy)}`, no_proxy: noProxy };
  const { post } = await startGate({ url: `https://${await listening(provider)}` }, {}, { env });
  expect((await post({}, chat())).status).toBe(502);
  expect(reached).toEqual(expected);
});

test("a reply that ends with its connection arrives whole, however much of it the gate has had to hold", async () => {
  const { url } = await gateFor(({ url, socket }) => {
    const size = Number(url.split("/").at(-1));
    socket.write("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n");
    socket.end(Buffer.alloc(size));
  });
  const sizes = [1, 2, 3, 4, 5, 6, 7, 8].map((megabytes) => megabytes * 2 ** 20);
  const replies = await Promise.all(
    sizes.map(async (size) => (await once(request(`${url}/openai/v1/files/${size}`).end(), "response"))[0]),
  );
  await sleep(300);
  expect(await Promise.all(replies.map(async (reply) => (await buffer(reply)).length))).toEqual(sizes);
});
