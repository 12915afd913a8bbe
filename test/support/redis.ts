import { join } from "node:path";
import { onTestFinished } from "vitest";
import { freePort } from "./free-port.ts";
import { runProcess, startProcess } from "./run-node.ts";
import { tempFolder } from "./temp-folder.ts";

/**
 * A `redis-server` from PATH on a free loopback port, with no persistence, stopped when the test ends.
 *
 * @param config Lines of its configuration file. With `sentinel` among them it is a Sentinel.
 */
export async function testRedis(config: string[] = []) {
  const port = String(await freePort());
  const sentinel = config.some((line) => line.startsWith("sentinel"));
  const lines = ["bind 127.0.0.1", `port ${port}`, ...(sentinel ? [] : ['save ""']), ...config];
  const cwd = tempFolder({ "redis.conf": lines.join("\n") });
  const args = [join(cwd, "redis.conf"), ...(sentinel ? ["--sentinel"] : [])];

  let server;
  const start = () => {
    server = startProcess("redis-server", args, { cwd });
    return server.waitFor(/Ready to accept|\+monitor/);
  };
  const kill = () => server.stop("SIGKILL");
  const command = async (...words) =>
    (await runProcess("redis-cli", ["-h", "127.0.0.1", "-p", port, ...words])).stdout;
  await start();
  onTestFinished(kill);
  return { url: `redis://127.0.0.1:${port}`, port, start, kill, command };
}
