// Times the page and `report` on ten million runs in Postgres, and a replica that publishes to it.
// Usage: RUNLEDGER_STORE=postgres://... node bench/postgres.bench.mjs [queries] [replica]
// The server must be on this machine, under Linux, since its CPU time is counted too. Filling an empty database takes
// half an hour or more, and 30 GB; set RUNS for fewer runs.
// `replica` needs an empty database in RUNLEDGER_SCRATCH_STORE.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { hashId } from "../dist/processor/store/records/index.js";
import { commandCpu } from "./command.mjs";
import { interleave, median, printRow } from "./measure.mjs";
import { timeUsualViews, withPage } from "./page-views.mjs";
import { batchMaker, RUNS_PER_BATCH, SPANS_PER_BATCH } from "./processor/batches.mjs";
import { httpPoster, serveHttp } from "./processor/http.mjs";
import { startProcessor } from "./processor/servers.mjs";
import { fill } from "./stored-runs-postgres.mjs";

const RUNS = Number(process.env.RUNS ?? 10_000_000);
const BATCHES = 1000;
const MS_PER_TICK = 10;
const { RUNLEDGER_STORE, RUNLEDGER_SCRATCH_STORE } = process.env;

/** From its parent's id on, the numbers that Linux keeps of a process. */
function statOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(1).map(Number);
  } catch {
    return [];
  }
}

/** Connects, and gives a reading of the CPU time of all the server's processes, those that have ended included. */
async function connect(url) {
  const client = new pg.Client(url);
  await client.connect();
  const ask = async (sql) => (await client.query(sql)).rows[0];
  const [server] = statOf((await ask("SELECT pg_backend_pid() AS pid")).pid);
  const ticksOf = (stat) => stat.slice(10, 14).reduce((sum, ticks) => sum + ticks, 0);
  function serverCpuMs() {
    const children = readdirSync("/proc")
      .map(statOf)
      .filter(([parent]) => parent === server);
    return MS_PER_TICK * [statOf(server), ...children].reduce((sum, stat) => sum + ticksOf(stat), 0);
  }
  return { ask, serverCpuMs };
}

async function queries(url) {
  await fill(url, RUNS);
  const { ask, serverCpuMs } = await connect(url);
  const run = await ask(`SELECT trace_id AS "traceId", span_id AS "spanId", trace_hash AS hash
    FROM runledger_data.runs ORDER BY started_at DESC LIMIT 1`);
  // SQL gave each run a random hash. The one that is looked up needs the true one.
  for (const table of ["runs", "steps"])
    await ask(
      `UPDATE runledger_data.${table} SET trace_hash = ${hashId(run.traceId)} WHERE trace_hash = ${run.hash}`,
    );
  const size = RUNS.toLocaleString("en-US");
  await withPage({ url }, (timeView) => timeUsualViews(timeView, { size, run }), serverCpuMs);
  for (const by of ["class", "tenant,day", "user", "model"]) {
    function sample() {
      const before = serverCpuMs();
      return commandCpu(["report", "--store", url, "--by", by]) + serverCpuMs() - before;
    }
    const { ms } = await interleave({ ms: sample }, { rounds: 3, warmUpRounds: 0 });
    printRow({ work: `report --by ${by}`, ours: ms, unit: "ms", atMost: 1000 });
  }
}

/** A round ends when every run is in the store. */
async function replica(url) {
  const { ask, serverCpuMs } = await connect(url);
  if ((await ask("SELECT to_regclass('runledger.runs') AS made")).made)
    throw new Error("The database of RUNLEDGER_SCRATCH_STORE must be empty.");
  const backend = `http://${await serveHttp(() => {})}`;
  const serverUs = [];
  async function contender(store) {
    process.env.RUNLEDGER_STORE = store;
    const server = await startProcessor(backend);
    const [post, makeBatch] = [httpPoster(server.http), batchMaker({})];
    const published = async () => Number((await ask("SELECT count(*) FROM runledger.runs")).count);
    async function measure() {
      const before = {
        ...(await server.usage()),
        serverMs: serverCpuMs(),
        runs: store && (await published()),
      };
      let left = BATCHES;
      const sender = async () => {
        while (left-- > 0) await post(makeBatch(), { "content-type": "application/x-protobuf" });
      };
      await Promise.all(Array.from({ length: 4 }, sender));
      do await sleep(4000);
      while (store && (await published()) < before.runs + BATCHES * RUNS_PER_BATCH);
      if (store) serverUs.push((1000 * (serverCpuMs() - before.serverMs)) / (BATCHES * RUNS_PER_BATCH));
      return ((await server.usage()).cpuUs - before.cpuUs) / (BATCHES * SPANS_PER_BATCH);
    }
    return { measure, stop: server.stop };
  }
  const [ours, beside] = [await contender(url), await contender("")];
  const us = await interleave({ ours: ours.measure, beside: beside.measure }, { rounds: 3 });
  printRow({ work: "A span with Postgres, beside embedded", ...us, atLeast: 0.5 });
  printRow({
    work: "  the server's time for a run",
    ours: median(serverUs),
  });
  await Promise.all([ours.stop(), beside.stop()]);
}

const wanted = (part) => process.argv.length === 2 || process.argv.includes(part);
if (RUNLEDGER_STORE && wanted("queries")) await queries(RUNLEDGER_STORE);
if (RUNLEDGER_SCRATCH_STORE && wanted("replica")) await replica(RUNLEDGER_SCRATCH_STORE);
if (!RUNLEDGER_STORE && !RUNLEDGER_SCRATCH_STORE) console.log("Skipped: name a database in RUNLEDGER_STORE.");
process.exit();
