import { setTimeout as sleep } from "node:timers/promises";
import type { Warnings } from "../../run/warnings.ts";

const REPLY_MS = 2000;
const RECONNECT_MS = 250;

/** After Redis starts, processes get this long to report what they had drawn before any draws more. */
const RESTORE_SECONDS = 2;

/**
 * A pool is a hash: `drawn` in all, and each holder's part. A holder states its whole part, not a change,
 * so a repeated call does no harm, and a Redis that lost its data is put right by the next one.
 * A pot stores its own limit, and is void in any Redis process but the one that it was made in.
 */
const DRAW = `
local key, holder, has, need, want = KEYS[1], 'holder:' .. ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local limit = tonumber(ARGV[5])
if not limit then
  if redis.call('HGET', key, 'server') ~= ARGV[7] then return {0, -1} end
  limit = tonumber(redis.call('HGET', key, 'limit'))
end
local drawn = tonumber(redis.call('HGET', key, 'drawn') or 0) - tonumber(redis.call('HGET', key, holder) or 0) + has
local free = math.max(0, limit - drawn)
local grant = math.min(free, math.max(need, math.min(want, math.floor(free / 16))))
redis.call('HSET', key, 'drawn', drawn + grant, holder, has + grant)
if has + grant == 0 then redis.call('HDEL', key, holder) end
redis.call('PEXPIRE', key, ARGV[6])
return {grant, free - grant}`;

const OPEN_POT = `
redis.call('HSET', KEYS[1], 'limit', ARGV[1], 'drawn', 0, 'server', ARGV[3])
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`;

const CLOSE_POT = `
local server, drawn, own = unpack(redis.call('HMGET', KEYS[1], 'server', 'drawn', 'holder:' .. ARGV[1]))
redis.call('DEL', KEYS[1])
return server == ARGV[2] and tonumber(drawn) - tonumber(own or 0) or -1`;

export interface Pool {
  key: string;
  /** Undefined for a pot. */
  limit: number | undefined;
  /** How long Redis keeps it after its last use. */
  keepMs: number;
}

interface Draw {
  holder: string;
  /** All that this holder has drawn and not given back. */
  has: number;
  /** Granted if it is there. Beyond it, up to `want`, a draw takes at most a sixteenth of what is free. */
  need: number;
  want: number;
}

interface Client {
  sendCommand<T>(args: string[]): Promise<T>;
}

/** The few atomic operations that pools need. Each rejects within seconds if Redis does not answer. */
export class Redis {
  /** Called on each reconnection, before any draw, to state again what this process has drawn. */
  readonly restorers = new Set<() => void>();
  readonly #client: Promise<Client>;
  /** The id of the Redis process, and when it may first be drawn on. Pending while disconnected. */
  #session!: Promise<{ server: string; drawsAt: number }>;

  constructor(url: string, warnings: Warnings) {
    let connected: ((session: { server: string; drawsAt: number }) => void) | undefined;
    const disconnected = () => {
      if (connected) return;
      this.#session = new Promise((resolve) => {
        connected = resolve;
      });
    };
    disconnected();
    this.#client = import("@redis/client").then(({ createClient }) => {
      const client = createClient({ url, socket: { reconnectStrategy: false } });
      const connect = async () => {
        if (client.isOpen) return;
        try {
          await client.connect();
          const info = String(await client.sendCommand(["INFO", "server"]));
          const uptime = Number(/uptime_in_seconds:(\d+)/.exec(info)?.[1] ?? Infinity);
          const drawsAt = Date.now() + Math.max(0, RESTORE_SECONDS - uptime) * 1000;
          connected?.({ server: /run_id:(\w+)/.exec(info)?.[1] ?? "", drawsAt });
          connected = undefined;
          for (const restore of this.restorers) restore();
        } catch (error) {
          lost(error);
        }
      };
      // The client's own retry timers would keep a finished program alive.
      const retry = setTimeout(connect, RECONNECT_MS).unref();
      const lost = (error: unknown) => {
        warnings.once("redis", `cannot reach Redis at ${new URL(url).host}: ${error}`);
        disconnected();
        if (client.isOpen) client.destroy();
        retry.refresh();
      };
      client.on("error", lost).unref();
      void connect();
      return client as Client;
    });
  }

  /** `free` is what the pool has left; -1 if it is a pot that no longer exists. */
  async draw(
    { key, limit, keepMs }: Pool,
    { holder, has, need, want }: Draw,
  ): Promise<{ granted: number; free: number }> {
    const args = [holder, has, need, want, limit ?? "pot", Math.ceil(keepMs)];
    const [granted, free] = await this.#run<[number, number]>(
      DRAW,
      key,
      args,
      want > 0 && limit !== undefined,
    );
    return { granted, free };
  }

  async openPot({ key, keepMs }: Pool, amount: number): Promise<void> {
    await this.#run(OPEN_POT, key, [amount, keepMs]);
  }

  /** Ends a pot, and gives what all but this holder drew from it; undefined if Redis has lost it. */
  async closePot({ key }: Pool, holder: string): Promise<number | undefined> {
    const drawn = await this.#run<number>(CLOSE_POT, key, [holder]);
    return drawn < 0 ? undefined : drawn;
  }

  async #run<T>(script: string, key: string, args: (string | number)[], afterRestore = false): Promise<T> {
    const client = await this.#client;
    const { server, drawsAt } = await inTime(this.#session);
    if (afterRestore && Date.now() < drawsAt) await sleep(drawsAt - Date.now());
    return inTime(
      client.sendCommand<T>(["EVAL", script, "1", `runledger:${key}`, ...args.map(String), server]),
    );
  }
}

/** Its timer also keeps the process alive for the reply, which the idle connection does not. */
function inTime<T>(reply: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`Redis did not answer in ${REPLY_MS} ms`)), REPLY_MS);
    reply.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
