import { expect, onTestFinished, test } from "vitest";
import { testReceiver } from "./hosts/receiver.ts";
import { exportTo, runScript as runAnyScript } from "./hosts/script.ts";
import { startSpanSink } from "./support/span-sink.ts";

/** Node's permission model allows no worker thread unless it is told to. From Node 25 it covers the network too. */
const NO_THREADS = {
  NODE_OPTIONS: [
    process.allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission",
    process.allowedNodeEnvironmentFlags.has("--allow-net") ? "--allow-net" : "",
    "--allow-fs-read=* --no-warnings",
  ].join(" "),
};

/** On Node 20 a module loader needs a thread too, and Runledger says that it has none. */
async function runScript(script, env) {
  const ended = await runAnyScript(script, env);
  return { ...ended, stderr: ended.stderr.replace(/^runledger: cannot hook frameworks .*\n/, "") };
}

const ONE_RUN = "await withRun({}, () => tool());";

test("flush delivers, and each endpoint gets its own credentials", async () => {
  const [backend, processor] = [await testReceiver(), await testReceiver()];
  const { stderr } = await runScript(`${ONE_RUN} await flush(); process.kill(process.pid, "SIGKILL");`, {
    ...NO_THREADS,
    ...exportTo(backend.url),
    OTEL_EXPORTER_OTLP_HEADERS: "x-api-key=for%20the%20backend",
    OTEL_SERVICE_NAME: "shop",
    RUNLEDGER_ENDPOINT: processor.url,
    RUNLEDGER_TOKEN: "for-the-processor",
  });
  expect([stderr, backend.spans.length, processor.spans.length]).toEqual(["", 2, 2]);
  expect(backend.spans[0].resource["service.name"]).toBe("shop");
  const sent = [backend, processor].map(({ requests: [{ headers }] }) => [
    headers["x-api-key"],
    headers.authorization,
  ]);
  expect(sent).toEqual([
    ["for the backend", undefined],
    [undefined, "Bearer for-the-processor"],
  ]);
  expect(backend.requests[0].headers["user-agent"]).toBe("node");
});

test("an open run is sent, as JSON if asked for, when the process runs out of work", async () => {
  const sink = await startSpanSink();
  onTestFinished(sink.close);
  const script = "withRun({}, () => new Promise(() => {})); process.exitCode = 3;";
  const ended = await runScript(script, { ...NO_THREADS, ...exportTo(sink.url), ...sink.env });
  expect([ended.code, ended.stderr, sink.spans.length]).toEqual([3, "", 1]);
});

test.each([
  ["refuses connections", undefined, "ECONNREFUSED"],
  ["never answers", () => undefined, "no answer"],
  ["rejects the token", () => 401, "RUNLEDGER_TOKEN"],
])("an endpoint that %s costs one line and not the exit code", async (_, status, cause) => {
  const backend = await testReceiver(status);
  if (!status) backend.close();
  const script = `${ONE_RUN} await flush(); process.exitCode = 3;`;
  const { code, stderr } = await runScript(script, { ...NO_THREADS, ...exportTo(backend.url) });
  expect(code).toBe(3);
  expect(stderr).toMatch(new RegExp(`^runledger: could not export spans .*${cause}.*\n$`));
});
