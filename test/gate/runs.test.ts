import { writeFileSync } from "node:fs";
import OpenAI from "openai";
import { expect, onTestFinished, test, vi } from "vitest";
import { withRun } from "../../packages/instrumentation/index.ts";
import { testProvider } from "../support/provider.ts";
import { startSpanSink } from "../support/span-sink.ts";
import { chat, policyFor, searchesAsTold, startGate } from "./start-gate.ts";

const twoCents = () => ({ outputTokens: 2400 });
const dime = { defaults: { ceilings: { usd: 0.1 } } };
const named = (run, tenant = "acme") => ({ "x-runledger-run": run, "x-runledger-tenant": tenant });
const traceparent = (trace, span = "b") => `00-${trace.repeat(32)}-${span.repeat(16)}-01`;

test("each named run has its own ceiling, its id is its tenant's own, and replies say what is left", async () => {
  const provider = await testProvider(twoCents);
  const gate = await startGate(provider, dime);
  const refused = await gate.exhaust(named("job"));
  const { usd } = provider.bill();
  expect([refused.status, (await refused.json()).error.exceeded]).toEqual([402, "usd"]);
  expect(usd).toBeLessThanOrEqual(0.1);
  expect(usd).toBeGreaterThan(0.09);
  expect(Number(refused.headers.get("x-runledger-spent-usd"))).toBeCloseTo(usd, 9);

  for (const headers of [named("other job"), named("job", "globex")]) {
    const reply = await gate.post(headers);
    const cost = provider.requests.at(-1).usd;
    expect(reply.status).toBe(200);
    expect(Number(reply.headers.get("x-runledger-spent-usd"))).toBeCloseTo(cost, 9);
    expect(Number(reply.headers.get("x-runledger-remaining-usd"))).toBeCloseTo(0.1 - cost, 9);
  }
});

test("a call's run is its header's, else its trace's, else its coding agent's, else its conversation's", async () => {
  const provider = await testProvider(
    ({ index }) => `Reply ${index}. ${"Some words of the model's own. ".repeat(9)}`,
  );
  const { runOf, post } = await startGate(provider);
  const [trace, session] = [{ traceparent: traceparent("a") }, { "x-claude-code-session-id": "s1" }];
  const byHeader = await runOf({ "x-runledger-run": "job" });
  const byTrace = await runOf(trace);
  const bySession = await runOf(session);
  const byCodex = await runOf({ "session-id": "s2" });
  expect(new Set([byHeader, byTrace, bySession, byCodex]).size).toBe(4);
  expect(await runOf({ "x-runledger-run": "job", ...trace, ...session })).toBe(byHeader);
  expect(await runOf({ traceparent: traceparent("a", "c"), ...session })).toBe(byTrace);
  expect(await runOf({ traceparent: traceparent("0"), ...session })).toBe(bySession);
  expect(await runOf({ "session-id": "s2" })).toBe(byCodex);

  const first = await post({ "x-runledger-tenant": "acme" }, chat("hi"));
  const messages = [
    ...chat("hi").messages,
    (await first.json()).choices[0].message,
    { role: "user", content: "More" },
  ];
  const next = (headers) => runOf({ "x-runledger-tenant": "acme", ...headers }, chat("", { messages }));
  const id = first.headers.get("x-runledger-run-id");
  expect(await next({ "x-runledger-tenant": "globex" })).not.toBe(id);
  expect(await next({ authorization: "Bearer another" })).not.toBe(id);
  expect(await next({})).toBe(id);
});

test("class, tenant and user come from the policy's rules, else from headers, else from baggage", async () => {
  const [provider, sink] = [await testProvider(), await startSpanSink()];
  onTestFinished(sink.close);
  const classes = { mini: { match: { model: "*-mini" }, tenant: { header: "x-org" } } };
  const gate = await startGate(provider, { classes }, { env: sink.env });
  const baggage = "theirs=1,runledger.task_class=bagged,runledger.tenant=Caf%C3%A9+One,runledger.user=ann";
  const headers = { "x-runledger-class": "chat", "x-runledger-tenant": "acme", "x-org": "org", baggage };
  await gate.runOf({ ...headers, "x-runledger-run": "1" }, chat("One", { model: "gpt-4.1-mini" }));
  await gate.runOf({ ...headers, "x-runledger-run": "2", "x-runledger-user": "bo" });
  await gate.runOf({ baggage });
  await gate.stop();

  const runs = sink.spans
    .map(({ attributes }) => attributes)
    .filter((each) => each["runledger.type"] === "run");
  expect(
    runs.map((run) => ["task_class", "tenant", "user"].map((label) => run[`runledger.${label}`])).sort(),
  ).toEqual([
    ["bagged", "Café One", "ann"],
    ["chat", "acme", "bo"],
    ["mini", "org", "ann"],
  ]);
  expect(provider.requests).toHaveLength(3);
  for (const { headers: sent } of provider.requests) {
    expect(JSON.stringify(sent)).not.toContain("runledger");
    expect(sent).toMatchObject({ baggage: "theirs=1", authorization: "Bearer scripted" });
  }
});

test("a run ends when it is told to or has been idle, and its id keeps what it has spent", async () => {
  const [provider, sink] = [await testProvider(twoCents), await startSpanSink()];
  onTestFinished(sink.close);
  const policy = { ...dime, classes: { brief: { idle: "200ms" } } };
  const gate = await startGate(provider, policy, { env: { ...sink.env, OTEL_BSP_SCHEDULE_DELAY: "20" } });
  await gate.runOf(named("a/b"));
  expect((await gate.end("a/b", named("", "globex"))).status).toBe(404);
  const ended = await gate.end("a/b", named(""));
  expect(await ended.json()).toMatchObject({ status: "ok", modelCalls: 1, usd: provider.bill().usd });
  expect((await gate.end("a/b", named(""))).status).toBe(404);
  await gate.exhaust(named("a/b"));
  expect(provider.bill().usd).toBeLessThanOrEqual(0.1);

  await gate.runOf({ ...named("idle"), "x-runledger-class": "brief" });
  await vi.waitFor(() => expect(sink.spans.map(({ name }) => name)).toContain("invoke_agent brief"), 20_000);
});

test("a tool loop ends in an answer, and the reserved tail is left for a step that is of its kind", async () => {
  const provider = await testProvider(searchesAsTold(1000));
  const gate = await startGate(provider, {
    defaults: { ceilings: { usd: 0.2 }, reserve: { verification: "30%" } },
  });
  const openai = new OpenAI({
    baseURL: `${gate.url}/openai/v1`,
    apiKey: "scripted",
    defaultHeaders: named("job"),
  });
  const { messages } = chat("Never stop");
  const tools = [{ type: "function", function: { name: "search" } }];
  for (let done = false; !done; ) {
    const { message } = (await openai.chat.completions.create(chat("", { messages, tools }))).choices[0];
    messages.push(
      message,
      ...(message.tool_calls ?? []).map(({ id }) => ({ role: "tool", tool_call_id: id, content: id })),
    );
    done = !message.tool_calls;
  }
  expect(messages.at(-1).content).toBe("My answer.");
  expect(provider.bill().usd).toBeLessThanOrEqual(0.14);

  const check = chat("x ".repeat(40_000), { max_tokens: 500 });
  expect((await gate.post(named("job"), check)).status).toBe(402);
  expect((await gate.post({ ...named("job"), "x-runledger-kind": "Verification" }, check)).status).toBe(200);
});

test("a named run's wall clock goes on between its calls", async () => {
  const gate = await startGate(await testProvider(), { defaults: { ceilings: { wallClock: "3s" } } });
  expect((await gate.post(named("job"))).status).toBe(200);
  await vi.waitFor(async () => expect((await gate.post(named("job"))).status).toBe(402), {
    timeout: 20_000,
    interval: 500,
  });
});

test("calls on a lease stay within it, and ending their run gives the receipt", async () => {
  const provider = await testProvider(twoCents);
  const gate = await startGate(provider, { acceptBaggage: true });
  // The test's own process is the supervisor, and its calls to the gate must not be gated here too.
  const { request } = await import("node:http");
  const post = (baggage) =>
    new Promise((resolve) => {
      const options = { method: "POST", headers: { baggage, authorization: "Bearer scripted" } };
      request(`${gate.url}/openai/v1/chat/completions`, options, (reply) =>
        reply.resume().on("end", () => resolve(reply.statusCode)),
      ).end(JSON.stringify(chat()));
    });
  const { spent } = await withRun({ ceilings: { usd: 1 } }, async (run) => {
    const lease = await run.lease({ usd: 0.05 });
    while ((await post(lease.carrier.baggage)) === 200);
    lease.settle((await (await gate.end("lease", lease.carrier)).json()).receipt);
  });
  expect(provider.bill().requests).toBeGreaterThan(1);
  expect(provider.bill().usd).toBeLessThanOrEqual(0.05);
  expect(spent.usd).toBeCloseTo(provider.bill().usd, 9);
});

test("work with no price is refused on a lease of dollars, and passes on a lease of none", async () => {
  const provider = await testProvider();
  const gate = await startGate(provider, { acceptBaggage: true });
  const batchUnder = async (ceilings) => {
    const { value } = await withRun({ ceilings }, async (run) => {
      const { carrier } = await run.lease();
      const reply = await gate.post(carrier, {}, "/openai/v1/batches");
      return `${reply.status} ${await reply.text()}`;
    });
    return value;
  };
  expect(await batchUnder({ usd: 1 })).toMatch(/^402 .*cannot be priced/);
  // The scripted provider has no batches, so this answer is its own.
  const direct = await fetch(`${provider.url}/v1/batches`, { method: "POST", body: "{}" });
  expect(await batchUnder({ toolCalls: 10 })).toBe(`404 ${await direct.text()}`);
});

test("a tenant's limit holds over its runs, and leaves other tenants alone", async () => {
  const provider = await testProvider(twoCents);
  const gate = await startGate(provider, { limits: [{ per: "tenant", usd: 0.1, window: "1d" }] });
  let reply;
  for (let job = 0; (reply?.ok ?? true) && job < 20; job++) reply = await gate.post(named(`job ${job}`));
  expect((await reply.json()).error).toMatchObject({
    exceeded: "limits.tenant",
    resetsAt: expect.stringMatching(/^20/),
  });
  expect(provider.bill().usd).toBeLessThanOrEqual(0.1);
  expect((await gate.post(named("job 0", "globex"))).status).toBe(200);
});

test("a changed policy applies to new runs, upstreams included", async () => {
  const [provider, other] = [await testProvider(), await testProvider()];
  const gate = await startGate(provider, dime);
  const left = async (run) => (await gate.post(named(run))).headers.get("x-runledger-remaining-usd");
  await left("before");
  writeFileSync(gate.config, policyFor(other, { defaults: { ceilings: { usd: 5 } } }));
  await vi.waitFor(async () => expect(Number(await left(crypto.randomUUID()))).toBeGreaterThan(4), {
    timeout: 20_000,
    interval: 200,
  });
  expect(Number(await left("before"))).toBeLessThan(0.1);
  expect(other.bill().requests).toBeGreaterThan(0);
});
