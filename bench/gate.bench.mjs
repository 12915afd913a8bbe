// `runledger gate`, with ceilings on and spans exported, beside Portkey's gateway, which only forwards.
import { execSync, fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { interleave, printRow } from "./measure.mjs";

const here = (path) => join(import.meta.dirname, path);

// Portkey's gateway listens on every address, so all of this runs in a network namespace that has only loopback.
if (!process.env.ONLY_LOOPBACK) {
  if (!existsSync(here("gate/node_modules")))
    execSync("npm ci --ignore-scripts --no-audit --no-fund", { cwd: here("gate"), stdio: "inherit" });
  const again = [
    "sh",
    "-c",
    'ip link set lo up && exec "$0" "$@"',
    process.execPath,
    ...process.argv.slice(1),
  ];
  const env = { ...process.env, ONLY_LOOPBACK: "1" };
  process.exit(
    spawnSync("unshare", ["--map-root-user", "--net", ...again], { env, stdio: "inherit" }).status ?? 1,
  );
}

const [upstream] = await once(fork(here("gate/upstream.mjs")), "message");
const folder = mkdtempSync(join(tmpdir(), "runledger-bench-"));
const config = join(folder, "runledger.yaml");
const ceilings = { usd: 50, toolCalls: 50, wallClock: "10m" };
writeFileSync(config, JSON.stringify({ defaults: { ceilings }, gate: { upstreams: { openai: upstream } } }));
process.on("exit", () => rmSync(folder, { recursive: true }));

async function start(script, args, port, path, headers) {
  const child = fork(here(script), args, {
    execArgv: ["--import", here("processor/usage-probe.mjs")],
    env: { ...process.env, OTEL_EXPORTER_OTLP_ENDPOINT: upstream, OTEL_TRACES_EXPORTER: "otlp" },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  process.on("exit", () => child.kill());
  while (!(await fetch(`http://127.0.0.1:${port}/`).catch(() => {}))) await sleep(100);
  const agent = new Agent({ keepAlive: true });
  return {
    async usage() {
      child.send("usage");
      return (await once(child, "message"))[0];
    },
    /** Resolves when the reply's headers have come. */
    async post(body, more) {
      const all = {
        "content-type": "application/json",
        authorization: "Bearer scripted",
        ...headers,
        ...more,
      };
      const [reply] = await once(
        request({ port, host: "127.0.0.1", path, method: "POST", headers: all, agent }).end(body),
        "response",
      );
      if (reply.statusCode !== 200) throw new Error(`${script} answered ${reply.statusCode}.`);
      return reply.resume();
    },
  };
}

const startOurs = (port) =>
  start(
    "../dist/cli/index.js",
    ["gate", "--listen", String(port), "--config", config],
    port,
    "/openai/v1/chat/completions",
  );

const SENTENCE = "A sentence of an agent's prompt. ";
let sent = 0;
const bodyOf = (kilobytes, more) =>
  JSON.stringify({
    model: "gpt-4.1",
    messages: [
      { role: "user", content: `${++sent} ${SENTENCE.repeat((kilobytes * 1000) / SENTENCE.length)}` },
    ],
    ...more,
  });

/** Sixteen clients at once. Each names a new run after every `perRun` calls. */
async function load(server, { calls, kilobytes, perRun }) {
  const client = async () => {
    for (let call = 0, run; call < calls / 16; call++) {
      if (call % perRun === 0) run = `run ${sent}`;
      await once(await server.post(bodyOf(kilobytes), { "x-runledger-run": run }), "end");
    }
  };
  await Promise.all(Array.from({ length: 16 }, client));
}

async function speed() {
  const servers = {
    ours: await startOurs(4320),
    peer: await start(
      "gate/node_modules/@portkey-ai/gateway/build/start-server.js",
      ["--port=8787", "--headless"],
      8787,
      "/v1/chat/completions",
      {
        "x-portkey-provider": "openai",
        "x-portkey-custom-host": `${upstream}/v1`,
      },
    ),
  };
  for (const work of [
    { kilobytes: 1, perRun: 10, calls: 3200 },
    { kilobytes: 1, perRun: 1, calls: 3200 },
    { kilobytes: 200, perRun: 10, calls: 640 },
  ]) {
    const cpuPerRequest = (server) => async () => {
      const before = await server.usage();
      await load(server, work);
      // The last spans are exported within this.
      await sleep(1100);
      return ((await server.usage()).cpuUs - before.cpuUs) / work.calls;
    };
    const us = await interleave(
      { ours: cpuPerRequest(servers.ours), peer: cpuPerRequest(servers.peer) },
      { rounds: 3 },
    );
    const runs = work.perRun === 1 ? "one call" : `${work.perRun} calls`;
    printRow({
      work: `A ${work.kilobytes} KB request, ${runs} a run, beside Portkey`,
      ours: us.ours,
      beside: us.peer,
      atLeast: 2.5,
    });
  }
}

const megabytes = async (server) => (await server.usage()).rssBytes / 2 ** 20;

async function streams() {
  const server = await startOurs(4321);
  const open = () =>
    server.post(bodyOf(4, { stream: true }), { "x-runledger-run": `run ${sent}`, "x-stream": "1" });
  for (let opened = 0; opened < 2000; opened += 100) await Promise.all(Array.from({ length: 100 }, open));
  printRow({
    work: "Memory with 2,000 open streams",
    ours: await megabytes(server),
    unit: "MB",
    atMost: 300,
  });
}

async function runs() {
  const server = await startOurs(4322);
  const memoryAfter = async (calls) => {
    await load(server, { kilobytes: 1, perRun: 1, calls });
    return megabytes(server);
  };
  // By then the gate has as many idle runs, and remembers as many ids, as it ever will.
  const beside = await memoryAfter(50_000);
  const ours = await memoryAfter(150_000);
  printRow({ work: "Memory after 200,000 runs, beside 50,000", ours, beside, unit: "MB", atMost: 1.2 });
}

const parts = { speed, streams, runs };
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) await parts[name]();
process.exit();
