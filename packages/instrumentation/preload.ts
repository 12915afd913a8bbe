// The entry point of `node --import runledger/register`.
import { PolicyError } from "../core/index.ts";
import { processRunledger } from "./register.ts";

try {
  processRunledger().register();
} catch (error) {
  if (!(error instanceof PolicyError)) throw error;
  // The agent must not start uncapped, and a stack trace would only hide the mistake.
  process.stderr.write(`runledger: ${error.message}\n`);
  process.exit(2);
}
