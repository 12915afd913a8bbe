import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { meteredTool, register, remainingFor, withRun } from "../packages/instrumentation/index.ts";
import { tenantLimit, testAgents } from "./support/agents.ts";
import { freePort } from "./support/free-port.ts";
import { poolContract } from "./support/pool-contract.ts";
import { testRedis } from "./support/redis.ts";
import { tempFolder } from "./support/temp-folder.ts";

const USER = "user runledger on >p@ss ~runledger:* +@hash +eval +evalsha +pexpire +del +scan +select";
const asUser = (url) => url.replace("//", "//runledger:p%40ss@");

const patiently = { timeout: 60_000, interval: 100 };

/** Each is more than is kept ahead, so each needs the pool. */
const attempt = async (tenant = "acme") =>
  (
    await withRun(
      { tenant },
      meteredTool("spend", () => {}, { usd: 10 }),
    )
  ).exceeded;
const spent = async (tenant = "acme") => (await remainingFor({ tenant }))[0].spentUsd;
const use = (pool) => register({ ...tenantLimit(100), pool });

/** One address in front of a server, as a cloud's endpoint is. Connections stay with the server that they reached. */
async function testEndpoint(port) {
  const endpoint = { port, url: "", sockets: [] };
  const server = createServer((client) => {
    const upstream = connect(Number(endpoint.port), "127.0.0.1");
    for (const socket of [client, upstream])
      endpoint.sockets.push(socket.on("error", () => client.destroy()));
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of endpoint.sockets) socket.destroy();
  });
  endpoint.url = `redis://127.0.0.1:${server.address().port}`;
  return endpoint;
}

async function testReplica(master, config = []) {
  await master.command("CONFIG", "SET", "repl-diskless-sync-delay", "0");
  const replica = await testRedis([`replicaof 127.0.0.1 ${master.port}`, ...config]);
  await expect.poll(() => replica.command("INFO", "replication"), patiently).toContain("link_status:up");
  return replica;
}

async function testCluster() {
  const nodes = [];
  for (const [from, to] of [
    [0, 5000],
    [5001, 11_000],
    [11_001, 16_383],
  ]) {
    const bus = String(await freePort());
    const node = await testRedis([
      "cluster-enabled yes",
      `cluster-port ${bus}`,
      `${USER} +cluster|slots +asking`,
    ]);
    await node.command("CLUSTER", "ADDSLOTSRANGE", String(from), String(to));
    await nodes[0]?.command("CLUSTER", "MEET", "127.0.0.1", node.port, bus);
    nodes.push(node);
  }
  for (const node of nodes)
    await expect.poll(() => node.command("CLUSTER", "INFO"), patiently).toContain("state:ok");
  return nodes;
}

describe("on one server", () => poolContract(async () => ({ type: "redis", url: (await testRedis()).url })));

test.each(["read-only", "silent"])(
  "after a failover that leaves the old connection %s, the next step is admitted",
  async (old) => {
    const master = await testRedis();
    const [replica, endpoint] = [await testReplica(master), await testEndpoint(master.port)];
    use({ url: endpoint.url });
    expect(await attempt()).toBeUndefined();
    await replica.command("REPLICAOF", "NO", "ONE");
    endpoint.port = replica.port;
    if (old === "silent") for (const socket of endpoint.sockets) socket.unpipe();
    else await master.command("REPLICAOF", "127.0.0.1", replica.port);
    expect([await attempt(), await spent()]).toEqual([undefined, 20]);
  },
);

test("a frozen process whose socket Redis has closed has its next call admitted", async () => {
  const redis = await testRedis();
  const { start } = await testAgents(tenantLimit(100), { env: { RUNLEDGER_REDIS_URL: redis.url } });
  const agent = start(
    `await acme(cent); process.on("SIGCONT", async () => console.log((await acme(() => spend(50))).status)); stay(); console.log("up")`,
  );
  await agent.waitFor(/up/);
  agent.child.kill("SIGSTOP");
  await redis.command("CLIENT", "KILL", "TYPE", "normal");
  agent.child.kill("SIGCONT");
  expect((await agent.waitFor(/ok|exhausted/))[0]).toBe("ok");
});

test("a user with the manual's few permissions, over TLS, in another database", async () => {
  const [cwd, tlsPort] = [tempFolder(), await freePort()];
  const request =
    "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=pool.test -addext subjectAltName=DNS:pool.test";
  execFileSync("openssl", request.split(" "), { cwd, stdio: "ignore" });
  const [cert, key] = [join(cwd, "cert.pem"), join(cwd, "key.pem")];
  const redis = await testRedis([
    ...[`tls-port ${tlsPort}`, `tls-cert-file ${cert}`, `tls-key-file ${key}`, `tls-ca-cert-file ${cert}`],
    USER,
  ]);
  const url = `rediss://runledger:p%40ss@127.0.0.1:${tlsPort}/2`;
  use({ url, tls: { ca: cert, cert, key, serverName: "pool.test" } });
  expect([await attempt(), await spent()]).toEqual([undefined, 10]);
  expect(await redis.command("-n", "2", "KEYS", "*limit*")).toContain("acme");
  use({ url });
  expect(await attempt()).toBe("pool.unavailable");
});

test("Sentinel's failover is followed", async () => {
  const user = `${USER} +role +ping`;
  const master = await testRedis([user]);
  const replica = await testReplica(master, [user]);
  const sentinel = await testRedis([
    `sentinel monitor main 127.0.0.1 ${master.port} 1`,
    "sentinel down-after-milliseconds main 1000",
  ]);
  use({
    url: asUser("redis://127.0.0.1:1"),
    nodes: asUser(sentinel.url),
  });
  expect(await attempt()).toBeUndefined();
  await expect
    .poll(() => sentinel.command("SENTINEL", "REPLICAS", "main"), patiently)
    .toMatch(/master-link-status\nok/);
  await master.kill();
  await expect.poll(attempt, patiently).toBeUndefined();
  expect([await spent(), await replica.command("KEYS", "*limit*")]).toEqual([
    20,
    expect.stringContaining("acme"),
  ]);
});

test("a Cluster keeps tenants on all its nodes, lists them, and a moved slot is followed", async () => {
  const nodes = await testCluster();
  const tenants = Array.from({ length: 30 }, (_, n) => `t${n}`);
  use({ url: asUser(nodes[0].url) });
  expect(new Set(await Promise.all(tenants.map(attempt)))).toEqual(new Set([undefined]));
  await Promise.all(tenants.map(spent));
  for (const node of nodes) expect(await node.command("KEYS", "*limit*")).toContain("tenant");

  const [from, to] = await Promise.all(
    nodes.map(async (node) => (await node.command("CLUSTER", "MYID")).trim()),
  );
  const move = ["--cluster-from", from, "--cluster-to", to, "--cluster-slots", "1500", "--cluster-yes"];
  await nodes[0].command("--cluster", "reshard", `127.0.0.1:${nodes[0].port}`, ...move);
  expect(new Set(await Promise.all(tenants.map(attempt)))).toEqual(new Set([undefined]));
  await Promise.all(tenants.map(spent));
  const { json } = await testAgents(tenantLimit(100), { env: { RUNLEDGER_REDIS_URL: nodes[1].url } });
  expect((await json("limits")).map(({ spentUsd }) => spentUsd)).toEqual(Array(30).fill(20));
});
