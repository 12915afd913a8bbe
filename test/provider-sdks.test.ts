import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { BedrockRuntime, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { embed, generateText, streamText } from "ai";
import OpenAI, { AzureOpenAI } from "openai";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { isBudgetError, register, withRun } from "../packages/instrumentation/index.ts";
import { testProvider } from "./support/provider.ts";

const apiKey = "scripted";
const input = "Why? ".repeat(200);
const messages = [{ role: "user", content: input }];
const converse = {
  modelId: "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
  messages: [{ role: "user", content: [{ text: input }] }],
};
const gemini = { model: "gemini-2.5-pro", contents: input };

const v1 = ({ url }) => ({ baseURL: `${url}/v1`, apiKey });
const google = ({ url }) => new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url } });
const azure = ({ url }) => new AzureOpenAI({ baseURL: `${url}/openai`, apiKey, apiVersion: "2024-10-21" });
function bedrock({ bedrockUrl }, more?) {
  const credentials = { accessKeyId: apiKey, secretAccessKey: apiKey };
  const client = new BedrockRuntime({
    endpoint: bedrockUrl,
    region: "us-east-1",
    defaultsMode: "standard",
    credentials,
    ...more,
  });
  onTestFinished(() => client.destroy());
  return client;
}

async function textOf(stream, piece) {
  let text = "";
  for await (const event of await stream) text += piece(event) ?? "";
  return text;
}
const bedrockStream = async (provider) =>
  textOf(
    (await bedrock(provider).converseStream(converse)).stream,
    (event) => event.contentBlockDelta?.delta.text,
  );
const throwErrors = (part) => (part.type === "error" ? Promise.reject(part.error) : undefined);

const calls = {
  "OpenAI Responses": (p) => new OpenAI(v1(p)).responses.create({ model: "gpt-5", input }),
  "OpenAI Responses, streamed": (p) =>
    new OpenAI(v1(p)).responses.stream({ model: "gpt-5", input }).finalResponse(),
  "OpenAI Embeddings": (p) => new OpenAI(v1(p)).embeddings.create({ model: "text-embedding-3-large", input }),
  Azure: (p) => azure(p).chat.completions.create({ model: "gpt-4.1", messages }),
  "Azure, streamed": (p) => azure(p).chat.completions.stream({ model: "gpt-4.1", messages }).finalContent(),
  Gemini: (p) => google(p).models.generateContent(gemini),
  "Gemini, streamed": (p) => textOf(google(p).models.generateContentStream(gemini), (chunk) => chunk.text),
  "Gemini Interactions": (p) => google(p).interactions.create({ model: gemini.model, input }),
  "Gemini Interactions, streamed": (p) =>
    textOf(
      google(p).interactions.create({ model: gemini.model, input, stream: true }),
      (event) => event.delta?.text,
    ),
  Bedrock: (p) => bedrock(p).send(new ConverseCommand(converse)),
  "Bedrock, streamed": bedrockStream,
  "Bedrock over HTTP/1.1": (p) =>
    bedrock(p, { endpoint: p.url, requestHandler: new NodeHttpHandler() }).converse(converse),
  "Bedrock, with a callback": (p) =>
    new Promise((resolve, reject) =>
      bedrock(p).converse(converse, (error, output) => (error ? reject(error) : resolve(output))),
    ),
  "AI SDK, OpenAI Chat": (p) => generateText({ model: createOpenAI(v1(p)).chat("gpt-4o"), prompt: input }),
  "AI SDK, embeddings": (p) =>
    embed({ model: createOpenAI(v1(p)).embedding("text-embedding-3-large"), value: input }),
  async "AI SDK, Anthropic, streamed"(p) {
    const model = createAnthropic(v1(p))("claude-sonnet-4-5");
    for await (const part of streamText({ model, prompt: input, onError() {} }).fullStream)
      await throwErrors(part);
  },
};

beforeEach(() => {
  vi.stubEnv("AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED", "true");
  register({});
});

describe.each(Object.entries(calls))("%s", (name, call) => {
  test("is priced to the provider's bill", async () => {
    const provider = await testProvider(() => ({ outputTokens: 700 }));
    const { status, trajectory } = await withRun({ ceilings: { usd: 5 } }, () => call(provider));
    expect(provider.bill().usd).toBeGreaterThan(0);
    expect([status, trajectory]).toMatchObject([
      "ok",
      [{ basis: "measured", usd: expect.closeTo(provider.bill().usd, 9) }],
    ]);
  });

  test("is stopped inside its ceiling by one typed error, which is not retried", async () => {
    const usd = /embeddings/i.test(name) ? 0.0002 : 0.06;
    const provider = await testProvider(() => ({ outputTokens: 1500 }));
    const { value: error, trajectory } = await withRun({ ceilings: { usd } }, async () => {
      try {
        for (;;) await call(provider);
      } catch (error) {
        return error;
      }
    });
    expect(isBudgetError(error) && error.exceeded).toBe("usd");
    expect(trajectory.filter((step) => step.outcome !== "ok")).toMatchObject([{ outcome: "refused" }]);
    expect(provider.bill()).toMatchObject({ rejected: 0, requests: trajectory.length - 1 });
    expect(provider.bill().usd).toBeGreaterThan(usd / 3);
    expect(provider.bill().usd).toBeLessThanOrEqual(usd);
  });
});

test.each([false, true])("a tool loop on Gemini's Interactions is one run (streamed: %s)", async (stream) => {
  register({ defaults: { ceilings: { toolCalls: 3 } } });
  const provider = await testProvider(() => ({ toolCalls: [{ name: "search", arguments: { for: "it" } }] }));
  const { interactions } = google(provider);
  const request = { model: gemini.model, tools: [{ type: "function", name: "search" }], stream };
  for (let next = { input }; next && provider.requests.length < 9; ) {
    const reply = await interactions.create({ ...request, ...next });
    let { id, steps = [] } = stream ? {} : reply;
    for await (const event of stream ? reply : [])
      [id, steps] = [event.interaction?.id, steps.concat(event.step ?? [])];
    const call = steps.find((step) => step.type === "function_call");
    next = call && {
      previous_interaction_id: id,
      input: [{ type: "function_result", call_id: call.id, result: "No" }],
    };
  }
  expect(provider.requests.map((sent) => sent.toolsOff)).toEqual([false, false, false, true]);
});

describe("Bedrock", () => {
  test("signs the request as it was rewritten", async () => {
    const provider = await testProvider();
    await withRun({ ceilings: { usd: 0.05 } }, () => bedrock(provider).converse(converse));
    const [{ cap, headers, rawBody }] = provider.requests;
    expect(cap).toBeLessThan(4000);
    expect(headers["x-amz-content-sha256"]).toBe(createHash("sha256").update(rawBody).digest("hex"));
    expect(headers.authorization).toContain("x-amz-content-sha256");
  });

  test("has a step for each attempt, and keeps the SDK's own errors", async () => {
    const provider = await testProvider(({ index }) => ({ status: [500, 429, undefined, 400][index] }));
    const client = bedrock(provider);
    const { value, trajectory } = await withRun({}, async () => [
      await client.converse(converse),
      await client.converse(converse).catch((error) => error),
    ]);
    expect(trajectory.map((step) => `${step.outcome} ${step.attempt}`)).toEqual([
      "error 1",
      "error 2",
      "ok 3",
      "error 1",
    ]);
    expect(value).toMatchObject([{ $metadata: { attempts: 3 } }, { $metadata: { httpStatusCode: 400 } }]);
  });

  test("reports another maker's InvokeModel, which it cannot read", async () => {
    const client = bedrock(await testProvider());
    const invoke = () =>
      client.invokeModel({ modelId: "meta.llama3-8b-instruct-v1:0", body: '{"prompt":"Hi"}' });
    expect((await withRun({}, () => invoke().catch(() => {}))).reasons).toEqual(["ungated"]);
  });

  test("asks a model whose limit is unknown for no more than any of its models takes", async () => {
    const modelId = "meta.llama3-3-70b-instruct-v1:0";
    const provider = await testProvider(undefined, {
      models: { [modelId]: { input: 1, output: 1, maxOutputTokens: 4096 } },
    });
    await withRun({ ceilings: { usd: 0.03 } }, () => bedrock(provider).converse({ ...converse, modelId }));
    expect(provider.requests).toMatchObject([{ cap: 4096, status: 200 }]);
  });

  test("prices Claude through InvokeModel", async () => {
    const reply = {
      type: "message",
      content: [],
      stop_reason: "end_turn",
      usage: { input_tokens: 1000, output_tokens: 100 },
    };
    const server = createServer((_, response) =>
      response.setHeader("content-type", "application/json").end(JSON.stringify(reply)),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const client = bedrock(
      { bedrockUrl: `http://127.0.0.1:${server.address().port}` },
      { requestHandler: new NodeHttpHandler() },
    );
    const body = JSON.stringify({ anthropic_version: "bedrock-2023-05-31", max_tokens: 500, messages });
    const { value, spent } = await withRun({}, () => client.invokeModel({ modelId: converse.modelId, body }));
    expect([JSON.parse(value.body.transformToString()), spent.usd]).toEqual([reply, 0.0045]);
  });

  test("costs nothing when it cannot connect", async () => {
    const client = bedrock({ bedrockUrl: "http://127.0.0.1:1" }, { maxAttempts: 1 });
    const { trajectory } = await withRun({}, () => client.converse(converse).catch(() => {}));
    expect(trajectory).toMatchObject([{ outcome: "error", usd: 0 }]);
  });

  test.each([true, "midway"])("is cut off at the deadline (hang: %s)", async (hang) => {
    const provider = await testProvider(() => ({ hang }));
    let call;
    await withRun({ ceilings: { wallClock: "1s" } }, () => {
      call = bedrockStream(provider).catch((error) => error);
      return call;
    });
    const error = await call;
    expect(isBudgetError(error) && error.exceeded).toBe("wallClock");
    expect(provider.requests).toHaveLength(1);
  });

  test("obeys the caller's signal", async () => {
    const caller = new AbortController();
    const provider = await testProvider(() => {
      caller.abort();
      return { hang: true };
    });
    await expect(bedrock(provider).converse(converse, { abortSignal: caller.signal })).rejects.toMatchObject({
      name: "AbortError",
    });
  });

  test("ends a stream with the policy's message when the run is exhausted", async () => {
    register({ defaults: { ceilings: { usd: 0.0001 }, exhaustedMessage: "Out of budget." } });
    const provider = await testProvider();
    expect((await withRun({}, () => bedrockStream(provider))).value).toBe("Out of budget.");
  });
});
