// What the hooks cost: at start-up, for a whole agent run on each framework, and for a request that calls
// no model. Each figure is the CPU time of a child process, with Runledger and without.
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { startProvider } from "../examples/scripted-provider/index.mjs";
import { interleave, printRow } from "./measure.mjs";

const at = (path) => fileURLToPath(new URL(path, import.meta.url));
const elsewhere = mkdtempSync(join(tmpdir(), "runledger-bench-"));
const policy = join(elsewhere, "runledger.yaml");
writeFileSync(policy, "defaults: { ceilings: { usd: 100, toolCalls: 1000 } }");

// The prompt is the number of tool calls to make.
const provider = await startProvider({
  keepRequests: false,
  script: ({ turn, prompt }) =>
    turn < Number(prompt) ? { toolCalls: [{ name: "search", arguments: { query: `${turn}` } }] } : "Done.",
});
const env = {
  ...provider.env,
  RUNLEDGER_CONFIG: policy,
  OTEL_TRACES_EXPORTER: "none",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  AWS_EC2_METADATA_DISABLED: "true",
};

/** `code` prints its own figure. */
async function compare(work, code, { cwd = at(".."), unit = "µs", flags: both = [] } = {}) {
  const sample = (flags) => async () => {
    const args = [...both, ...flags, "--input-type=module", "-e", code];
    return Number((await promisify(execFile)(process.execPath, args, { cwd, env })).stdout);
  };
  const preload = new URL("../dist/instrumentation/preload.js", import.meta.url).href;
  const figures = await interleave(
    { ours: sample(["--import", preload]), beside: sample([]) },
    { rounds: 3, warmUpRounds: 0 },
  );
  printRow({ work, unit, ...figures });
}

const startUp = (load) =>
  `${load}; const { user, system } = process.cpuUsage(); console.log((user + system) / 1000);`;
await compare("Start-up, no framework installed", startUp(""), { cwd: elsewhere, unit: "ms" });
await compare("Start-up, frameworks installed but not imported", startUp(""), { unit: "ms" });
await compare("Start-up, importing LangChain", startUp('import "langchain"'), { unit: "ms" });
await compare("The same, after another preload", startUp('import "langchain"'), {
  unit: "ms",
  flags: ["--require", "node:os"],
});

const measure = JSON.stringify(new URL("measure.mjs", import.meta.url));
for (const name of ["ai-sdk", "langchain", "openai-agents", "mcp", "bedrock"]) {
  const agent = readFileSync(at(`../examples/${name}/agent.mjs`), "utf8");
  for (const turns of [4, 40]) {
    const runs = 40 / turns;
    await compare(
      `${name}: a turn of a run of ${turns} tool calls`,
      `${agent}
      import { cpuPerCall } from ${measure};
      await cpuPerCall(() => answer("${turns}"), ${runs});
      console.log((await cpuPerCall(() => answer("${turns}"), ${runs})) / ${turns + 1});`,
    );
  }
}

await compare(
  "A request that calls no model, with its client",
  `import { once } from "node:events";
  import { createServer } from "node:http";
  import { connect } from "node:net";
  import { cpuPerCall } from ${measure};
  const server = createServer((request, response) => response.end("ok"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const socket = connect(server.address().port, "127.0.0.1");
  const get = () => socket.write("GET /health HTTP/1.1\\r\\nHost: bench\\r\\n\\r\\n") && once(socket, "data");
  await cpuPerCall(get, 5000);
  console.log(await cpuPerCall(get, 10_000));
  process.exit();`,
  { cwd: elsewhere },
);

await provider.close();
rmSync(elsewhere, { recursive: true });
