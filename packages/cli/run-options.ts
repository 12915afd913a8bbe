import { type Command, Option } from "commander";
import { readShare } from "../core/index.ts";
import { type Filter, type Location, readStoreUrl, readTime } from "../processor/index.ts";
import { configOption } from "./read-policy.ts";
import { optionParser, repeated } from "./terminal/index.ts";

export interface RunSourceOptions {
  data?: string[] | undefined;
  store?: string | undefined;
  config?: string | undefined;
  since?: number | undefined;
  until?: number | undefined;
  class?: string | undefined;
  tenant?: string | undefined;
  user?: string | undefined;
  entryPoint?: string | undefined;
  serviceVersion?: string | undefined;
}

export const defaultDataDir = (): string => process.env.RUNLEDGER_DATA || ".runledger";

/** It has no parser, since Commander would print a URL that is refused, with its password. */
export const storeOption = (): Option =>
  new Option("--store <url>", "Postgres, as postgres://USER@HOST/DATABASE (default: $RUNLEDGER_STORE)");

export const dataOption = (): Option =>
  new Option(
    "--data <dir>",
    "a data folder; repeatable (default: $RUNLEDGER_DATA, else .runledger)",
  ).argParser(repeated);

export function storeUrlOf(given: string | undefined): string | undefined {
  const url = given ?? (process.env.RUNLEDGER_STORE?.trim() || undefined);
  return url === undefined ? undefined : readStoreUrl(url);
}

/** The store that the options name, else the one that `runledger serve` would use here. */
export function locationOf({ data, store }: RunSourceOptions): Location {
  if (data && store !== undefined) throw new Error("Give either --data or --store, not both.");
  const url = data ? undefined : storeUrlOf(store);
  return url === undefined ? { folders: data ?? [defaultDataDir()] } : { url };
}

export function filterOf(options: RunSourceOptions): Filter {
  const { since, until, tenant, user, entryPoint, serviceVersion } = options;
  if (since !== undefined && until !== undefined && since >= until) {
    const [from, to] = [since, until].map((time) => new Date(time).toISOString());
    throw new Error(`--since (${from}) must be earlier than --until (${to}), which is not included.`);
  }
  return { since, until, taskClass: options.class, tenant, user, entryPoint, serviceVersion };
}

/** The options that say which runs a command works on, apart from its file arguments. */
export function addRunOptions(command: Command): Command {
  const time = optionParser(readTime);
  return command
    .addOption(dataOption())
    .addOption(storeOption())
    .option(
      "--since <time>",
      "runs that started at or after this: 24h, 7d, today, 2027-01-31, 2027-01-31T09:00Z",
      time,
    )
    .option("--until <time>", "runs that started before this; a date means its first moment, in UTC", time)
    .option("--class <name>", "only this task class")
    .option("--tenant <name>", "only this tenant")
    .option("--user <name>", "only this user")
    .option("--entry-point <name>", "only this entry point")
    .option("--service-version <version>", "only this version of the agent's service")
    .addOption(configOption());
}

export const addRunSourceOptions = (command: Command): Command =>
  addRunOptions(command.argument("[files...]", "trace files, folders of them, or - for standard input"));

/** Reads `95%`, `0.95` or `95`. */
export const shareOption = optionParser((text) => readShare(Number(text) > 1 ? `${text}%` : text));
