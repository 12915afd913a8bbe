import { dirname, resolve } from "node:path";
import type { Policy } from "../../core/index.ts";
import { FileBackend } from "../local/file.ts";
import { MemoryBackend } from "../local/memory.ts";
import type { RedisSettings } from "../redis/messages.ts";
import { RedisBackend } from "../redis/redis-backend.ts";
import { Pool, type PoolEvents, PoolUnavailable } from "./pool.ts";

export type Location =
  { type: "memory" } | { type: "file"; path: string } | ({ type: "redis" } & RedisSettings);

/** A standalone build of Next.js runs from a copy of the project in this folder, which the next build erases. */
const NEXT_BUILD = /[\\/]\.next[\\/]standalone(?:[\\/].*)?$/;

/** Where a policy's pool is. A policy that was given in code counts as a file in the working folder. */
export function locatePool({ pool, source }: Policy, env: NodeJS.ProcessEnv): Location {
  const { url, nodes, master, tls, inMemory } = pool;
  if (url !== undefined) return { type: "redis", url, nodes, master, tls };
  if (inMemory) return { type: "memory" };
  const besidePolicy = resolve(dirname(source.file ?? ".")).replace(NEXT_BUILD, "");
  return { type: "file", path: resolve(env.RUNLEDGER_DATA || besidePolicy, "pool.db") };
}

/** @throws If it is a file that cannot be opened. Redis is connected to in the background. */
export function openPool(location: Location, events: PoolEvents = {}): Pool {
  if (location.type === "memory")
    return new Pool(new MemoryBackend(), { where: "this process's memory", isLocal: true }, events);
  if (location.type === "redis") {
    const backend = new RedisBackend(location, () => events.reconnected?.());
    return new Pool(backend, { where: `Redis at ${new URL(location.url).host}`, isLocal: false }, events);
  }
  try {
    return new Pool(new FileBackend(location.path), { where: location.path, isLocal: true }, events);
  } catch (cause) {
    const [reason] = (cause as Error).message.split("\n");
    throw new PoolUnavailable(`the pool (${location.path}) cannot be opened: ${reason}`, { cause });
  }
}
