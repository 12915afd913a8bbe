import type { MessagePort } from "node:worker_threads";
import type { PoolPolicy } from "../../core/index.ts";
import type { Command, Reply } from "../backend/index.ts";

export type RedisSettings = Pick<PoolPolicy, "nodes" | "master" | "tls"> & { url: string };

export interface Link {
  port: MessagePort;
  /** Counts answers, for a main thread that is blocked. */
  answered: Int32Array;
  settings: RedisSettings;
}

export interface ToThread {
  id: number;
  commands: Command[];
  /** It runs after all that was sent before, so that no retry of theirs can undo it. */
  last?: boolean;
}

export type FromThread = { id: number; replies: (Reply | Error)[] } | { reconnected: true };
