import { readFileSync } from "node:fs";
import { createClient, createCluster, createSentinel } from "@redis/client";
import type { RedisSettings } from "../messages.ts";

/** One server, the master that Sentinels name, or a Cluster. It is never repaired: a new one takes its place. */
export interface Connection {
  send<T>(key: string, args: string[]): Promise<T>;
  scan(pattern: string): Promise<string[]>;
  /** The id of the server process; "" where there are several, or the user may not ask. */
  server: string;
  close(): void;
}

interface Sender {
  sendCommand<T>(args: string[]): Promise<T>;
}

/** All but the address, since the nodes that a Sentinel or a Cluster names are reached in the same way. */
function optionsFor(address: string, { tls = {} }: RedisSettings) {
  const url = new URL(address);
  const pem = (file: string | undefined) => (file === undefined ? undefined : readFileSync(file));
  const secure = url.protocol === "rediss:" && {
    tls: true as const,
    ...{ ca: pem(tls.ca), cert: pem(tls.cert), key: pem(tls.key), servername: tls.serverName },
  };
  return {
    ...(url.username && { username: decodeURIComponent(url.username) }),
    ...(url.password && { password: decodeURIComponent(url.password) }),
    disableClientInfo: true,
    socket: { ...secure, reconnectStrategy: false as const },
  };
}

function nodeAt(address: string) {
  const { hostname, port } = new URL(address);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || 6379) };
}

const databaseOf = (address: string) => Number(new URL(address).pathname.slice(1));

/** Connects to one node, and asks it what kind of server it is. */
async function probe(
  address: string,
  settings: RedisSettings,
  closers: (() => unknown)[],
  anonymous = false,
) {
  const { socket, ...credentials } = optionsFor(address, settings);
  const login = anonymous ? { disableClientInfo: true } : credentials;
  const { host, port } = nodeAt(address);
  // A server behind a shared address finds its certificate by the name that was asked for.
  const servername = settings.tls?.serverName ?? (/^[\d.]+$|:/.test(host) ? undefined : host);
  const client = createClient({ ...login, RESP: 2, socket: { ...socket, host, port, servername } });
  closers.push(() => client.destroy());
  await client.on("error", () => {}).connect();
  const hello = await client.sendCommand<unknown[]>(["HELLO", "2"]).catch((): unknown[] => []);
  return { client, address, login, mode: hello[hello.indexOf("mode") + 1] };
}

/** Sentinels often have no password though their master has. */
const probeAny = (address: string, settings: RedisSettings, closers: (() => unknown)[]) =>
  probe(address, settings, closers).catch(async (error) => {
    const found = /WRONGPASS|AUTH/.test(String(error)) && (await probe(address, settings, closers, true));
    if (found && found.mode === "sentinel") return found;
    throw error;
  });

async function onlyMaster(sentinel: Sender): Promise<string> {
  const masters = await sentinel.sendCommand<string[][]>(["SENTINEL", "MASTERS"]);
  const names = masters.map((fields) => fields[fields.indexOf("name") + 1] as string);
  if (names.length === 1) return names[0] as string;
  throw new Error(`the Sentinels watch ${names.join(", ") || "nothing"}. Name the master in pool.master`);
}

async function scan(node: Sender, pattern: string): Promise<string[]> {
  const keys = new Set<string>();
  let cursor = "0";
  do {
    const [next, found] = await node.sendCommand<[string, string[]]>([
      "SCAN",
      cursor,
      "MATCH",
      pattern,
      "COUNT",
      "5000",
    ]);
    for (const key of found) keys.add(key);
    cursor = next;
  } while (cursor !== "0");
  return [...keys];
}

/**
 * @param closers Is given a way to close each client as it is made, for a caller that stops waiting.
 * @param onLost Is called when the server closes the connection.
 */
export async function connect(
  settings: RedisSettings,
  closers: (() => unknown)[],
  onLost: () => void,
): Promise<Omit<Connection, "close">> {
  const addresses = [settings.url, ...(settings.nodes ?? [])];
  const { client, address, login, mode } = await Promise.any(
    addresses.map((each) => probeAny(each, settings, closers)),
  ).catch(({ errors }) => Promise.reject(errors[0]));
  const options = optionsFor(settings.url, settings);
  const database = databaseOf(settings.url);

  if (mode === "cluster") {
    const cluster = createCluster({ RESP: 2, rootNodes: [{ socket: nodeAt(address) }], defaults: options });
    closers.push(() => cluster.destroy());
    client.destroy();
    await cluster.on("error", () => {}).connect();
    const masters = () => Promise.all(cluster.masters.map((master) => cluster.nodeClient(master)));
    return {
      server: "",
      send: (key, args) => cluster.sendCommand(key, false, args),
      scan: async (pattern) =>
        (await Promise.all((await masters()).map((node) => scan(node, pattern)))).flat(),
    };
  }
  if (mode === "sentinel") {
    const sentinel = createSentinel({
      RESP: 2,
      name: settings.master ?? (await onlyMaster(client)),
      sentinelRootNodes: [nodeAt(address)],
      sentinelClientOptions: { ...login, socket: optionsFor(address, settings).socket },
      nodeClientOptions: { ...options, database },
    });
    closers.push(() => sentinel.destroy());
    client.destroy();
    await sentinel.on("error", () => {}).connect();
    // Commands share one lease of the master's client, and so are pipelined.
    const master = await sentinel.acquire();
    const node: Sender = { sendCommand: (args) => master.sendCommand(false, args) };
    return { server: "", send: (_, args) => node.sendCommand(args), scan: (pattern) => scan(node, pattern) };
  }
  if (database) await client.sendCommand(["SELECT", String(database)]);
  client.on("error", onLost);
  const info = await client.sendCommand<string>(["INFO", "server"]).catch(() => "");
  return {
    server: /run_id:(\w+)/.exec(info)?.[1] ?? "",
    send: (_, args) => client.sendCommand(args),
    scan: (pattern) => scan(client, pattern),
  };
}
