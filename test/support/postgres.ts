import { execFileSync } from "node:child_process";
import { chownSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll } from "vitest";
import { freePort } from "./free-port.ts";
import { lastingTempFolder } from "./temp-folder.ts";

const DEBIAN = "/usr/lib/postgresql";

/** Debian keeps the server's programs off the PATH. */
function programOf(name: string): string {
  const newest = existsSync(DEBIAN) ? Math.max(...readdirSync(DEBIAN).map(Number)) : undefined;
  return newest ? join(DEBIAN, String(newest), "bin", name) : name;
}

/** Postgres refuses to run as root. */
function account() {
  if (process.getuid() !== 0) return {};
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "postgres"])));
  return { uid, gid };
}

/** A Postgres server on a free loopback port, for all the tests of the file that calls this. */
export function testPostgres() {
  let folder: ReturnType<typeof lastingTempFolder>;
  let port: number;
  let databases = 0;
  const run = (name: string, ...args: string[]) =>
    execFileSync(programOf(name), ["-D", join(folder.path, "data"), ...args], {
      ...account(),
      cwd: folder.path,
    });
  const urlOf = (database: string) => `postgres://postgres:a%20secret@127.0.0.1:${port}/${database}`;

  const server = {
    start() {
      const settings = `-h 127.0.0.1 -p ${port} -k '' -c fsync=off -c timezone=Asia/Kathmandu`;
      run("pg_ctl", "start", "-o", settings, "-l", join(folder.path, "log"), "-t", "300");
    },
    /** As in a crash: the next start recovers from the log. */
    kill: () => void run("pg_ctl", "stop", "-m", "immediate"),
    /** The URL of a new database, made with these options. */
    async database(options = "") {
      const name = `test_${++databases}`;
      await query(urlOf("postgres"), `CREATE DATABASE ${name} ${options}`);
      return urlOf(name);
    },
  };

  beforeAll(async () => {
    folder = lastingTempFolder();
    const { uid, gid } = account();
    if (uid) chownSync(folder.path, uid, gid);
    port = await freePort();
    run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale", "C.UTF-8", "--no-sync");
    server.start();
  });
  afterAll(() => {
    if (existsSync(join(folder.path, "data", "postmaster.pid"))) server.kill();
    folder.remove();
  });
  return server;
}

export async function query(url: string, sql: string) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return [await client.query(sql)].flat().at(-1).rows;
  } finally {
    await client.end();
  }
}
