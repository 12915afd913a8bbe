import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../dist/cli/index.js", import.meta.url));
const TELL_CPU = `data:text/javascript,process.on("exit",()=>{const c=process.cpuUsage();console.error(c.user+c.system)})`;

/** The CPU milliseconds of one `runledger` command: the whole process, from its start. */
export function commandCpu(args) {
  const { status, stderr } = spawnSync(process.execPath, ["--import", TELL_CPU, CLI, ...args], {
    stdio: ["ignore", "ignore", "pipe"],
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(`runledger ${args.join(" ")} exited with ${status}: ${stderr}`);
  return Number(stderr.trim().split("\n").at(-1)) / 1000;
}
