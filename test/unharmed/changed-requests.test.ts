import { MockAgent } from "undici";
import { describe, expect, onTestFinished, test } from "vitest";
import { ownRuntime } from "./own-runtime.ts";
import { answerPlainly, chat, delta, rawProvider, streamEnd } from "./raw-provider.ts";

/** A host that answers with this status to a request for which `fault` gives a message. */
const pickyHost = (status, fault) =>
  rawProvider((body, response) => {
    const message = fault(body);
    if (!message) return answerPlainly(body, response);
    response
      .writeHead(status, { "content-type": "application/json" })
      .end(JSON.stringify({ error: { message } }));
  });

const membersOf = ({ requests }, ...names) =>
  requests.map(({ body }) => names.filter((name) => name in body).join());
const CAPS = ["max_tokens", "max_completion_tokens"];
const tight = { ceilings: { usd: 0.02 } };

describe("a host that rejects stream_options", () => {
  test.each([
    [400, 'Bad request: json: unknown field "stream_options"'],
    [422, "Invalid request."],
  ])("with a %i (%s) streams as usual, and is not asked again", async (status, message) => {
    const host = await pickyHost(status, (body) => body.stream_options && message);
    const { post } = ownRuntime();
    for (let call = 0; call < 3; call++)
      expect(await (await post(host.url, chat({ stream: true }))).text()).toBe(delta("Hi") + streamEnd({}));
    expect(membersOf(host, "stream_options")).toEqual(["stream_options", "", "", ""]);
  });

  test("does not keep other hosts, or its other models, from being asked", async () => {
    const host = await pickyHost(400, (body) => body.model === "gpt-4.1" && body.stream_options && "No.");
    const other = await rawProvider(answerPlainly);
    const { post, withRun } = ownRuntime();
    const { trajectory } = await withRun({}, async () => {
      for (const [url, model] of [
        [host.url, "gpt-4.1"],
        [host.url, "gpt-4o"],
        [other.url, "gpt-4.1"],
      ])
        await (await post(url, chat({ stream: true, model }))).text();
    });
    expect(trajectory.map(({ basis, attempt }) => [basis, attempt])).toEqual([
      ["estimated", 1],
      ["measured", 1],
      ["measured", 1],
    ]);
  });

  test("gives the caller its error if the caller asked for them", async () => {
    const host = await pickyHost(400, (body) => body.stream_options && "stream_options");
    const reply = await ownRuntime().post(
      host.url,
      chat({ stream: true, stream_options: { include_usage: true } }),
    );
    expect([reply.status, host.requests.length]).toEqual([400, 1]);
  });
});

describe("an error that is the caller's own", () => {
  const noEmpty = (body) => body.messages.length === 0 && `messages is empty in ${JSON.stringify(body)}`;

  test("is the provider's answer to the request as it was written, and teaches nothing", async () => {
    const host = await pickyHost(400, noEmpty);
    const { post } = ownRuntime();
    const written = chat({ stream: true, messages: [] });
    const reply = await post(host.url, written);
    expect([reply.status, (await reply.json()).error.message]).toEqual([400, noEmpty(written)]);
    await post(host.url, chat({ stream: true }));
    expect(membersOf(host, "stream_options")).toEqual(["stream_options", "", "stream_options"]);
  });

  test("is not taken for a refusal under a ceiling, though it quotes our cap", async () => {
    const host = await pickyHost(422, noEmpty);
    const { post, withRun } = ownRuntime();
    const { value, status } = await withRun(tight, async () =>
      (await post(host.url, chat({ messages: [] }))).json(),
    );
    expect([status, value.error.message]).toEqual(["ok", expect.stringMatching(/^messages is empty/)]);
    expect(membersOf(host, ...CAPS)).toEqual(CAPS);
  });

  test("is sent once if nothing was changed", async () => {
    const host = await pickyHost(400, noEmpty);
    expect([
      (await ownRuntime().post(host.url, chat({ messages: [] }))).status,
      host.requests.length,
    ]).toEqual([400, 1]);
  });
});

describe("a cap that the ceiling needs", () => {
  test.each([
    ["gpt-4.1", "max_tokens", "max_completion_tokens"],
    ["gpt-5-mini", "max_completion_tokens", "max_tokens"],
  ])("on %s is spelt the other way where %s is rejected, from then on", async (model, rejected, taken) => {
    const host = await pickyHost(400, (body) => rejected in body && `Unsupported parameter: '${rejected}'`);
    const { post, withRun } = ownRuntime();
    for (let call = 0; call < 2; call++) {
      const { value } = await withRun(tight, async () =>
        (await post(host.url, chat({ model, stream: true }))).text(),
      );
      expect(value).toBe(delta("Hi") + streamEnd({}));
    }
    expect(membersOf(host, ...CAPS, "stream_options")).toEqual(
      [rejected, taken, taken].map((cap) => `${cap},stream_options`),
    );
  });

  test("is never dropped: the call is refused, with the cause", async () => {
    const host = await pickyHost(
      400,
      (body) => CAPS.filter((name) => name in body).map((name) => `Unknown field ${name}`)[0],
    );
    const { post, withRun } = ownRuntime();
    let message;
    const { exceeded, spent } = await withRun(tight, () =>
      post(host.url, chat()).catch((error) => {
        message = error.message;
        throw error;
      }),
    );
    expect([exceeded, spent.usd]).toEqual(["usd", 0]);
    expect(message).toMatch(/output cap of \d+ tokens, and its provider answers 400/);
    expect(membersOf(host, ...CAPS)).toEqual(CAPS);
  });
});

describe("a call that is moved to a cheaper model", () => {
  async function postTwice(host) {
    const { post, withRun } = ownRuntime({ defaults: { kinds: { generation: { model: "gpt-4.1-mini" } } } });
    const { value } = await withRun({ ceilings: { usd: 100 } }, async () => [
      (await post(host.url, chat())).status,
      (await post(host.url, chat())).status,
    ]);
    return { statuses: value, models: host.requests.map(({ body }) => body.model) };
  }

  test.each([
    [400, "This model takes no such request."],
    [403, "This project has no access to that model."],
    [404, "There is no deployment of that name."],
  ])("goes to its own after a %i (%s), and is not moved again", async (status, message) => {
    const host = await pickyHost(status, (body) => body.model === "gpt-4.1-mini" && message);
    expect(await postTwice(host)).toEqual({
      statuses: [200, 200],
      models: ["gpt-4.1-mini", "gpt-4.1", "gpt-4.1"],
    });
  });

  test("stays there if the model is only busy", async () => {
    expect(await postTwice(await pickyHost(429, () => "Slow down."))).toEqual({
      statuses: [429, 429],
      models: ["gpt-4.1-mini", "gpt-4.1-mini"],
    });
  });
});

test("a signed request is not changed at all", async () => {
  const host = await rawProvider(answerPlainly);
  await ownRuntime().post(host.url, chat({ stream: true }), {
    headers: { authorization: "AWS4-HMAC-SHA256 x" },
  });
  expect(host.requests[0].rawBody).toBe(JSON.stringify(chat({ stream: true })));
});

describe("a mock that knows a stream request by its body matches it:", () => {
  const body = chat({ stream: true });
  const stream = delta("Mocked") + streamEnd({});

  test("undici's MockAgent, which would send another request on to the network", async () => {
    const host = await rawProvider(answerPlainly);
    const dispatcher = new MockAgent();
    const { origin, pathname: path } = new URL(host.url);
    dispatcher
      .get(origin)
      .intercept({ path, method: "POST", body: JSON.stringify(body) })
      .reply(200, stream);
    expect(await (await ownRuntime().post(host.url, body, { dispatcher })).text()).toBe(stream);
    expect(host.requests).toEqual([]);
  });

  test("nock", async () => {
    // It takes over `fetch` as it loads.
    const { default: nock } = await import("nock");
    onTestFinished(() => nock.restore());
    nock("http://127.0.0.1:1").post("/v1/chat/completions", body).reply(200, stream);
    expect(await (await ownRuntime().post("http://127.0.0.1:1/v1/chat/completions", body)).text()).toBe(
      stream,
    );
  });
});
