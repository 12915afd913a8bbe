import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "../backend/index.ts";
import type { Pool } from "../connection/pool.ts";

/** A run that some process is working on. */
export interface OpenRun {
  runId: string;
  traceId: string;
  /** For a worker, the run that it works for. */
  parentRunId?: string | undefined;
  taskClass: string;
  tenant: string;
  user: string;
  /** Spent so far. */
  usd: number;
  /** With grants. */
  ceilingUsd?: number | undefined;
  state: "open" | "paused";
  /** ISO 8601, as is `pausedUntil`. */
  startedAt: string;
  pausedUntil?: string | undefined;
}

const PREFIX = "open:";
/** A process that has not written for this long is taken for dead. */
const KEEP_MS = 10_000;
/** Now and then all is written and not only what changed, in case the pool has lost it. */
const WHOLE_EVERY = 10;
/** A run is listed within a second of its start. */
const LISTED_MS = 1500;

/** One process's list of its open runs. */
export class RunList {
  #key = PREFIX + randomUUID();
  /** What the pool has of each run, by its id. */
  #written = new Map<string, string>();
  #writes = 0;

  /** The command that brings the pool up to date; undefined if the list was empty and still is. */
  update(runs: OpenRun[]): Command | undefined {
    const before = this.#written;
    if (runs.length === 0) return before.size > 0 ? this.#remove() : undefined;
    const whole = this.#writes++ % WHOLE_EVERY === 0;
    this.#written = new Map(runs.map((run) => [run.runId, JSON.stringify(run)]));
    const changes = [
      ...[...before.keys()].filter((id) => !this.#written.has(id)).map((id) => [id, null]),
      ...[...this.#written].filter(([id, text]) => whole || before.get(id) !== text),
    ];
    return { type: "write", key: this.#key, keepMs: KEEP_MS, fields: Object.fromEntries(changes) };
  }

  /** A command from `update` has failed, so the next one says again what became of its runs. */
  failed(command: Command): void {
    if (command.type === "write") for (const id of Object.keys(command.fields)) this.#written.set(id, "");
  }

  /** Later runs go under a new key, so that a record which could not be removed expires. */
  #remove(): Command {
    const key = this.#key;
    this.#key = PREFIX + randomUUID();
    this.#written = new Map();
    return { type: "read", key, fields: [], remove: true };
  }
}

/** Those of all processes: the paused first, then the dearest. */
export async function openRunsIn(pool: Pool): Promise<OpenRun[]> {
  const keys = await pool.send({ type: "list", key: PREFIX });
  const lists = await Promise.all(keys.map((key) => pool.send({ type: "read", key })));
  return lists
    .flatMap((fields) => Object.values(fields).map((text): OpenRun => JSON.parse(text)))
    .sort((a, b) => b.state.localeCompare(a.state) || b.usd - a.usd);
}

/** Waits a moment for a run that has only just started. */
export async function findOpenRun(pool: Pool, runId: string): Promise<OpenRun | undefined> {
  for (const deadline = performance.now() + LISTED_MS; ; await sleep(100)) {
    const found = (await openRunsIn(pool)).find((run) => run.runId === runId.trim().toLowerCase());
    if (found || performance.now() > deadline) return found;
  }
}
