import { beforeAll, expect, test } from "vitest";
import { median, seededRandom } from "../bench/measure.mjs";
import { register, withRun } from "../packages/instrumentation/index.ts";
import { processRunledger } from "../packages/instrumentation/register.ts";
import { corpusRows } from "./support/corpus.ts";
import { recordedTokens } from "./support/recorded-usage.ts";
import { cutAt, readRequest } from "./support/wire.ts";

const exchanges = corpusRows("exchanges.jsonl.gz").map((row) => ({ ...row, url: row.url.split("#")[0] }));

const FILE =
  /"(image_url|input_audio|video_url|document_url|file_(id|url|data)|inline_?[dD]ata|fileData|image|document|video)":|"type":"(image|document)"/;
const UNSEEN =
  /"(previous_response_id|conversation|cachedContent|mcp_servers|web_search_options|systemTool|googleSearch|urlContext|fileSearch|codeExecution)":|"type":"(openrouter:|web_|code_|file_search|mcp|advisor|image_generation)|"model":"compound/;

/** The model reads nothing but the request's own text. */
const isTextOnly = ({ body }) => !FILE.test(body) && !UNSEEN.test(body);

const random = seededRandom(1);

/** Nothing is sent: the `fetch` behind the gate answers with the recording, in chunks cut at random. */
async function replay(exchange) {
  const { api, url, status, contentType } = exchange;
  const body = JSON.stringify(exchange.request);
  const bytes = Buffer.from(exchange.response, exchange.base64 ? "base64" : "utf8");
  const cuts = Array.from({ length: Math.min(400, bytes.length / 20) }, () =>
    Math.floor(random() * bytes.length),
  );
  let sent: string | undefined;
  const send = async (_url, init) => {
    sent = init.body === body ? undefined : init.body;
    return new Response(ReadableStream.from(cutAt(bytes, cuts)), {
      status,
      headers: { "content-type": contentType },
    });
  };
  const { value, trajectory } = await withRun({ ceilings: { usd: 1000 } }, async () => {
    const response = await processRunledger().wrapFetch(send)(url, { method: "POST", body });
    return Buffer.from(await response.arrayBuffer());
  });
  const steps = trajectory.filter(({ type }) => type === "model");
  const tokens = status === 200 ? recordedTokens(api, bytes, contentType) : undefined;
  return { ...exchange, body, bytes, sent, shown: value, steps, tokens };
}

let replays;

beforeAll(async () => {
  // Some recorded models are in no catalogue, and would be refused.
  const models = exchanges.map(({ url, request }) => [
    readRequest(url, request).model.toLowerCase(),
    { input: 1, output: 1 },
  ]);
  register({ models: Object.fromEntries(models) });
  replays = [];
  for (const exchange of exchanges) replays.push(await replay(exchange));
});

test("each exchange is one step, and a rejected one costs nothing", () => {
  for (const { steps, status, source } of replays) {
    expect(steps, source).toHaveLength(1);
    if (status !== 200) expect(steps[0], source).toMatchObject({ outcome: "error", usd: 0 });
  }
});

test("usage is read exactly, and a reply without any is booked as an estimate", () => {
  const answered = replays.filter(({ status }) => status === 200);
  for (const { steps, tokens, source } of answered) {
    expect(steps[0], source).toMatchObject(tokens ? { tokens, basis: "measured" } : { basis: "estimated" });
  }
  console.log(
    `${answered.filter(({ tokens }) => tokens).length} of ${replays.length} replies have usage, all read exactly`,
  );
});

test("requests go out as written and replies come back as sent, but for the usage that we ask for", () => {
  for (const { request, sent, bytes, shown, source } of replays) {
    let expected = bytes.toString("latin1");
    if (sent) {
      const stream_options = { ...request.stream_options, include_usage: true };
      expect(JSON.parse(sent), source).toEqual({ ...request, stream: true, stream_options });
      expected = expected.replace(/^data: (?=.*"choices":\[\])(?=.*"usage":\{).*\n\n/m, "");
    }
    expect(shown.toString("latin1") === expected, source).toBe(true);
  }
});

test("the input hold covers the real input, and not by too much", () => {
  const all = replays
    .filter(({ tokens }) => tokens)
    .map(({ tokens, url, body }) => {
      const real = tokens.input + tokens.cacheRead + tokens.cacheWrite;
      return { body, real, ratio: readRequest(url, body).estimateInput() / real };
    });
  const text = all.filter(isTextOnly);
  const long = text.filter(({ real }) => real > 1000);
  const covered = (rows) => rows.filter(({ ratio }) => ratio >= 1).length;
  const medianRatio = median(long.map(({ ratio }) => ratio));
  console.log(
    `The hold covers ${covered(text)} of ${text.length} text-only exchanges and ${covered(all)} of ${all.length} in all. ` +
      `For the ${long.length} text-only ones over 1,000 tokens its median is ${medianRatio.toFixed(2)} times the real input.`,
  );
  expect(covered(text) / text.length).toBeGreaterThanOrEqual(0.995);
  expect(covered(all) / all.length).toBeGreaterThanOrEqual(0.97);
  expect(medianRatio).toBeLessThanOrEqual(1.6);
});

test("every recorded request can be capped and have its tools switched off", () => {
  for (const { url, request, source } of exchanges) {
    const written = readRequest(url, request);
    const cap = Math.min(2000, written.maxOutputTokens ?? Infinity);
    const { body } = written.rewrite({ maxOutputTokens: cap, toolsOff: true });
    const edited = readRequest(url, JSON.parse(body));
    expect(edited.maxOutputTokens, source).toBe(cap);
    if (edited.tools.length > 0 && !edited.forcesTool) expect(body, source).toMatch(/"none"/i);
  }
});
