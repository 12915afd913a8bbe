// How often a step waits for Redis under a roomy tenant limit, and how its writes are batched. Needs redis-server on PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { installProvider, ORIGIN, provider } from "./agent/provider.mjs";
import { useEnv } from "./agent/race.mjs";
import { chatReply, prose } from "./agent/traffic.mjs";
import { printRow } from "./measure.mjs";

const probe = createServer().listen(0, "127.0.0.1");
await once(probe, "listening");
const { port } = probe.address();
await once(probe.close(), "close");

const server = spawn("redis-server", ["--bind", "127.0.0.1", "--port", port, "--save", ""], {
  cwd: tmpdir(),
});
server.on("error", () => {
  console.log("Skipped: redis-server is not on PATH.");
  process.exit();
});
process.on("exit", () => server.kill());
await new Promise((ready) => server.stdout.on("data", (text) => /Ready to accept/.test(text) && ready()));
const url = `redis://127.0.0.1:${port}`;

useEnv({ OTEL_TRACES_EXPORTER: "none" });
installProvider();
provider.reply = chatReply;
const { flush, register, withRun } = await import("../dist/instrumentation/index.js");
register({ limits: [{ per: "tenant", usd: 200, window: "1d" }], pool: { url } });

let serial = 0;
async function ask() {
  const body = JSON.stringify({
    model: "gpt-4.1",
    messages: [{ role: "user", content: `${++serial} ${prose(900)}` }],
  });
  await (await fetch(`${ORIGIN}/v1/chat/completions`, { method: "POST", body })).json();
}

const { processRunledger } = await import("../dist/instrumentation/internal.js");
const { pools, runtime } = processRunledger();
const { pool } = pools.of(runtime.policy);
const counts = { waits: 0, writes: 0, batches: 0 };
const send = pool.send.bind(pool);
let batching = false;
pool.send = (command) => {
  // Only a draw for a step that is waiting has a `want`. What is sent in one turn goes as one batch.
  if (command.type === "draw" && command.want > 0) counts.waits++;
  else if (command.type === "draw") {
    counts.writes++;
    if (!batching) counts.batches++;
    batching = true;
    queueMicrotask(() => (batching = false));
  }
  return send(command);
};

for (const [work, runs, steps, tenants] of [
  ["2,000 runs of one tenant", 2000, 1, 1],
  ["10,000 tenants, 3 steps each", 10_000, 3, 10_000],
]) {
  Object.assign(counts, { waits: 0, writes: 0, batches: 0 });
  let next = 0;
  const worker = async () => {
    while (next < runs) {
      await withRun({ tenant: `${work} ${next++ % tenants}` }, async () => {
        // A real call takes longer than a round trip, which lets the allowance be refilled meanwhile.
        for (let step = 0; step < steps; step++) await Promise.all([ask(), sleep(tenants === 1 ? 2 : 50)]);
      });
    }
  };
  await Promise.all(Array.from({ length: tenants === 1 ? 1 : 100 }, worker));
  await flush();
  const waits = Math.max(0, counts.waits - tenants);
  printRow({
    work: `Steps that wait, but for a tenant's first: ${work}`,
    ours: waits,
    unit: "steps",
    atMost: (runs * steps) / 100,
  });
  printRow({ work: `Other writes per batch: ${work}`, ours: counts.writes / counts.batches, unit: "writes" });
}
// The list of open runs is emptied within a second, which must come before the server is stopped.
await sleep(1500);
process.exit();
