// The program of the thread that talks to Redis.
import { workerData } from "node:worker_threads";
import type { FromThread, Link, ToThread } from "../messages.ts";
import { Session } from "./session.ts";

const { port, answered, settings } = workerData as Link;
const tell = (message: FromThread) => port.postMessage(message);
const session = new Session(settings, () => tell({ reconnected: true }));
const underWay = new Set<Promise<unknown>>();

/** Node's error for a host with several addresses has no message of its own. */
const plainError = (error: Error & { code?: string }) => new Error(error.message || error.code || error.name);

port.on("message", async ({ id, commands, last }: ToThread) => {
  if (last) await Promise.all(underWay);
  const work = Promise.all(commands.map((command) => session.run(command).catch(plainError)));
  underWay.add(work);
  tell({ id, replies: await work });
  underWay.delete(work);
  Atomics.add(answered, 0, 1);
  Atomics.notify(answered, 0);
});

// The client rejects promises of its own when a connection is closed under it. Ours are all handled.
process.on("unhandledRejection", () => {});
