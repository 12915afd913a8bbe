import type { Command } from "commander";
import { serveGate } from "../../gateway/index.ts";
import type { Address } from "../../processor/serving.ts";
import { configOption } from "../read-policy.ts";
import { addressOption, serveUntilSignal, tokenIn } from "../service.ts";

const HELP = `
Example:
  runledger gate
  OPENAI_BASE_URL=http://127.0.0.1:4320/openai/v1 uvicorn app:app

A request names its run with x-runledger-run, and may add x-runledger-class, x-runledger-tenant and
x-runledger-user. Anywhere but on loopback the gate needs RUNLEDGER_GATE_TOKEN, which then begins each
path, as in http://HOST:4320/TOKEN/openai/v1.`;

export function define(command: Command): void {
  command
    .addOption(addressOption("--listen", "the address", "127.0.0.1:4320"))
    .addOption(configOption())
    .addHelpText("after", HELP)
    .action(run);
}

function run({ listen, config }: { listen: Address; config?: string }): Promise<void> {
  if (config !== undefined) process.env.RUNLEDGER_CONFIG = config;
  return serveUntilSignal(() => serveGate({ listen, token: tokenIn("RUNLEDGER_GATE_TOKEN") }));
}
