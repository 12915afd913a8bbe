import type { Command } from "commander";
import { type Address, loadService, tuneHeap } from "../../processor/index.ts";
import { configOption, readPolicy } from "../read-policy.ts";
import { defaultDataDir, storeOption, storeUrlOf } from "../run-options.ts";
import { addressOption, serveUntilSignal, tokenIn } from "../service.ts";
import { repeated } from "../terminal/index.ts";

interface Options {
  http: Address;
  grpc: Address;
  web: Address;
  data: string;
  store?: string;
  forward?: string[];
  config?: string;
}

const HELP = `
The addresses of --http and --web also serve /metrics, /healthz and /readyz.
With RUNLEDGER_TOKEN set, everything but /healthz and /readyz needs that bearer token.
With RUNLEDGER_READ_TOKEN set too, the page and /metrics need that one in its place.
With RUNLEDGER_ADMIN_TOKEN set, whoever has it can stop runs, grant and top up on the page.`;

export function define(command: Command): void {
  command
    .addOption(addressOption("--http", "OTLP over HTTP", "127.0.0.1:4318"))
    .addOption(addressOption("--grpc", "OTLP over gRPC", "127.0.0.1:4317"))
    .addOption(addressOption("--web", "the page", "127.0.0.1:4319"))
    .option("--data <dir>", "the folder for the spool and the store", defaultDataDir())
    .addOption(storeOption())
    .option(
      "--forward <url>",
      "pass spans on to http(s)://HOST:4318 or grpc(s)://HOST:4317; repeatable",
      repeated,
    )
    .addOption(configOption())
    .addHelpText("after", HELP)
    .action(run);
}

const run = ({ http, grpc, web, data, store, forward = [], config }: Options) =>
  serveUntilSignal(async () => {
    tuneHeap();
    const policy = readPolicy(config);
    const serve = await loadService();
    return serve({
      http,
      grpc,
      web,
      dataDir: data,
      storeUrl: storeUrlOf(store),
      forward,
      policy,
      token: tokenIn("RUNLEDGER_TOKEN"),
      readToken: tokenIn("RUNLEDGER_READ_TOKEN"),
      adminToken: tokenIn("RUNLEDGER_ADMIN_TOKEN"),
    });
  });
