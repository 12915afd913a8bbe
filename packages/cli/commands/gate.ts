import { type Command, Option } from "commander";
import { serveGate } from "../../gateway/index.ts";
import { type Address, log, parseAddress } from "../../processor/serving.ts";
import { optionParser } from "../terminal/index.ts";

const USUAL_ADDRESS = "127.0.0.1:4320";

const HELP = `
Example:
  runledger gate
  OPENAI_BASE_URL=http://127.0.0.1:4320/openai/v1 uvicorn app:app

A request names its run with x-runledger-run, and may add x-runledger-class, x-runledger-tenant and
x-runledger-user. Anywhere but on loopback the gate needs RUNLEDGER_GATE_TOKEN, which then begins each
path, as in http://HOST:4320/TOKEN/openai/v1.`;

export function define(command: Command): void {
  command
    .description("Budget each run of a server in any language, through its providers' base URLs.")
    .addOption(
      new Option("--listen <host:port>", "the address, with /metrics, /healthz and /readyz")
        .default(parseAddress(USUAL_ADDRESS), USUAL_ADDRESS)
        .argParser(optionParser(parseAddress)),
    )
    .option("--config <file>", "the policy (default: RUNLEDGER_CONFIG, else runledger.yaml)")
    .addHelpText("after", HELP)
    .action(run);
}

async function run({ listen, config }: { listen: Address; config?: string }): Promise<void> {
  const signal = new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
  // A log that cannot be written must not stop the service.
  process.stderr.on("error", () => {});
  if (config !== undefined) process.env.RUNLEDGER_CONFIG = config;
  const drain = await serveGate({ listen, token: process.env.RUNLEDGER_GATE_TOKEN?.trim() || undefined });
  log.info("draining", { signal: await signal });
  await drain();
  log.info("stopped");
}
