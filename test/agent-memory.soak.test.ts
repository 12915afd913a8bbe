import { expect, test } from "vitest";
import { runNode } from "./support/run-node.ts";

const moduleAt = (path) => JSON.stringify(new URL(`../${path}`, import.meta.url).href);

/** Does `job` 100,000 times, and prints the megabytes alive after 40,000 and at the end, and the most resident. */
const program = (job) => `
  import { setImmediate } from "node:timers/promises";
  import { installProvider, ORIGIN, provider } from ${moduleAt("bench/agent/provider.mjs")};
  import { startSink } from ${moduleAt("bench/agent/race.mjs")};
  import { chatReply, chatStream, freshReply, prose, toolCallReply } from ${moduleAt("bench/agent/traffic.mjs")};

  await startSink();
  installProvider();
  const { meteredTool, register, withRun } = await import(${moduleAt("dist/instrumentation/index.js")});
  register({ defaults: { ceilings: { usd: 2, wallClock: "1h" } } });

  const search = meteredTool("search", async (query) => query);
  const question = prose(4000);
  const chunks = [Buffer.concat(chatStream(50))];
  async function ask(n, reply, stream) {
    provider.reply = reply;
    const body = JSON.stringify({ model: "gpt-4.1", stream, messages: [{ role: "user", content: n + question }] });
    await (await fetch(ORIGIN + "/v1/chat/completions", { method: "POST", body })).text();
  }

  const megabytes = [];
  for (let n = 1; n <= 100_000; n++) {
    await ${job};
    await setImmediate();
    if (n !== 40_000 && n !== 100_000) continue;
    gc();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    megabytes.push((heapUsed + arrayBuffers) / 2 ** 20);
  }
  console.log(JSON.stringify([...megabytes, process.resourceUsage().maxRSS / 1024]));
`;

test.each([
  ["withRun calls", 'withRun({ tenant: "t" + n }, () => ask(n, toolCallReply).then(() => search(n)))'],
  ["conversations", "ask(n, chatReply)"],
  // Long enough that the index of quotes is full well before the first reading.
  ["conversations whose replies all differ", "ask(n, (body) => freshReply(body, 400))"],
  ["conversations whose tool calls are never answered", "ask(n, toolCallReply)"],
  ["streamed conversations", "ask(n, () => chunks, true)"],
])("an agent's memory is flat over 100,000 %s", async (name, job) => {
  const { stdout, stderr } = await runNode(["--expose-gc", "--input-type=module", "-e", program(job)]);
  expect(stdout, stderr).not.toBe("");
  const [early, late, peak] = JSON.parse(stdout);
  console.log(
    `${name}: ${early.toFixed(1)} MB, then ${late.toFixed(1)} MB; resident at most ${peak.toFixed(0)} MB`,
  );
  expect(late).toBeLessThan(early + 5);
  // Most of it is the open conversations and what is kept to join them, which both have a limit.
  expect(late).toBeLessThan(150);
  // What outlives one collection, as the values of a FinalizationRegistry do, shows only here.
  expect(peak).toBeLessThan(1000);
});
