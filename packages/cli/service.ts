import { Option } from "commander";
import { log, parseAddress } from "../processor/serving.ts";
import { optionParser } from "./terminal/index.ts";

export const addressOption = (flag: string, description: string, usual: string): Option =>
  new Option(`${flag} <host:port>`, description)
    .default(parseAddress(usual), usual)
    .argParser(optionParser(parseAddress));

export const tokenIn = (variable: string): string | undefined => process.env[variable]?.trim() || undefined;

/** Runs a service until SIGTERM or SIGINT. `start` gives the function that lets its work finish. */
export async function serveUntilSignal(start: () => Promise<() => Promise<void>>): Promise<void> {
  const signal = new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
  // A log that cannot be written, to a closed pipe or a full disk, must not stop the service.
  process.stderr.on("error", () => {});
  const drain = await start();
  log.info("draining", { signal: await signal });
  await drain();
  log.info("stopped");
}
