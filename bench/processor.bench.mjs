// `runledger serve` beside a server that only decodes, encodes and forwards, each in its own process.
// Name parts to run only those: node bench/processor.bench.mjs protobuf memory
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { interleave, printRow } from "./measure.mjs";
import { batchMaker, RUNS_PER_BATCH, SPANS_PER_BATCH } from "./processor/batches.mjs";
import { grpcPoster, serveGrpc } from "./processor/grpc.mjs";
import { httpPoster, serveHttp } from "./processor/http.mjs";
import { startBaseline, startProcessor } from "./processor/servers.mjs";

const SENDERS = 4;
const FORMS = {
  protobuf: { batches: 2000, atLeast: 2 },
  cold: { batches: 600, cold: true },
  prompts: { batches: 200, promptBytes: 4095, atLeast: 1 },
  json: { batches: 400, json: true, atLeast: 1 },
  grpc: { batches: 600, grpc: true, atLeast: 1 },
  gzip: { batches: 600, gzip: true, atLeast: 1 },
  runledger: { batches: 600, dialect: "runledger" },
  split: { batches: 600, split: 150 },
  plain: { batches: 600, plain: true },
};

/** The backend counts summary spans, which show that the processor has stored their runs. */
const SUMMARY = Buffer.from("runledger summary");
let summaries = 0;
function take(body) {
  if (!body.subarray(0, 400).includes(SUMMARY)) return;
  for (let at = body.indexOf(SUMMARY); at >= 0; at = body.indexOf(SUMMARY, at + 1)) summaries++;
}
const backend = { http: `http://${await serveHttp(take)}`, grpc: `grpc://${await serveGrpc(take)}` };

/** Returns a function that sends so many new batches to `server`. */
function loader(server, form) {
  const makeBatch = batchMaker(form);
  const post = form.grpc ? grpcPoster(server.grpc) : httpPoster(server.http);
  const headers = {
    "content-type": form.json ? "application/json" : "application/x-protobuf",
    ...(form.gzip && { "content-encoding": "gzip" }),
  };
  return (batches) => {
    let left = batches;
    const sender = async () => {
      while (left-- > 0) await post(form.gzip ? gzipSync(makeBatch(), { level: 1 }) : makeBatch(), headers);
    };
    return Promise.all(Array.from({ length: SENDERS }, sender));
  };
}

async function untilStored(runs) {
  const deadline = Date.now() + 60_000;
  while (summaries < runs && Date.now() < deadline) await sleep(50);
  if (summaries !== runs) {
    throw new Error(`${summaries} runs were stored out of ${runs}.`);
  }
  summaries = 0;
  // Emptying the spool is part of the work.
  await sleep(1500);
}

const STARTERS = { ours: startProcessor, beside: startBaseline };

/** Starts one side. `measure` sends it a round of batches, and gives the CPU microseconds that a span took. */
async function contender(side, form) {
  const server = await STARTERS[side](form.grpc ? backend.grpc : backend.http);
  const load = loader(server, form);
  const measure = async () => {
    const before = await server.usage();
    await load(form.batches);
    if (side === "ours") await untilStored(form.batches * (form.plain ? 1 : RUNS_PER_BATCH));
    return ((await server.usage()).cpuUs - before.cpuUs) / (form.batches * SPANS_PER_BATCH);
  };
  return { measure, stop: server.stop };
}

/** One process a side, which has had a round to warm up in. */
async function warm(form) {
  const [ours, beside] = [await contender("ours", form), await contender("beside", form)];
  const us = await interleave({ ours: ours.measure, beside: beside.measure }, { rounds: 5 });
  await Promise.all([ours.stop(), beside.stop()]);
  return us;
}

/** A new process for every round, measured from when it listens. V8 compiles as the spans come. */
function cold(form) {
  const fresh = (side) => async () => {
    const { measure, stop } = await contender(side, form);
    return measure().finally(stop);
  };
  return interleave({ ours: fresh("ours"), beside: fresh("beside") }, { rounds: 5, warmUpRounds: 0 });
}

async function compare(name, form) {
  const us = await (form.cold ? cold : warm)(form);
  const spanBytes = Math.round(batchMaker(form)().length / SPANS_PER_BATCH);
  const what = form.cold
    ? `first ${(form.batches * SPANS_PER_BATCH).toLocaleString("en-US")} of a process`
    : name;
  printRow({ work: `A span, ${what} (${spanBytes} bytes)`, ...us, atLeast: form.atLeast });
}

const megabytes = async (server) => (await server.usage()).rssBytes / 1e6;

async function openRuns(server) {
  const text = await (await fetch(`http://${server.http}/metrics`)).text();
  const samples = [...text.matchAll(/^runledger_open_runs\b.* (\d+)$/gm)];
  return samples.reduce((sum, [, count]) => sum + Number(count), 0);
}

async function memory() {
  const holding = await startProcessor(backend.http);
  await loader(holding, { open: true })(100_000 / RUNS_PER_BATCH);
  // Under load open runs are assembled later, so the peak is watched until all of them have been.
  let peak = 0;
  for (let open = 0; open < 100_000; await sleep(500)) {
    open = await openRuns(holding);
    peak = Math.max(peak, await megabytes(holding));
  }
  printRow({ work: "Memory with 100,000 open runs", ours: peak, unit: "MB", atMost: 512 });
  await holding.stop();

  const server = await startProcessor(backend.http);
  const load = loader(server, {});
  const readings = [];
  for (let million = 0; million < 10; million++) {
    await load(2000);
    await untilStored(2000 * RUNS_PER_BATCH);
    readings.push(await megabytes(server));
  }
  const [beside, ours] = [readings.slice(1, 4), readings.slice(-3)].map((part) => Math.max(...part));
  printRow({ work: "Memory at 10 million spans, beside 4 million", ours, beside, unit: "MB", atMost: 1.2 });
  await server.stop();
}

const asked = process.argv.slice(2);
for (const name of asked.length > 0 ? asked : [...Object.keys(FORMS), "memory"]) {
  await (name === "memory" ? memory() : compare(name, FORMS[name]));
}
process.exit();
