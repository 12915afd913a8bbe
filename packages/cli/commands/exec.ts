import { closeSync, openSync, writeSync } from "node:fs";
import type { Command } from "commander";
import { definePolicy, nearestWord, type Policy, type PolicyError } from "../../core/index.ts";
import { type CommandResult, runCommand } from "../../gateway/index.ts";
import { flush } from "../../instrumentation/index.ts";
import { printSummary, say } from "../exec/as-text.ts";
import { codeOfSignal, failToStart, passOnInterrupt } from "../exec/exit-codes.ts";
import { configOption, readPolicy } from "../read-policy.ts";
import { optionParser } from "../terminal/index.ts";

interface Options {
  usd?: string;
  tokens?: string;
  toolCalls?: string;
  wallClock?: string;
  class?: string;
  taskId?: string;
  tenant?: string;
  user?: string;
  id?: string;
  config?: string;
  json?: string | true;
  strict?: true;
}

const HELP = `
Example:
  runledger exec --usd 2 --wall-clock 10m -- python agent.py

Calls reach the gate through OPENAI_BASE_URL, ANTHROPIC_BASE_URL and GOOGLE_GEMINI_BASE_URL, and from
Node whatever their address. The exit code is the command's, except: 124 at the wall-clock ceiling, 126
or 127 if it cannot be started, and 1 if it succeeded but no model call went through the gate. With
--strict it is 123 if the command succeeded but its budget cut its work short.`;

const NO_CALLS =
  "no model call went through the gate, so nothing was counted or capped. If the command did call a model, " +
  "make its client take its address from OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL, " +
  "and set a gateway's address in that variable before runledger exec.";

/** Beside the codes below, and unlikely to be a command's own. */
const CUT_SHORT = 123;
/** As `timeout` has it. */
const OUT_OF_TIME = 124;

/** Reads a ceiling as the policy does. */
const ceiling = (key: string) =>
  optionParser((text) => {
    try {
      definePolicy({ defaults: { ceilings: { [key]: text } } });
    } catch (error) {
      throw new Error((error as PolicyError).mistakes[0]?.message);
    }
    return text;
  });

export function define(command: Command): void {
  command
    .usage("[options] -- <program> [args...]")
    .argument("<program>")
    .argument("[args...]")
    .passThroughOptions()
    .option("--usd <amount>", "the ceiling in US dollars", ceiling("usd"))
    .option("--tokens <count>", "the ceiling on tokens, such as 500k", ceiling("tokens"))
    .option("--tool-calls <count>", "the ceiling on tool calls", ceiling("toolCalls"))
    .option("--wall-clock <duration>", "end the command after this long, such as 10m", ceiling("wallClock"))
    .option("--class <name>", "the task class. Options beat its ceilings")
    .option("--task-id <id>", "which task of a test set this is")
    .option("--tenant <name>", "the tenant that the run is charged to")
    .option("--user <name>", "the user that it is charged to")
    .option("--id <id>", "commands with the same id share one budget, through the pool")
    .addOption(configOption())
    .option("--json [file]", "write the summary as JSON, to this file or to standard error")
    .option("--strict", `exit with ${CUT_SHORT} in place of 0 if the run was degraded or exhausted`)
    .addHelpText("after", HELP)
    .action(exec);
}

async function exec(program: string, args: string[], options: Options): Promise<void> {
  const {
    usd,
    tokens,
    toolCalls,
    wallClock,
    class: taskClass,
    taskId,
    tenant,
    user,
    id,
    config,
    json,
  } = options;
  if (config !== undefined) process.env.RUNLEDGER_CONFIG = config;
  if (taskClass !== undefined && usd === undefined) refuseMisspelt(taskClass, readPolicy(config));
  const file = typeof json === "string" ? openSummaryFile(json) : undefined;
  let result: CommandResult;
  try {
    result = await runCommand(program, args, {
      taskClass,
      taskId,
      tenant,
      user,
      id,
      ceilings: { usd, tokens, toolCalls, wallClock },
    });
  } catch (error) {
    return failToStart(program, error);
  }

  const { summary, signal, outOfTime } = result;
  const unused = summary.modelCalls + summary.refusals === 0;
  const exitCode = outOfTime
    ? OUT_OF_TIME
    : signal
      ? codeOfSignal(signal)
      : result.code || (options.strict && summary.status !== "ok" ? CUT_SHORT : Number(unused));
  const asJson = `${JSON.stringify({ ...summary, exitCode })}\n`;
  process.stderr.on("error", () => {});
  if (unused && !outOfTime) say(NO_CALLS);
  if (json === true) process.stderr.write(asJson);
  else if (!unused || outOfTime) printSummary(summary);
  if (file !== undefined) {
    writeSync(file, asJson);
    closeSync(file);
  }
  await flush();
  process.exitCode = exitCode;
  if (!outOfTime) passOnInterrupt(signal);
}

/** Any name may label a run. But a slip for a class that has a ceiling must not leave the command with none. */
function refuseMisspelt(taskClass: string, policy: Policy): void {
  const isCapped = (name: string) => policy.forClass(name).ceilings.usd !== Infinity;
  if (policy.names(taskClass) || isCapped(taskClass)) return;
  const meant = nearestWord(taskClass, policy.classNames.filter(isCapped));
  if (meant === undefined) return;
  throw new Error(
    `The policy has no class "${taskClass}", so the command would have no USD ceiling. Did you mean "${meant}"? If not, add the class or give --usd.`,
  );
}

/** Before the command starts, so that a wrong path does not cost a run its summary. */
function openSummaryFile(path: string): number {
  if (!process.argv.includes("--"))
    throw new Error(`--json would write to the file ${path}. Put -- before the command`);
  try {
    return openSync(path, "w");
  } catch (error) {
    throw new Error(`--json cannot write its file: ${(error as Error).message}`);
  }
}
