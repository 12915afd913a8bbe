// Starts the processes of the demo and of the tuning example: `runledger serve`, an agent and commands.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const cli = fileURLToPath(new URL("../dist/cli/index.js", import.meta.url));

// Your own keys, telemetry and policy stay out of the examples.
const inherited = Object.entries(process.env).filter(([name]) => !/^(OTEL|RUNLEDGER|OPENAI)_/.test(name));
const running = new Map();

function start(args, { cwd, env }, stdio) {
  const child = spawn(process.execPath, args, {
    cwd,
    env: { ...Object.fromEntries(inherited), ...env },
    stdio,
  });
  running.set(child, once(child, "close"));
  return child;
}

export async function stopAll() {
  for (const child of running.keys()) child.kill();
  await Promise.all(running.values());
}

async function succeeds(child) {
  const [code] = await running.get(child);
  if (code !== 0) throw new Error(`${child.spawnargs.join(" ")} exited with ${code}`);
}

/** Runs a Node program on this terminal. */
export const show = (args, options) => succeeds(start(args, options, "inherit"));

/** Runs a Node program that reads JSON and prints JSON. */
export async function run(args, options, input) {
  const child = start(args, options, ["pipe", "pipe", "inherit"]);
  child.stdin.on("error", () => {}).end(JSON.stringify(input));
  const [output] = await Promise.all([json(child.stdout).catch(() => {}), succeeds(child)]);
  return output;
}

/** Starts the processor on free ports, and gives its `http` and `web` addresses. */
export function serve({ cwd, env }, ...flags) {
  const ports = ["--http", "--grpc", "--web"].flatMap((flag) => [flag, "127.0.0.1:0"]);
  const child = start([cli, "serve", ...ports, ...flags], { cwd, env }, ["ignore", "ignore", "pipe"]);
  const log = [];
  return new Promise((resolve, reject) => {
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      if (line.includes('"msg":"listening"')) resolve(JSON.parse(line));
    });
    child.once("close", () => reject(new Error(`runledger serve did not start:\n${log.join("\n")}`)));
  });
}

/** Variables that send an agent's spans to that processor alone, as one version of a service. */
export const telemetry = ({ http }, name, version) => ({
  RUNLEDGER_ENDPOINT: `http://${http}`,
  OTEL_TRACES_EXPORTER: "none",
  OTEL_NODE_RESOURCE_DETECTORS: "env",
  OTEL_RESOURCE_ATTRIBUTES: `service.name=${name},service.version=${version}`,
});
