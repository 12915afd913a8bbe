// The CPU that `--import runledger/register` adds to a process: until its script starts, and until it exits after one call.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { startSink } from "./agent/race.mjs";
import { interleave, printRow } from "./measure.mjs";

await startSink();
const folder = mkdtempSync(join(tmpdir(), "runledger-bench-"));
const importing = (path) => ["--import", new URL(path, import.meta.url).href];
const REGISTER = importing("../dist/instrumentation/preload.js");

const moduleOf = (file) => JSON.stringify(new URL(`agent/${file}`, import.meta.url).href);
const PROVIDER = `
  import { installProvider, provider } from ${moduleOf("provider.mjs")};
  import { chatReply } from ${moduleOf("traffic.mjs")};
  installProvider();
  provider.reply = chatReply;`;
const CALL = `
  const body = JSON.stringify({ model: "gpt-4.1", messages: [{ role: "user", content: "Hello" }] });
  await (await fetch("http://127.0.0.1:9/v1/chat/completions", { method: "POST", body })).json();`;
// Added last, so that it runs after the spans have been sent.
const REPORT = `process.on("exit", () => console.log(JSON.stringify(process.cpuUsage())));`;

function file(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

function policyOf(classes) {
  const lines = Array.from(
    { length: classes },
    (_, i) => `  c${i}: { match: { route: /c${i} }, ceilings: { usd: 1 } }`,
  );
  return file(`${classes}.yaml`, `defaults: { ceilings: { usd: 2 } }\nclasses:\n${lines.join("\n")}`);
}

const cpuOf = (args, policy) => async () => {
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env: { ...process.env, RUNLEDGER_CONFIG: policy },
  });
  const { user, system } = JSON.parse(stdout);
  return (user + system) / 1000;
};

const idle = file("idle.mjs", REPORT);
const resolved = (name) => JSON.stringify(import.meta.resolve(name));
const withSdk = file(
  "sdk.mjs",
  `import { NodeSDK } from ${resolved("@opentelemetry/sdk-node")};
  import { UndiciInstrumentation } from ${resolved("@opentelemetry/instrumentation-undici")};
  new NodeSDK({ autoDetectResources: false, instrumentations: [new UndiciInstrumentation()] }).start();
  ${REPORT}`,
);
const calling = file("calling.mjs", CALL + REPORT);
const scripted = importing(`data:text/javascript,${encodeURIComponent(PROVIDER)}`);
const ms = await interleave({
  bare: cpuOf([idle]),
  usual: cpuOf([...REGISTER, idle], policyOf(5)),
  large: cpuOf([...REGISTER, idle], policyOf(50)),
  sdk: cpuOf([withSdk]),
  bareCall: cpuOf([...scripted, calling]),
  call: cpuOf([...scripted, ...REGISTER, calling], policyOf(5)),
});
rmSync(folder, { recursive: true });

const row = (work, ours) => printRow({ work, ours, unit: "ms" });
printRow({
  work: "Added to start-up, with a policy of 5 classes, beside a NodeSDK",
  ours: ms.usual - ms.bare,
  beside: ms.sdk - ms.bare,
  unit: "ms",
  atMost: 1,
});
row("Added to start-up, with a policy of 50 classes", ms.large - ms.bare);
row("Added to a script of one call, export included", ms.call - ms.bareCall);
console.log(`  Node alone starts in ${Math.round(ms.bare)} ms.`);
