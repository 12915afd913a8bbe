import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { createCohere } from "@ai-sdk/cohere";
import { createGateway, generateImage, rerank } from "ai";
import OpenAI, { toFile } from "openai";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { meteredTool, register, withRun } from "../packages/instrumentation/index.ts";
import { startExec } from "./exec/run-exec.ts";

const apiKey = "scripted";
const sound = randomBytes(60_000);
const drawn = {
  data: [{ b64_json: "AAAA" }],
  usage: { input_tokens: 100, output_tokens: 4160, input_tokens_details: { image_tokens: 0 } },
};

/** A provider that gives every request this reply, and keeps the bytes that it was sent. */
async function answering(reply, contentType = "application/json") {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(await buffer(request));
    response.setHeader("content-type", contentType).end(reply.length ? reply : JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, bodies, openai: new OpenAI({ apiKey, baseURL: `${url}/v1` }) };
}

const under = (usd, work) => withRun({ ceilings: { usd } }, work);

beforeEach(() => register({}));

test.each([
  ["gpt-image-1", 0.1669],
  ["gpt-image-1.5", 0.13362],
  ["gpt-image-2", 0.1253],
])("pictures from %s are priced, and stop at the ceiling", async (model, each) => {
  const { openai, bodies } = await answering(drawn);
  const { spent, status } = await under(1, async () => {
    for (;;) await openai.images.generate({ model, prompt: "A ledger", size: "1024x1024", quality: "high" });
  });
  expect([status, spent.usd]).toEqual(["exhausted", expect.closeTo(bodies.length * each, 9)]);
  expect(spent.usd).toBeGreaterThan(0.75);
  expect(spent.usd).toBeLessThanOrEqual(1);
});

test("an edit is priced with the picture that it was given, which arrives whole", async () => {
  const { openai, bodies } = await answering({
    ...drawn,
    usage: { input_tokens: 1100, output_tokens: 272, input_tokens_details: { image_tokens: 1000 } },
  });
  const edit = async () =>
    openai.images.edit({
      model: "gpt-image-1",
      prompt: "Bluer",
      quality: "low",
      image: await toFile(sound, "a.png"),
    });
  expect((await under(0.2, edit)).spent.usd).toBeCloseTo(0.0005 + 0.01 + 0.01088, 9);
  expect(bodies[0].includes(sound)).toBe(true);
});

test("a transcript is priced, and its sound arrives whole", async () => {
  const usage = {
    type: "tokens",
    input_tokens: 300,
    input_token_details: { audio_tokens: 300 },
    output_tokens: 80,
    total_tokens: 380,
  };
  const { openai, bodies } = await answering({ text: "Hello", usage });
  const ask = async () =>
    openai.audio.transcriptions.create({ model: "gpt-4o-transcribe", file: await toFile(sound, "a.mp3") });
  expect(await under(0.05, ask)).toMatchObject({ value: { text: "Hello" }, spent: { usd: 0.0026 } });
  expect(bodies[0].includes(sound)).toBe(true);
  expect(await under(0.002, ask)).toMatchObject({ status: "exhausted", spent: { usd: 0 } });
});

test("speech is estimated when it comes as sound, and exact when it comes as events", async () => {
  const asked = { model: "gpt-4o-mini-tts", voice: "alloy", input: "The tide is high at noon. ".repeat(40) };
  const plain = await answering(sound, "audio/mpeg");
  const speak = ({ openai }, more) =>
    under(1, async () =>
      Buffer.from(await (await openai.audio.speech.create({ ...asked, ...more })).arrayBuffer()),
    );
  const { value, trajectory } = await speak(plain, {});
  expect(value.equals(sound)).toBe(true);
  expect(trajectory).toMatchObject([
    { basis: "estimated", usd: expect.toSatisfy((usd) => usd > 0.01 && usd < 0.1) },
  ]);
  const done = { type: "speech.audio.done", usage: { input_tokens: 300, output_tokens: 1500 } };
  const events = await answering(`data: ${JSON.stringify(done)}\n\n`, "text/event-stream");
  expect((await speak(events, { stream_format: "sse" })).spent.usd).toBeCloseTo(0.01818, 9);
});

test("a ranking is priced where the policy has a price", async () => {
  register({ models: { "rerank-2.5": { input: 50, output: 0 } } });
  const { url } = await answering({ data: [], usage: { total_tokens: 200 } });
  const body = JSON.stringify({
    model: "rerank-2.5",
    query: "tides",
    documents: ["High at noon.", "Low at six."],
  });
  const { spent } = await under(1, async () =>
    (await fetch(`${url}/v1/rerank`, { method: "POST", body })).json(),
  );
  expect(spent.usd).toBe(0.01);
});

test.each([
  ["DALL-E", drawn, ({ openai }) => openai.images.generate({ model: "dall-e-3", prompt: "A ledger" })],
  [
    "Whisper",
    { text: "" },
    async ({ openai }) =>
      openai.audio.transcriptions.create({ model: "whisper-1", file: await toFile(sound, "a.mp3") }),
  ],
  ["a batch", {}, ({ openai }) => openai.batches.create({ input_file_id: "file-1" })],
  [
    "Cohere's rerank",
    { results: [], meta: {} },
    ({ url }) =>
      rerank({
        model: createCohere({ apiKey, baseURL: `${url}/v2` }).reranking("rerank-v3.5"),
        query: "tides",
        documents: ["High."],
      }),
  ],
  [
    "a picture from Vercel's gateway",
    { images: ["AAAA"] },
    ({ url }) =>
      generateImage({
        model: createGateway({ apiKey, baseURL: url }).imageModel("bfl/flux-2-pro"),
        prompt: "A ledger",
      }),
  ],
])("%s has no price, so it goes through and is reported", async (_name, reply, ask) => {
  const provider = await answering(reply);
  const { reasons, status } = await under(1, () => ask(provider));
  expect([provider.bodies.length, reasons]).toEqual([1, ["ungated"]]);
  expect(status).not.toBe("exhausted");
});

test("a picture that a tool draws costs the tool's price, once", async () => {
  const { openai } = await answering(drawn);
  const draw = meteredTool(
    "draw",
    () => openai.images.generate({ model: "gpt-image-1", prompt: "A ledger" }),
    { usd: 0.2 },
  );
  expect(await under(1, () => draw())).toMatchObject({ spent: { usd: 0.2 }, reasons: [] });
});

test("through exec's gate, sound arrives whole and is priced, or is refused if it has no price", async () => {
  const { url, bodies } = await answering({ text: "", usage: { input_tokens: 400, output_tokens: 100 } });
  const exec = startExec(["--usd", "1"], ["sh", "-c", 'echo "$OPENAI_BASE_URL"; exec sleep 100'], {
    env: { OPENAI_BASE_URL: `${url}/v1` },
  });
  onTestFinished(() => exec.stop());
  const [, baseURL] = await exec.waitFor(/^(http\S+)\n/);
  const ask = async (model) =>
    new OpenAI({ apiKey, baseURL }).audio.transcriptions.create({
      model,
      file: await toFile(sound, "a.mp3"),
    });
  await ask("gpt-4o-transcribe");
  await expect(ask("whisper-1")).rejects.toMatchObject({ status: 402 });
  expect(bodies.map((body) => body.includes(sound))).toEqual([true]);
  await exec.stop();
  expect((await exec.done).summary.usd).toBe(0.002);
});
