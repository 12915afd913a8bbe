import { type Command, Option } from "commander";
import { type Address, loadService, log, parseAddress, tuneHeap } from "../../processor/index.ts";
import { readPolicy } from "../read-policy.ts";
import { defaultDataDir, storeOption, storeUrlOf } from "../run-options.ts";
import { optionParser } from "../terminal/index.ts";

interface Flags {
  http: Address;
  grpc: Address;
  web: Address;
  data: string;
  store?: string;
  forward?: string[];
  config?: string;
}

const addressOption = (flag: string, description: string, usual: string): Option =>
  new Option(`${flag} <host:port>`, description)
    .default(parseAddress(usual), usual)
    .argParser(optionParser(parseAddress));

export function define(command: Command): void {
  command
    .description("Receive OTLP spans, keep cost distributions per task class, alert, and pass the spans on.")
    .addOption(
      addressOption("--http", "OTLP over HTTP, with /metrics, /healthz and /readyz", "127.0.0.1:4318"),
    )
    .addOption(addressOption("--grpc", "OTLP over gRPC", "127.0.0.1:4317"))
    .addOption(addressOption("--web", "the page, with /metrics, /healthz and /readyz", "127.0.0.1:4319"))
    .option("--data <dir>", "the folder for the spool and the store", defaultDataDir())
    .addOption(storeOption("a database to share with other replicas"))
    .option(
      "--forward <url>",
      "pass spans on to http(s)://HOST:4318 or grpc(s)://HOST:4317; repeatable",
      (url, earlier: string[] = []) => [...earlier, url],
    )
    .option("--config <file>", "the policy (default: RUNLEDGER_CONFIG, else runledger.yaml)")
    .addHelpText(
      "after",
      "\nWith RUNLEDGER_TOKEN set, everything but /healthz and /readyz needs that bearer token.\n" +
        "With RUNLEDGER_READ_TOKEN set too, the page and /metrics need that one in its place.\n" +
        "With RUNLEDGER_ADMIN_TOKEN set, whoever has it can stop runs, grant and top up on the page.",
    )
    .action(run);
}

async function run({ http, grpc, web, data, store, forward = [], config }: Flags): Promise<void> {
  const signal = new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
  // A log that cannot be written, to a closed pipe or a full disk, must not stop the service.
  process.stderr.on("error", () => {});
  tuneHeap();
  const policy = readPolicy(config);
  const token = process.env.RUNLEDGER_TOKEN?.trim() || undefined;
  const readToken = process.env.RUNLEDGER_READ_TOKEN?.trim() || undefined;
  const serve = await loadService();
  const drain = await serve({
    http,
    grpc,
    web,
    dataDir: data,
    storeUrl: storeUrlOf(store),
    forward,
    policy,
    token,
    readToken,
    adminToken: process.env.RUNLEDGER_ADMIN_TOKEN?.trim() || undefined,
  });
  log.info("draining", { signal: await signal });
  await drain();
  log.info("stopped");
}
