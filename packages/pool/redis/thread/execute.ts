import { createHash } from "node:crypto";
import { type Command, type Fields, type Reply, THIS_SERVER } from "../../backend/index.ts";
import type { Connection } from "./connect.ts";
import { CLAIM, DRAW, TAKE, WRITE } from "./scripts.ts";

const PREFIX = "runledger:";

const DIGESTS = new Map(
  [DRAW, WRITE, CLAIM, TAKE].map((lua) => [lua, createHash("sha1").update(lua).digest("hex")]),
);

/** Runs a script by its digest, and sends it whole to a server that does not have it yet. */
async function evaluate<T>(redis: Connection, lua: string, key: string, args: unknown[]): Promise<T> {
  const rest = ["1", key, ...args.map(String)];
  try {
    return await redis.send<T>(key, ["EVALSHA", DIGESTS.get(lua) as string, ...rest]);
  } catch (error) {
    if (!String(error).includes("NOSCRIPT")) throw error;
    return redis.send<T>(key, ["EVAL", lua, ...rest]);
  }
}

const paired = (flat: string[]): Fields =>
  Object.fromEntries(flat.flatMap((name, at) => (at % 2 === 0 ? [[name, flat[at + 1] as string]] : [])));

export async function execute(redis: Connection, command: Command): Promise<Reply> {
  const key = PREFIX + command.key;
  switch (command.type) {
    case "list":
      return (await redis.scan(`${key.replace(/[\\*?[\]]/g, "\\$&")}*`)).map((each) =>
        each.slice(PREFIX.length),
      );
    case "read":
      return read(redis, key, command);
    case "write": {
      const fields = Object.entries(command.fields);
      const removals = fields.flatMap(([field, value]) => (value === null ? field : []));
      const pairs = fields.flatMap(([field, value]) => {
        if (value === null) return [];
        return [field, field === "server" && value === THIS_SERVER ? redis.server : value];
      });
      await evaluate(redis, WRITE, key, [Math.ceil(command.keepMs), removals.length, ...removals, ...pairs]);
      return undefined;
    }
    case "claim": {
      const { keepMs, field, value, adds = 0 } = command;
      return (await evaluate(redis, CLAIM, key, [Math.ceil(keepMs), field, value, adds])) === 1;
    }
    case "draw": {
      const { holder, part, unspent, returning, now, until, need, want, spare, keepMs, limit } = command;
      const args = [
        holder,
        redis.server,
        part,
        unspent,
        returning,
        now,
        until,
        need,
        want,
        spare,
        keepMs,
        limit ?? "pot",
      ];
      const reply = (await evaluate<string[]>(redis, DRAW, key, args)).map(Number);
      const [granted = 0, free = 0, theirs = 0, spent = 0, added = 0] = reply;
      return { granted, free, returning: theirs, spent, added };
    }
  }
}

async function read(
  redis: Connection,
  key: string,
  { fields, remove }: Command & { type: "read" },
): Promise<Fields> {
  if (fields && !remove) {
    const values = await redis.send<(string | null)[]>(key, ["HMGET", key, ...fields]);
    return Object.fromEntries(fields.flatMap((field, at) => (values[at] ? [[field, values[at]]] : [])));
  }
  const all = paired(
    await (remove ? evaluate<string[]>(redis, TAKE, key, []) : redis.send<string[]>(key, ["HGETALL", key])),
  );
  // A pot that has come back from an older snapshot does not show all that was drawn from it.
  return all.server && redis.server && all.server !== redis.server ? {} : all;
}
