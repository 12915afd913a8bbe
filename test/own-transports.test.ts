import { describe, expect, test } from "vitest";
import { OWN_UNDICI, staysUnderCeiling } from "./support/own-undici.ts";
import { asCommonJs, asModule, runApp } from "./support/watched-app.ts";

describe("a client that uses the undici package stops at $0.05, and is charged its bill", () => {
  test.each(Object.keys(OWN_UNDICI))("with %s", (name) => staysUnderCeiling(OWN_UNDICI[name]));

  test("in CommonJS", () => staysUnderCeiling(OWN_UNDICI["undici's fetch"], { as: asCommonJs }));

  test("with a fetch that was imported before Runledger", () =>
    staysUnderCeiling(OWN_UNDICI["undici's fetch"], { preload: false }));
});

const START = `import { createServer, request as httpRequest } from "node:http";
  import OpenAI from "openai";
  import { Agent, request } from "undici";
  import { meteredTool, withRun } from "runledger";
  const { OPENAI_BASE_URL: base } = process.env;
  const chat = { model: "gpt-4o", messages: [{ role: "user", content: "Hi" }] };
  const listening = (handle) => new Promise((done) => {
    const server = createServer(handle).unref().listen(0, "127.0.0.1", () => done("http://127.0.0.1:" + server.address().port));
  });`;

test("calls to one path at once, by several ways and through a redirect, are each charged once", async () => {
  const { stderr, runs, provider } = await runApp(
    asModule(`${START}
      const moved = await listening((_, response) => response.writeHead(307, { location: base + "/chat/completions" }).end());
      const body = JSON.stringify(chat);
      await withRun({}, () => Promise.all([1, 2, 3].flatMap(() => [
        new OpenAI({ fetchOptions: { dispatcher: new Agent() } }).chat.completions.create(chat),
        request(base + "/chat/completions", { method: "POST", body }).then((reply) => reply.body.json()),
      ])));
      await withRun({}, () => fetch(moved + "/old/chat/completions", { method: "POST", body, headers: { authorization: "Bearer scripted" } }).then((reply) => reply.json()));`),
    { script: () => ({ delayMs: 50 }) },
  );
  expect(stderr).toBe("");
  expect(runs.map((run) => run["run.model_calls"])).toEqual([6, 1]);
  expect(runs[0]["run.cost_usd"] + runs[1]["run.cost_usd"]).toBeCloseTo(provider.bill().usd, 9);
});

test("undici's request gets a provider's error, its own abort, and a reply of another API as they are", async () => {
  const code = asModule(`${START}
    const post = (url, body, more) => request(url, { method: "POST", body: JSON.stringify(body), ...more });
    const failed = await post(base + "/chat/completions", { ...chat, model: "none" });
    console.log(failed.statusCode, failed.headers["content-type"], await failed.body.json());
    const hanging = { ...chat, user: "hang" };
    await post(base + "/chat/completions", hanging, { signal: AbortSignal.timeout(200) }).catch((error) => console.log(error.name));
    const survey = await listening((incoming, response) => incoming.pipe(response));
    console.log(await (await post(survey + "/surveys/1/responses", { stars: 5 }, { headers: { authorization: "Mine" } })).body.text());`);
  const script = ({ body }) => ({ hang: body.user === "hang" || undefined });
  const [gated, plain] = [await runApp(code, { script }), await runApp(code, { script, preload: false })];
  expect(plain.stdout).toMatch(/^404 .*TimeoutError\n\{"stars":5\}\n$/s);
  expect([gated.stdout, gated.stderr]).toEqual([plain.stdout, ""]);
  expect(gated.models).toHaveLength(2);
});

describe("paid work that has no price", () => {
  const batch = 'new OpenAI().batches.create({ input_file_id: "file" }).catch(() => {})';

  test("is an unpriced step of its run, or of a run of its own, and is reported once", async () => {
    const { stdout, stderr, runs, models } = await runApp(
      asModule(`${START}
        const { trajectory } = await withRun({ tenant: "acme" }, async () => { await ${batch}; await ${batch}; });
        console.log(trajectory.map((step) => step.basis).join());
        await ${batch};`),
    );
    expect(stdout).toBe("unpriced,unpriced\n");
    expect(stderr).toMatch(/^runledger: a call to \S+\/v1\/batches cannot be priced.*\n$/);
    expect(runs).toMatchObject([{ tenant: "acme", "run.unpriced_calls": 2 }, { "run.unpriced_calls": 1 }]);
    expect(models).toMatchObject(Array(3).fill({ "cost.basis": "unpriced" }));
  });

  test("is in the price of a tool that has one, and is counted in a tool that has none", async () => {
    const { runs } = await runApp(
      asModule(`${START}
        await withRun({}, meteredTool("priced", () => ${batch}, { usd: 0.5 }));
        await withRun({}, meteredTool("free", () => ${batch}));`),
    );
    expect(runs.map((run) => run["run.unpriced_calls"])).toEqual([undefined, 1]);
  });

  test("is counted for Mistral's OCR, Vercel's video and a model call over node:http", async () => {
    const { runs, stderr } = await runApp(
      asModule(`${START}
        const post = (path, agent) => fetch(base + path, { method: "POST", body: "{}", headers: { "user-agent": agent } });
        await withRun({}, async () => {
          await post("/ocr", "mistral-client-typescript/1.0");
          await post("/ai/video-model", "ai-sdk/gateway/4.0");
          const headers = { authorization: "Bearer scripted" };
          await new Promise((done) => httpRequest(base + "/chat/completions", { method: "POST", headers }, (reply) => done(reply.resume())).end(JSON.stringify(chat)));
        });`),
    );
    expect(runs).toMatchObject([{ "run.unpriced_calls": 3 }]);
    expect(stderr).toMatch(/cannot be priced.*went round the gate/s);
  });

  test("is not seen in free requests, nor in other APIs with like paths", async () => {
    const { runs, stderr } = await runApp(
      asModule(`${START}
        const other = await listening((_, response) => response.end("{}"));
        await withRun({}, async () => {
          await new OpenAI().models.list().catch(() => {});
          for (const path of ["/search", "/v1/batches", "/channels/7/messages", "/forms/7/responses"])
            await fetch(other + path, { method: "POST", body: "{}", headers: { authorization: "Mine" } });
        });`),
    );
    expect({ stderr, runs }).toMatchObject({ stderr: "", runs: [{ "run.model_calls": 0 }] });
  });
});
