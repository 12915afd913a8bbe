// From no policy to an enforced one, on a scripted provider: node examples/tuning/main.mjs
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { cli, serve, show, stopAll, telemetry } from "../processes.mjs";
import { startProvider } from "../scripted-provider/index.mjs";

const agent = fileURLToPath(new URL("agent.mjs", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "runledger-tuning-"));

// Most tickets take a few pages. On every fifteenth the model reads on and on, and then gives up.
const provider = await startProvider({
  script({ prompt, turn, toolsOff }) {
    const ticket = Number(prompt.split(" ")[1]);
    const hopeless = ticket % 15 === 14;
    const done = turn >= (hopeless ? 30 : 1 + (ticket % 5));
    if (done || toolsOff) return done && !hopeless ? "Solved." : "I could not solve this.";
    return { toolCalls: [{ name: "read_page", arguments: { page: turn } }] };
  },
});

async function runledger(line) {
  console.log(`$ runledger ${line}`);
  await show([cli, ...line.split(" ")], { cwd: folder });
}

/** Runs the agent as one service version, with `runledger serve` taking its spans. */
async function release(version, settings) {
  const env = {
    ...provider.env,
    ...telemetry(await serve({ cwd: folder }), "support-agent", version),
    ...settings,
  };
  provider.reset();
  await show(["--import", import.meta.resolve("runledger/register"), agent], { cwd: folder, env });
  console.log(`The provider's bill: $${provider.bill().usd.toFixed(2)}`);
  await stopAll();
}

try {
  console.log("1. Observe: with no policy, runs are only recorded.\n");
  await release("observe");
  await runledger("report");

  console.log("\n2. Suggest a policy from those runs.\n");
  await runledger("suggest --keep 95% --out next.yaml");
  console.log(readFileSync(join(folder, "next.yaml"), "utf8"));

  console.log("3. Replay it, to see which runs it would have cut.\n");
  await runledger("replay --policy next.yaml --keep 95%");

  console.log("\n4. Shadow it: live runs record what it would have done, and are left alone.\n");
  await release("shadow", { RUNLEDGER_CONFIG: "next.yaml", RUNLEDGER_MODE: "shadow" });

  console.log("\n5. Enforce it, and compare.\n");
  await release("enforce", { RUNLEDGER_CONFIG: "next.yaml" });
  await runledger("compare shadow enforce");
} finally {
  await Promise.all([stopAll(), provider.close()]);
  rmSync(folder, { recursive: true });
}
