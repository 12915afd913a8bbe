// Runs contenders side by side, each in its own process, and checks that each records every call.
import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { interleave } from "../measure.mjs";

/** A key that every contender puts once on a model call's span, and on no other span. */
const ONCE_A_CALL = /llm\.model_name|gen_ai\.request\.model/g;

/** Puts these in place of the caller's own telemetry settings and policy, here and in child processes. */
export function useEnv(settings) {
  for (const name in process.env) if (/^(OTEL|RUNLEDGER|OPENAI)_/.test(name)) delete process.env[name];
  Object.assign(process.env, settings);
}

/** Starts an OTLP/HTTP receiver that counts the spans of model calls, and points all export at it. */
export async function startSink() {
  const sink = { spans: 0 };
  const server = createServer(async (request, response) => {
    const body = (await buffer(request)).toString("latin1");
    sink.spans += body.match(ONCE_A_CALL)?.length ?? 0;
    response.writeHead(200, { "content-type": "application/x-protobuf" }).end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  useEnv({
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
    OTEL_METRICS_EXPORTER: "none",
    OTEL_LOGS_EXPORTER: "none",
    // The SDK's default queue would drop spans at this rate, and so skip their cost.
    OTEL_BSP_MAX_QUEUE_SIZE: "100000",
  });
  return sink;
}

export async function startRace(names) {
  const sink = await startSink();
  const children = names.map((name) => {
    const child = fork(new URL("main.mjs", import.meta.url), [name]);
    child.on("exit", (code) => code && process.exit(code));
    return { name, child, ready: once(child, "message") };
  });
  await Promise.all(children.map(({ ready }) => ready));

  /** Median CPU microseconds per call of each contender. */
  function measure(workload, { jobs, rounds = 7, warmUpRounds = 2 }) {
    const sample = async ({ name, child }) => {
      sink.spans = 0;
      child.send({ workload, jobs });
      const [{ us, calls }] = await once(child, "message");
      // An SDK's flush does not wait for a batch that was already on its way.
      for (let waits = 0; name !== "none" && sink.spans < calls; waits++) {
        if (waits === 500) throw new Error(`${name} recorded ${sink.spans} of ${calls} calls.`);
        await setTimeout(10);
      }
      return us;
    };
    const samplers = children.map((entrant) => [entrant.name, () => sample(entrant)]);
    return interleave(Object.fromEntries(samplers), { rounds, warmUpRounds });
  }
  const stop = () => {
    for (const { child } of children) child.disconnect();
  };
  return { measure, stop };
}
