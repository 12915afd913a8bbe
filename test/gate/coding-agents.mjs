// Two jobs of the Claude Agent SDK and two of Codex at once, through one gate. It prints what each job was billed.
// It runs from a project that has both installed, in a network namespace that has only loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { startProvider } from "../../examples/scripted-provider/index.mjs";

const { query } = await import(createRequire(resolve("main")).resolve("@anthropic-ai/claude-agent-sdk"));

const jobOf = ({ rawBody }) => /Job (\w+ \w+)\./.exec(rawBody)?.[1];
const provider = await startProvider({
  script(request) {
    const { api, turn, toolsOff, toldToAnswer } = request;
    if (toolsOff || toldToAnswer || (jobOf(request)?.endsWith("short") && turn >= 2)) return "My answer.";
    const call =
      api === "anthropic"
        ? { name: "Read", arguments: { file_path: resolve(`missing-${turn}.txt`) } }
        : { name: "view_image", arguments: { path: resolve(`missing-${turn}.png`) } };
    return { toolCalls: [call], outputTokens: 3000 };
  },
});
const upstreams = { openai: provider.url, anthropic: provider.url };
writeFileSync("gate.yaml", JSON.stringify({ defaults: { ceilings: { usd: 1 } }, gate: { upstreams } }));
const gate = spawn(process.execPath, [
  "node_modules/runledger/dist/cli/index.js",
  "gate",
  "--config",
  "gate.yaml",
]);
await once(gate.stderr, "data");

function environment() {
  const home = mkdtempSync(resolve("home-"));
  return {
    PATH: process.env.PATH,
    HOME: home,
    CODEX_HOME: home,
    ANTHROPIC_BASE_URL: "http://127.0.0.1:4320/anthropic",
    ANTHROPIC_API_KEY: "scripted",
    OPENAI_API_KEY: "scripted",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_AUTOUPDATER: "1",
  };
}

async function claude(prompt) {
  for await (const message of query({ prompt, options: { env: environment(), model: "claude-sonnet-4-5" } }))
    if (message.type === "result") return message.result;
}

async function codex(prompt) {
  const settings = [
    "model_provider=gate",
    'model_providers.gate={name="gate",base_url="http://127.0.0.1:4320/openai/v1",env_key="OPENAI_API_KEY"}',
    "web_search=disabled",
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
  ];
  const args = [
    "exec",
    "--skip-git-repo-check",
    "-m",
    "gpt-5",
    ...settings.flatMap((each) => ["-c", each]),
    prompt,
  ];
  const child = spawn("node_modules/.bin/codex", args, {
    env: environment(),
    stdio: ["ignore", "pipe", "ignore"],
  });
  return (await child.stdout.toArray()).join("").trim();
}

const jobs = Object.entries({ claude, codex }).flatMap(([agent, run]) =>
  ["short", "endless"].map(async (length) => {
    const job = `${agent} ${length}`;
    const answer = await run(`Job ${job}.`).catch(String);
    const { usd, requests } = provider.bill((request) => jobOf(request) === job);
    return [job, { answer, usd, requests }];
  }),
);
console.log(JSON.stringify(Object.fromEntries(await Promise.all(jobs))));
gate.kill();
await provider.close();
