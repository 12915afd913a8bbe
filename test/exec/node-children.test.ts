import { EventEmitter, once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { testProvider } from "../support/provider.ts";
import { cli, runNode } from "../support/run-node.ts";
import { startSpanSink } from "../support/span-sink.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { alwaysSearches } from "../support/watched-app.ts";
import { node, runExec, sdkClient, twoCents } from "./run-exec.ts";

const greedy = `
  const { isBudgetError } = await import("runledger");
  await Promise.all([false, true, false].map(async (stream) => {
    try {
      for (;;) {
        const reply = await ask({ stream });
        if (stream) for await (const chunk of reply) chunk.choices[0].delta;
      }
    } catch (error) {
      console.log(isBudgetError(error) && error.boundary, error.exceeded);
    }
  }));
`;

test("greedy children share one ceiling, whether they read the base URL or have their own", async () => {
  const [named, other] = [await testProvider(twoCents), await testProvider(twoCents)];
  const env = {
    ...named.env,
    USUAL: sdkClient() + greedy,
    OWN: sdkClient(`{ baseURL: "${other.url}/v1" }`) + greedy,
  };
  const tree =
    'for source in "$USUAL" "$OWN" "$USUAL" "$OWN"; do "$0" --input-type=module -e "$source" & done; wait';
  const { code, stdout, stderr, summary } = await runExec(
    ["--usd", "$2"],
    ["sh", "-c", tree, process.execPath],
    { env },
  );
  const billed = named.bill().usd + other.bill().usd;

  expect([code, stdout]).toEqual([0, "exec usd\n".repeat(12)]);
  expect(stderr).not.toContain("round the gate");
  expect(billed).toBeLessThanOrEqual(2);
  expect(billed).toBeGreaterThan(1.8);
  expect(summary.usd).toBeCloseTo(billed, 9);
});

test("a child that loads Runledger itself keeps its own ceilings, and each call is recorded once", async () => {
  const provider = await testProvider(twoCents);
  const sink = await startSpanSink();
  onTestFinished(sink.close);
  const source = `${sdkClient()}
    import { step, withRun } from "runledger";
    for (const usd of [0.1, 5]) {
      const { status, exceeded, spent } = await withRun({ ceilings: { usd } }, () => step("planning", async () => {
        while (await ask().catch(() => false));
      }));
      console.log(JSON.stringify({ status, exceeded, usd: spent.usd }));
    }`;
  const [program, ...args] = node(source);
  const env = { ...provider.env, ...sink.env };
  const flags = ["--usd", "0.3", "--class", "nightly", "--tenant", "acme", "--user", "u1"];
  const { stdout, summary } = await runExec(flags, [program, "--import", "runledger/register", ...args], {
    env,
  });
  const [own, shared] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { usd, requests } = provider.bill();

  expect([own, shared]).toMatchObject(Array(2).fill({ status: "exhausted", exceeded: "usd" }));
  expect(own.usd).toBeLessThanOrEqual(0.1);
  expect(own.usd + shared.usd).toBeCloseTo(usd, 9);
  expect(summary).toMatchObject({ usd, modelCalls: requests });
  expect(usd).toBeLessThanOrEqual(0.3);

  const spans = sink.spans.map(({ attributes }) => attributes);
  expect(spans.filter((span) => span["runledger.type"] === "run")).toMatchObject([
    {
      "runledger.run.boundary": "exec",
      "runledger.task_class": "nightly",
      "runledger.tenant": "acme",
      "runledger.user": "u1",
    },
  ]);
  const paid = spans.filter((span) => span["runledger.cost.usd"] > 0);
  expect(paid.map((span) => span["runledger.step.kind"])).toEqual(Array(requests).fill("planning"));
});

test("metered tools draw on the command's pool", async () => {
  const source = `
    import { meteredTool } from "runledger";
    const search = meteredTool("search", () => console.log("ran"), { usd: 0.1 });
    try { for (;;) await search(); } catch (error) { console.log(error.exceeded); }`;
  const { stdout, summary } = await runExec(["--usd", "0.35"], node(source));
  expect(stdout).toBe("ran\nran\nran\nusd\n");
  expect(summary).toMatchObject({ usd: 0.3, toolCalls: 3, tools: [{ name: "search", calls: 3 }] });
});

const searching = ({ tools, turn }) => ({
  text: "An answer.",
  toolCalls: [{ name: tools[0], arguments: { query: `try ${turn}` } }],
});

const withThreeToolCalls = (example, { env }) =>
  runExec(["--tool-calls", "3", "--usd", "1"], [process.execPath, `examples/${example}/agent.mjs`, "Why?"], {
    env,
  });

test.each(["hand-written-loop", "ai-sdk", "openai-agents", "bedrock"])(
  "the %s example gets three tool calls and then answers",
  async (example) => {
    const provider = await testProvider(searching);
    const { stdout, summary } = await withThreeToolCalls(example, provider);
    const { usd, requests } = provider.bill();

    expect(stdout).toContain("An answer.");
    expect(provider.requests.flatMap(({ toolCalls }) => toolCalls)).toHaveLength(3);
    expect(summary).toMatchObject({ toolCalls: 3, modelCalls: requests, usd });
  },
);

// A model that is offered tools while a call is left may ask for one after another branch has taken it.
test.each([
  ["race", 0, 3],
  ["wait until one has taken them all", 4, 5],
])("three LangGraph researchers that %s run three tool calls", async (_, lead, leastAsked) => {
  const isLeader = ({ prompt }) => prompt.includes("Research the market");
  const arrivals = new EventEmitter();
  const provider = await testProvider(async (request) => {
    arrivals.emit("request");
    const mustWait = () =>
      provider.requests.length < 3 ||
      (!isLeader(request) && provider.requests.filter(isLeader).length < lead);
    while (mustWait()) await once(arrivals, "request");
    return searching(request);
  });
  const { stdout, summary } = await withThreeToolCalls("langgraph", provider);
  const { usd, requests } = provider.bill();
  const asked = provider.requests.flatMap(({ toolCalls }) => toolCalls);
  const answered = provider.requests.flatMap(({ messages }) =>
    messages.filter(({ role }) => role === "tool"),
  );
  const resultOf = ({ id }) => answered.find(({ toolCallId }) => toolCallId === id).text;
  const results = asked.map(resultOf).toSorted();

  expect(stdout).toContain("An answer.");
  expect(asked.length).toBeGreaterThanOrEqual(leastAsked);
  expect(results).toEqual([
    ...Array(3).fill(expect.stringContaining("No page matches")),
    ...Array(asked.length - 3).fill(expect.stringContaining("The budget does not allow")),
  ]);
  expect(summary).toMatchObject({ toolCalls: 3, refusals: asked.length - 3, modelCalls: requests, usd });
});

describe("an AI SDK agent in a child", () => {
  const agent = (more) => `
    import { openai } from "@ai-sdk/openai";
    import { generateText, stepCountIs, tool } from "ai";
    import { z } from "zod";
    const search = tool({ inputSchema: z.object({ query: z.string() }), execute: () => "Nothing." });
    const options = { model: openai.chat("gpt-4o"), prompt: "Why?", stopWhen: stepCountIs(50), tools: { search } };
    ${more}`;
  const run = async (more, script, policy = {}) => {
    const config = `${tempFolder({ "policy.json": JSON.stringify(policy) })}/policy.json`;
    const { env } = await testProvider(script);
    const { stdout, stderr } = await runExec(["--tool-calls", "2", "--config", config], node(agent(more)), {
      env,
    });
    return stdout || stderr;
  };

  test("gives its last answer when it must call a tool", async () => {
    const code = 'console.log((await generateText({ ...options, toolChoice: "required" })).text);';
    expect(await run(code, alwaysSearches())).toBe("My answer.\n");
  });

  test("keeps its answer tool for its last call", async () => {
    const code = `const tools = { search, answer: tool({ inputSchema: z.object({}) }) };
      console.log((await generateText({ ...options, tools, toolChoice: "required" })).toolCalls.at(-1).toolName);`;
    const script = (request) =>
      request.turn < 2 ? alwaysSearches()(request) : { toolCalls: [{ name: "answer", arguments: {} }] };
    expect(await run(code, script)).toBe("answer\n");
  });

  test("gets its draft back from a reflection agent that the ladder skips", async () => {
    const code = `await generateText(options);
      console.log((await generateText({ ...options, telemetry: { functionId: "critic" } })).text);`;
    const policy = { defaults: { kinds: { reflection: { agents: ["critic"] } } } };
    expect(await run(code, alwaysSearches(), policy)).toBe("My answer.\n");
  });
});

test("the calls of one step in a child are one round of a decaying kind", async () => {
  const policy = "defaults: { ceilings: { usd: 1 }, decay: { retrieval: { share: 60%, rate: 50% } } }";
  const config = `${tempFolder({ "policy.yaml": policy })}/policy.yaml`;
  const source = `import { meteredTool, step } from "runledger";
    const search = meteredTool("search", () => console.log("ran"), { usd: 0.1 });
    await step("retrieval", async () => { for (let n = 0; ; n++) await search(n); }, { fallback: undefined });`;
  expect((await runExec(["--config", config], node(source))).stdout).toBe("ran\n".repeat(3));
});

test("attempts that a child's own code counts are held to the command's ceiling on retries", async () => {
  const { env } = await testProvider();
  const config = `${tempFolder({ "policy.yaml": "defaults: { ceilings: { retries: 2 } }" })}/policy.yaml`;
  const source = `${sdkClient()} import { retry } from "runledger";
    const unhappy = (n) => ask({ messages: [{ role: "user", content: "Try " + n }] }).then(() => Promise.reject(new Error()));
    await retry(unhappy, { attempts: 9, delayMs: 1 }).catch((error) => console.log(error.exceeded));`;
  const { stdout, summary } = await runExec(["--config", config], node(source), { env });
  expect([stdout, summary.modelCalls]).toEqual(["retries\n", 3]);
});

test("a child that a tenant's limit refuses is told when the limit resets", async () => {
  const { env } = await testProvider(twoCents);
  const policy = "{ pool: memory, limits: [{ per: tenant, usd: 0.05, window: month }] }";
  const config = `${tempFolder({ "policy.yaml": policy })}/policy.yaml`;
  const source = `${sdkClient()}
    while (await ask().catch((error) => console.log(error.exceeded, error.resetsAt)));`;
  const { stdout } = await runExec(["--config", config, "--tenant", "acme"], node(source), { env });
  expect(stdout).toMatch(/^limits\.tenant \d{4}-\d\d-01T00:00:00/);
});

test("a process that the command left behind is refused once exec has ended", async () => {
  const { env } = await testProvider();
  const orphan = `${sdkClient()} await ask(); process.send("asked");
    const { setTimeout } = await import("node:timers/promises");
    while (await ask().catch((error) => console.log(error.exceeded))) await setTimeout(50);`;
  const source = `import { spawn } from "node:child_process";
    spawn(process.execPath, ${JSON.stringify(node(orphan).slice(1))}, { stdio: [0, 1, 2, "ipc"] }).on("message", () => process.exit());`;
  expect((await runExec([], node(source), { env })).stdout).toBe("exec\n");
});

test("retries, aborts and unreachable providers look to a child as they do without exec", async () => {
  const provider = await testProvider(({ index }) => [{ status: 500 }, {}, { hang: "midway" }][index]);
  const source = `${sdkClient()}
    console.log((await ask()).choices[0].message.content);
    const body = { model: "gpt-4.1", max_tokens: 100, stream: true, messages: [{ role: "user", content: "Hi" }] };
    const post = (base, signal) => fetch(base + "/chat/completions", { method: "POST", body: JSON.stringify(body), signal });
    const leave = new AbortController();
    const reply = await post(openai.baseURL, leave.signal);
    leave.abort();
    await reply.text().catch((error) => console.log(error.name));
    await post("http://127.0.0.1:2").catch((error) => console.log(error.cause.code));`;
  const { stdout, summary } = await runExec(["--usd", "1"], node(source), { env: provider.env });
  expect(stdout).toBe("Done.\nAbortError\nECONNREFUSED\n");
  expect(summary.modelCalls).toBe(4);
  expect(summary.estimatedUsd + summary.heldUsd).toBeGreaterThan(0.0008);
  expect(summary.estimatedUsd + summary.heldUsd).toBeLessThan(0.0016);
});

test("a child killed in the middle of a call leaves its worst case on the books", async () => {
  const provider = await testProvider(({ prompt }) => {
    setImmediate(() => process.kill(Number(prompt), "SIGKILL"));
    return { ...twoCents(), hang: true };
  });
  const source = `${sdkClient()} await ask({ messages: [{ role: "user", content: String(process.pid) }] });`;
  const { code, summary } = await runExec(["--usd", "1"], node(source), { env: provider.env });
  expect(code).toBe(137);
  expect(summary.estimatedUsd + summary.heldUsd).toBeGreaterThanOrEqual(provider.bill().usd);
});

test("a client with a fetch of its own is held through the base URL, under the policy's class", async () => {
  const provider = await testProvider(twoCents);
  const config = `${tempFolder({ "policy.yaml": "classes: { batch: { ceilings: { usd: 0.1 } } }" })}/policy.yaml`;
  const source = `
    import { request } from "node:http";
    import { once } from "node:events";
    const body = JSON.stringify({ model: "gpt-4.1", messages: [{ role: "user", content: "Hi" }] });
    const options = { method: "POST", headers: { authorization: "Bearer scripted" } };
    for (let status = 200; status === 200; ) {
      const [reply] = await once(request(process.env.OPENAI_BASE_URL + "/chat/completions", options).end(body), "response");
      status = reply.resume().statusCode;
    }`;
  const { stderr, summary } = await runExec(["--config", config, "--class", "batch"], node(source), {
    env: provider.env,
  });
  expect(stderr).not.toContain("round the gate");
  expect(summary).toMatchObject({ ceilingUsd: 0.1, status: "exhausted", usd: provider.bill().usd });
});

test("exec inside exec holds the lower ceiling, and both count each call once", async () => {
  const provider = await testProvider(twoCents);
  const inner = [process.execPath, cli, "exec", "--usd", "0.1", "--", ...node(sdkClient() + greedy)];
  const { stderr, summary } = await runExec(["--usd", "1"], inner, { env: provider.env });
  const { usd, requests } = provider.bill();
  expect(usd).toBeLessThanOrEqual(0.1);
  expect(stderr).toContain(`of $0.10: ${requests} model calls`);
  expect(summary).toMatchObject({ usd, modelCalls: requests });
});

test("exec started with a lease spends within it, and gives back the rest", async () => {
  const provider = await testProvider(twoCents);
  const worker = [cli, "exec", "--usd", "5", "--", ...node(sdkClient() + greedy)];
  const supervisor = `
    import { spawnSync } from "node:child_process";
    import { withRun } from "runledger";
    const { spent } = await withRun({ ceilings: { usd: 1 } }, async (run) => {
      const lease = await run.lease({ usd: 0.15 });
      spawnSync(process.execPath, ${JSON.stringify(worker)}, { env: { ...process.env, ...lease.env } });
      lease.settle();
    });
    console.log(spent.usd);`;
  const { stdout } = await runNode(node(supervisor).slice(1), { env: provider.env });
  expect(Number(stdout)).toBe(provider.bill().usd);
  expect(Number(stdout)).toBeGreaterThan(0.1);
  expect(Number(stdout)).toBeLessThanOrEqual(0.15);
});

test("a stream that asks for more tools than are left fails with the refusal", async () => {
  const provider = await testProvider(() => ({
    toolCalls: Array(3).fill({ name: "search" }),
    chunkDelayMs: 5,
  }));
  const source = `${sdkClient()}
    const stream = await ask({ stream: true, tools: [{ type: "function", function: { name: "search" } }] });
    try { for await (const chunk of stream); } catch (error) { console.log(error.exceeded ?? error.error.exceeded); }`;
  for (const command of [node(source), ["env", "NODE_OPTIONS=", ...node(source)]]) {
    const { stdout, summary } = await runExec(["--tool-calls", "2"], command, { env: provider.env });
    expect([stdout, summary.toolCalls]).toEqual(["toolCalls\n", 0]);
  }
});

test("a program with another version of Runledger does not start, and both versions are named", async () => {
  const app = tempFolder();
  const copy = join(app, "node_modules/runledger");
  mkdirSync(copy, { recursive: true });
  writeFileSync(join(copy, "package.json"), '{ "version": "0.0.1" }');
  writeFileSync(join(copy, "register.js"), "");
  writeFileSync(join(app, "main.js"), 'console.log("started")');
  const { code, stdout, stderr } = await runExec(["--usd", "1"], [process.execPath, join(app, "main.js")]);
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/has Runledger 0\.0\.1, which cannot talk to runledger exec \d+\.\d+/);
});

test("a stream that is left frees its hold though the program then blocks on a sub-agent", async () => {
  const provider = await testProvider(({ index }) => (index === 0 ? { hang: "midway" } : {}));
  const parent = `${sdkClient()}
    import { spawnSync } from "node:child_process";
    for await (const chunk of await ask({ stream: true, max_tokens: 16_000 })) break;
    spawnSync(process.execPath, ["--input-type=module", "-e", process.env.SUB], { stdio: "inherit" });`;
  const SUB = `${sdkClient()} await ask({ max_tokens: 16_000 }); console.log("answered");`;
  const { stdout } = await runExec(["--usd", "0.2"], node(parent), { env: { ...provider.env, SUB } });
  expect(stdout).toBe("answered\n");
});
