import { join } from "node:path";
import { onTestFinished } from "vitest";
import { testProvider } from "./provider.ts";
import { cli, runNode, startNode } from "./run-node.ts";
import { tempFolder } from "./temp-folder.ts";

/** So long a window that no test straddles its end. */
export const tenantLimit = (usd, more = {}) => ({
  limits: [{ per: "tenant", usd, window: "3650d", ...more }],
});

/** `cent` is a call of $0.01 that is held at $0.02. The others are as a chat app would send them, with no cap. */
const PRELUDE = `import { currentRun, meteredTool, remainingFor, withRun } from "runledger";
  import { setTimeout as sleep } from "node:timers/promises";
  const post = async (fields) => {
    const body = JSON.stringify({ messages: [{ role: "user", content: "Go on." }], ...fields });
    const reply = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body });
    if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
    return reply.json();
  };
  const cent = () => post({ model: "gpt-4o", max_tokens: 2000 });
  const uncapped = () => post({ model: "gpt-5" });
  const spend = (usd) => meteredTool("spend", () => {}, { usd })();
  const forever = (work) => async () => { for (;;) await work(); };
  const acme = (work) => withRun({ tenant: "acme" }, work);
  const stay = () => setInterval(() => {}, 1000);`;

/** Agent processes and commands that share one policy file, one provider and so one pool. */
export async function testAgents(policy, { env: added = {}, script = () => ({ outputTokens: 1000 }) } = {}) {
  const provider = await testProvider(script);
  const folder = tempFolder({ "runledger.yaml": JSON.stringify(policy) });
  const file = join(folder, "runledger.yaml");
  const env = { ...provider.env, RUNLEDGER_CONFIG: file, ...added };
  const start = (code) => {
    const args = ["--import", "runledger/register", "--input-type=module", "-e", `${PRELUDE}\n${code}`];
    const agent = startNode(args, { env });
    onTestFinished(() => agent.stop("SIGKILL"));
    return agent;
  };
  const command = (...args) => runNode([cli, ...args], { env });
  const json = async (...args) => {
    const { stdout, stderr } = await command(...args, "--json");
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  };
  return { provider, folder, file, env, start, run: (code) => start(code).exited, command, json };
}
