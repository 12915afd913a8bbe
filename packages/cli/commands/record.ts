import { statSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import type { Command } from "commander";
import { counted } from "../../core/index.ts";
import { ProcessTree } from "../../gateway/index.ts";
import { loadRecorder } from "../../processor/index.ts";
import { say } from "../exec/as-text.ts";
import { codeOfSignal, failToStart, passOnInterrupt } from "../exec/exit-codes.ts";

const HELP = `
Example:
  runledger record --out main.otlp -- npm test
  runledger record --out branch.otlp -- npm test
  runledger compare main.otlp branch.otlp

The command and all that it starts send their spans here, and nowhere else, through RUNLEDGER_ENDPOINT and
the OTEL_* variables. The exit code is the command's, except: 126 or 127 if it cannot be started, and 1
if it succeeded but sent no span.`;

const NO_SPANS =
  "no span arrived, so nothing was written. Load Runledger in the agent (--import runledger/register), run it " +
  "under runledger exec, or have it export OTLP over HTTP. Under a test runner, await flush() after the tests.";

export function define(command: Command): void {
  command
    .usage("--out <file> -- <program> [args...]")
    .argument("<program>")
    .argument("[args...]")
    .passThroughOptions()
    .requiredOption("-o, --out <file>", "the file to write, as OTLP protobuf")
    .addHelpText("after", HELP)
    .action(record);
}

/** Every span is wanted, whatever sampling and destinations the environment has. */
const sendingTo = (url: string) => ({
  RUNLEDGER_ENDPOINT: url,
  // With a token, Runledger does not rely on the host's exporter, which in a test often only keeps spans in memory.
  RUNLEDGER_TOKEN: "unused",
  OTEL_SDK_DISABLED: "false",
  OTEL_TRACES_EXPORTER: "otlp",
  OTEL_TRACES_SAMPLER: "always_on",
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url,
  OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: "http/protobuf",
});

async function record(program: string, args: string[], { out }: { out: string }): Promise<void> {
  if (out === "" || statSync(out, { throwIfNoEntry: false })?.isFile() === false)
    throw new Error(`--out must name a file, and "${out}" is not one.`);
  // An earlier recording stays until this one is whole.
  const partial = `${out}.${process.pid}.partial`;
  const file = await open(partial, "w").catch((error) => {
    throw new Error(`--out cannot write its file: ${error.message.replace(partial, out)}`);
  });
  const recorder = await (await loadRecorder())(file);
  const exit = await new ProcessTree(program, args, {
    ...process.env,
    ...sendingTo(recorder.url),
  }).exited.catch((error) => failToStart(program, error));
  try {
    const spans = await recorder.close().finally(() => file.close());
    if (!exit) return;
    if (spans > 0) await rename(partial, out);
    say(spans > 0 ? `wrote ${counted(spans, "span")} to ${out}` : NO_SPANS);
    process.exitCode = exit.signal ? codeOfSignal(exit.signal) : exit.code || Number(spans === 0);
  } finally {
    await rm(partial, { force: true });
  }
  passOnInterrupt(exit.signal);
}
